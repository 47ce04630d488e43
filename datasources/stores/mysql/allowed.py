"""All that a query may hold. The functions follow the references of MySQL 8 and MariaDB 10.11.

Left out are those that read files, the session or the server, that wait or lock, and that change anything.
"""

import re

from sqlglot import exp

from datasources.stores.mysql import grammar

_SIDES = "this expression"
_QUERY = "with_ order limit offset"

_SHAPES: list[tuple[list[type[exp.Expr]], str]] = [
    ([exp.Select], f"{_QUERY} distinct expressions from_ joins where group having windows"),
    ([exp.Union, exp.Intersect, exp.Except], f"{_QUERY} {_SIDES} distinct"),
    ([exp.Subquery], f"{_QUERY} this alias joins"),
    ([exp.With], "expressions recursive"),
    ([exp.CTE, exp.Alias, exp.Lateral], "this alias"),
    ([exp.Table], "this db alias joins"),
    ([exp.TableAlias], "this columns"),
    ([exp.Join], "this on using method side kind"),
    ([exp.Group], "expressions rollup"),
    ([exp.Order, exp.Distinct, exp.Tuple, exp.Concat], "expressions"),
    ([exp.Ordered], "this desc nulls_first"),
    ([exp.Limit, exp.Offset], "expression"),
    ([exp.Window], "this alias partition_by order spec over"),
    ([exp.WindowSpec], "kind start start_side end end_side"),
    ([exp.Column], "this table db"),
    ([exp.Identifier], "this quoted"),
    ([exp.Literal], "this is_string"),
    ([exp.Null, exp.Star, exp.Rollup], ""),
    ([exp.From, exp.Where, exp.Having, exp.Paren, exp.Var, exp.Not, exp.Neg, exp.BitwiseNot], "this"),
    ([exp.Boolean, exp.National, exp.BitString], "this"),
    ([exp.HexString], "this is_integer"),
    ([exp.Exists, exp.Any, exp.All], "this"),
    (
        [exp.And, exp.Or, exp.Xor, exp.DPipe, exp.Is, exp.Like, exp.Escape, exp.RegexpLike, exp.Collate],
        _SIDES,
    ),
    ([exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.GT, exp.GTE, exp.LT, exp.LTE], _SIDES),
    ([exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod], f"{_SIDES} safe"),
    (
        [exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseXor, exp.BitwiseLeftShift, exp.BitwiseRightShift],
        _SIDES,
    ),
    ([exp.JSONExtract, exp.JSONExtractScalar, exp.JSONArrayContains], _SIDES),
    ([exp.Introducer, exp.Dot, exp.Extract, exp.WithinGroup], _SIDES),
    ([exp.In], "this expressions query"),
    ([exp.Between], "this low high"),
    ([exp.Case], "this ifs default"),
    ([exp.If], "this true"),
    ([exp.Interval], "this unit"),
    ([exp.Trim], f"{_SIDES} position"),
    ([exp.Anonymous], "this expressions"),
    ([grammar.Conversion], "this to"),
    ([grammar.GroupConcat], "expressions distinct order separator"),
    ([grammar.JsonTable], "this path expressions"),
    ([grammar.JsonColumn], "this kind path expressions"),
    ([grammar.TypedText], "this kind"),
]
#: Each kind of node, with the parts that it may have.
NODES = {kind: frozenset(parts.split()) for kinds, parts in _SHAPES for kind in kinds}


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


AGGREGATES = _names(
    """AVG BIT_AND BIT_OR BIT_XOR COUNT GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG MAX MIN STD STDDEV
    STDDEV_POP STDDEV_SAMP SUM VARIANCE VAR_POP VAR_SAMP"""
)
#: Each takes a date or a time first.
NUMBERS_OF_TIMES = _names(
    """DATEDIFF DAY DAYOFMONTH DAYOFWEEK DAYOFYEAR HOUR MICROSECOND MINUTE MONTH QUARTER SECOND TIME_TO_SEC
    TO_DAYS TO_SECONDS WEEK WEEKDAY WEEKOFYEAR YEAR YEARWEEK"""
)
TEXTS_OF_TIMES = _names("DATE_FORMAT DAYNAME MONTHNAME TIME_FORMAT")
#: These need no brackets.
BARE_CLOCKS = _names(
    "CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP"
)
CLOCKS = BARE_CLOCKS | _names("CURDATE CURTIME NOW SYSDATE")
#: Each takes numbers only.
MATHEMATICS = _names(
    """ABS ACOS ASIN ATAN ATAN2 AVG CEIL CEILING COS COT DEGREES EXP FLOOR LN LOG LOG10 LOG2 MEDIAN MOD PI
    POW POWER RADIANS ROUND SIGN SIN SQRT STD STDDEV STDDEV_POP STDDEV_SAMP SUM TAN TRUNCATE VARIANCE
    VAR_POP VAR_SAMP"""
)
GIVING_NUMBERS = (
    NUMBERS_OF_TIMES
    | MATHEMATICS
    | _names(
        """ASCII BIT_AND BIT_COUNT BIT_LENGTH BIT_OR BIT_XOR CHARACTER_LENGTH CHAR_LENGTH COERCIBILITY COUNT
    CRC32 CRC32C CUME_DIST DENSE_RANK FIELD FIND_IN_SET GROUPING INET_ATON INSTR INTERVAL ISNULL IS_IPV4
    IS_IPV4_COMPAT IS_IPV4_MAPPED IS_IPV6 IS_UUID JSON_CONTAINS JSON_CONTAINS_PATH JSON_DEPTH JSON_EQUALS
    JSON_EXISTS JSON_LENGTH JSON_OVERLAPS JSON_SCHEMA_VALID JSON_STORAGE_SIZE JSON_VALID LENGTH LENGTHB
    LOCATE NTILE OCTET_LENGTH ORD PERCENTILE_CONT PERCENT_RANK PERIOD_ADD PERIOD_DIFF RAND RANK
    REGEXP_INSTR REGEXP_LIKE ROW_NUMBER STRCMP TIMESTAMPDIFF UNIX_TIMESTAMP"""
    )
)
GIVING_TEXT = TEXTS_OF_TIMES | _names(
    """BIN BIN_TO_UUID CHARSET CHR COLLATION CONCAT CONCAT_WS CONV ELT EXPORT_SET FORMAT FORMAT_BYTES
    GET_FORMAT HEX INET6_NTOA INET_NTOA INSERT JSON_DETAILED JSON_LOOSE JSON_NORMALIZE JSON_PRETTY
    JSON_QUOTE JSON_TYPE JSON_UNQUOTE JSON_VALUE LCASE LEFT LOWER LPAD LTRIM MAKE_SET MD5 NATURAL_SORT_KEY
    OCT QUOTE REGEXP_REPLACE REGEXP_SUBSTR REPEAT REPLACE REVERSE RIGHT RPAD RTRIM SFORMAT SHA SHA1 SHA2
    SOUNDEX SPACE SUBSTRING SUBSTRING_INDEX TO_BASE64 TO_CHAR TRIM UCASE UPPER"""
)
GIVING_TIMES = _names(
    """ADDDATE ADD_MONTHS CONVERT_TZ DATE DATE_ADD DATE_SUB FROM_DAYS FROM_UNIXTIME LAST_DAY MAKEDATE
    STR_TO_DATE SUBDATE TIMESTAMP TIMESTAMPADD"""
)
GIVING_JSON = _names(
    """JSON_ARRAY JSON_ARRAYAGG JSON_ARRAY_APPEND JSON_ARRAY_INSERT JSON_COMPACT JSON_EXTRACT JSON_INSERT
    JSON_KEYS JSON_MERGE JSON_MERGE_PATCH JSON_MERGE_PRESERVE JSON_OBJECT JSON_OBJECTAGG JSON_QUERY
    JSON_REMOVE JSON_REPLACE JSON_SEARCH JSON_SET"""
)
#: Each gives one of its arguments, from among those at these positions.
CHOOSING = {
    **dict.fromkeys(_names("COALESCE GREATEST IFNULL LEAST NULLIF NVL"), slice(None)),
    **dict.fromkeys(_names("ANY_VALUE FIRST_VALUE LAST_VALUE MAX MIN NTH_VALUE"), slice(1)),
    **dict.fromkeys(_names("LAG LEAD"), slice(0, None, 2)),
    **dict.fromkeys(_names("IF NVL2"), slice(1, None)),
}
_OTHERS = _names(
    """ADDTIME CHAR FROM_BASE64 INET6_ATON MAKETIME MBRCONTAINS MBRINTERSECTS MBRWITHIN PERCENTILE_DISC POINT
    SEC_TO_TIME ST_AREA ST_ASGEOJSON ST_ASTEXT ST_ASWKT ST_CENTROID ST_CONTAINS ST_DISJOINT ST_DISTANCE
    ST_DISTANCE_SPHERE ST_ENVELOPE ST_EQUALS ST_GEOMETRYTYPE ST_GEOMFROMGEOJSON ST_GEOMFROMTEXT
    ST_INTERSECTS ST_ISEMPTY ST_LATITUDE ST_LENGTH ST_LONGITUDE ST_NUMPOINTS ST_OVERLAPS ST_POINTFROMTEXT
    ST_SRID ST_TOUCHES ST_WITHIN ST_X ST_Y SUBTIME TIME TIMEDIFF UNHEX UUID_TO_BIN"""
)
_ALL = AGGREGATES.union(CLOCKS, GIVING_NUMBERS, GIVING_TEXT, GIVING_TIMES, GIVING_JSON, CHOOSING, _OTHERS)
MYSQL_FUNCTIONS = _ALL - _names(
    """ADD_MONTHS CHR CRC32C JSON_COMPACT JSON_DETAILED JSON_EQUALS JSON_EXISTS JSON_LOOSE JSON_NORMALIZE
    JSON_QUERY LENGTHB MEDIAN NATURAL_SORT_KEY NVL NVL2 PERCENTILE_CONT PERCENTILE_DISC SFORMAT TO_CHAR"""
)
MARIADB_FUNCTIONS = _ALL - _names(
    """ANY_VALUE BIN_TO_UUID FORMAT_BYTES GROUPING IS_UUID JSON_SCHEMA_VALID JSON_STORAGE_SIZE REGEXP_LIKE
    ST_LATITUDE ST_LONGITUDE UUID_TO_BIN"""
)

#: Units that are the same length whatever the clocks do.
STEADY_UNITS = _names(
    """HOUR HOUR_MICROSECOND HOUR_MINUTE HOUR_SECOND MICROSECOND MINUTE MINUTE_MICROSECOND MINUTE_SECOND
    SECOND SECOND_MICROSECOND"""
)
UNITS = STEADY_UNITS | _names(
    "DAY WEEK MONTH QUARTER YEAR DAY_MICROSECOND DAY_SECOND DAY_MINUTE DAY_HOUR YEAR_MONTH"
)
_CHARACTER_SET = "(?:ASCII|BINARY|LATIN1|UTF8|UTF8MB3|UTF8MB4)"
_SIZE = r"(?:\(\d{1,9}(?:,\d\d?)?\))?"
CAST_TYPES = re.compile(
    rf"(?:UN)?SIGNED(?: INTEGER| INT)?|INTEGER|INT|DATE|DOUBLE(?: PRECISION)?|REAL|JSON|YEAR|UUID"
    rf"|(?:BINARY|DATETIME|DEC|DECIMAL|FLOAT|NCHAR|TIME){_SIZE}"
    rf"|(?:CHAR|CHARACTER|VARCHAR){_SIZE}(?: (?:CHARACTER SET|CHARSET) {_CHARACTER_SET})?",
    re.ASCII,
)
JSON_TABLE_TYPES = re.compile(
    rf"FOR ORDINALITY|(?:(?:TINY|SMALL|MEDIUM|BIG)?INT|INTEGER|BOOL|BOOLEAN|DECIMAL|NUMERIC|DOUBLE|FLOAT|CHAR"
    rf"|VARCHAR|(?:MEDIUM|LONG)?TEXT|DATE|DATETIME|TIME|JSON){_SIZE}(?: UNSIGNED)?(?: EXISTS)?",
    re.ASCII,
)
COLLATIONS = re.compile(rf"{_CHARACTER_SET}(?:_[A-Z0-9_]{{1,40}})?", re.ASCII | re.IGNORECASE)

#: Those that a column is likely to be called, which a query must then quote.
RESERVED_WORDS = _names(
    """ADD ALL AND AS ASC BETWEEN BINARY BY CALL CASE CHANGE CHECK COLLATE COLUMN CONDITION CROSS
    CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP CURRENT_USER DATABASE DEFAULT DELETE DESC DISTINCT DIV
    ELSE END ESCAPE EXCEPT EXISTS FALSE FOR FORCE FROM FULL FUNCTION GROUP GROUPS HAVING IGNORE IN INDEX
    INNER INSERT INTERSECT INTERVAL INTO IS JOIN KEY KEYS LAG LATERAL LEAD LEFT LIKE LIMIT LINES LOAD
    LOCALTIME LOCK MATCH MOD NATURAL NOT NULL OF OFFSET ON OPTION OR ORDER OUT OUTER OVER PARTITION
    PRIMARY RANGE RANK READ RECURSIVE REFERENCES REGEXP RELEASE REPEAT RETURN RIGHT ROW ROWS SCHEMA SELECT
    SEPARATOR SET SHOW SIGNAL SQL SYSTEM TABLE THEN TO TRIGGER TRUE UNION UNIQUE UNKNOWN UPDATE USAGE USE
    USING VALUES WHEN WHERE WINDOW WITH WRITE XOR"""
)
