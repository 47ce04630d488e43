"""Wording that helps a model repair its query. The allow-lists would refuse all of this, in poorer words."""

import re

from datasources.stores.errors import Refused
from datasources.stores.sql.dialect import by_each_name

#: What to write for functions that other SQL dialects have, or that only one of the two servers does.
ALTERNATIVES = by_each_name(
    {
        "DATE_TRUNC TRUNC": "DATE(value) for a day, DATE(value) - INTERVAL WEEKDAY(value) DAY for a week, "
        "or DATE_FORMAT(value, '%Y-%m-01') for a month",
        "TO_CHAR STRFTIME": "DATE_FORMAT(value, '%Y-%m-%d')",
        "TO_DATE TO_TIMESTAMP": "STR_TO_DATE(text, '%Y-%m-%d') or FROM_UNIXTIME(seconds)",
        "DATE_PART DATEPART": "YEAR(value), MONTH(value) or EXTRACT(HOUR FROM value)",
        "AGE DATE_DIFF JULIANDAY": "TIMESTAMPDIFF(DAY, earlier, later)",
        "DATEADD ADD_MONTHS": "value + INTERVAL 1 MONTH",
        "GETDATE TODAY": "NOW() or CURDATE()",
        "STRING_AGG LISTAGG": "GROUP_CONCAT(value ORDER BY value SEPARATOR ', ')",
        "ARRAY_AGG JSON_AGG JSONB_AGG": "JSON_ARRAYAGG(value)",
        "GENERATE_SERIES": "WITH RECURSIVE steps (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps WHERE n < 12)",
        "UNNEST JSON_EACH JSONB_ARRAY_ELEMENTS": "JSON_TABLE(list, '$[*]' COLUMNS (item TEXT PATH '$')) AS items",
        "MEDIAN PERCENTILE_CONT PERCENTILE_DISC": "ROW_NUMBER() and COUNT(*) OVER () in a subquery, and then "
        "AVG(value) of the rows WHERE 2 * n BETWEEN total AND total + 2",
        "COUNT_IF COUNTIF": "SUM(condition)",
        "BOOL_OR BOOL_AND": "MAX(condition) or MIN(condition)",
        "IIF": "IF(condition, a, b)",
        "NVL": "COALESCE(a, b)",
        "SPLIT_PART": "SUBSTRING_INDEX(text, separator, n)",
        "STRPOS CHARINDEX": "LOCATE(part, text)",
        "LEN": "CHAR_LENGTH(text)",
        "RANDOM": "RAND()",
        "ANY_VALUE": "MIN(value)",
        "REGEXP_LIKE": "text REGEXP pattern",
        "BIN_TO_UUID UUID_TO_BIN": "the column as it is: it shows as a UUID, and equals a UUID's text",
        "GROUPING": "column IS NULL",
    }
)

# Each is looked for in the query's tokens, joined by spaces, with anything quoted left empty.
_MISTAKES = {
    r"^(?!$|(\( )*(SELECT|WITH|TABLE)\b)|\b(DELETE FROM|INSERT INTO|UPDATE \S+ SET)\b": (
        "Only a SELECT statement is allowed: this source is read-only."
    ),
    r"(?<!\. )\bINTO\b": "SELECT ... INTO writes its result. Remove INTO, or use WITH for an intermediate result.",
    r"\bFOR (UPDATE|SHARE)\b|\bLOCK IN\b": "FOR UPDATE, FOR SHARE and LOCK IN SHARE MODE lock rows. Remove the clause.",
    r"@|:=": "Variables are not available. Use a CTE for a value, and ROW_NUMBER() or SUM() OVER for running figures.",
    r"\?": "Parameters are not supported. Write the value into the query.",
    r"\b(USE|FORCE|IGNORE) (INDEX|KEY)\b|\bSTRAIGHT_JOIN\b|\bHIGH_PRIORITY\b|\bPARTITION \("
    r"|\bSQL_(CALC_FOUND_ROWS|NO_CACHE|CACHE|(BIG|SMALL|BUFFER)_RESULT)\b": (
        "Hints and choices of index or partition are not allowed. Remove them."
    ),
    r"\) AGAINST \(": "MATCH ... AGAINST is not available. Use LIKE '%word%' or REGEXP.",
    r"::": "MySQL has no ::. Use CAST(value AS SIGNED), or DECIMAL(18,2), CHAR or DATE.",
    r"\bILIKE\b": "MySQL has no ILIKE. Use LIKE, which ignores case in most columns.",
    r"\) FILTER \(": "MySQL has no FILTER. Use SUM(condition), or SUM(CASE WHEN condition THEN value END).",
    r"\bNULLS (FIRST|LAST)\b": "MySQL has no NULLS FIRST or NULLS LAST. Use ORDER BY value IS NULL, value.",
    r"\bFULL (OUTER )?JOIN\b": "MySQL has no FULL JOIN. Use a LEFT JOIN, UNION ALL the other side's unmatched rows.",
    r"\bDISTINCT ON\b": "MySQL has no DISTINCT ON. Number the rows with ROW_NUMBER() OVER (...), and keep the first.",
    r"\bIS (NOT )?DISTINCT FROM\b": "MySQL has no IS DISTINCT FROM. Use NOT a <=> b.",
    r"\bAT TIME ZONE\b": "Times are already in the customer's zone. For another, use CONVERT_TZ.",
    r"\bFETCH (FIRST|NEXT)\b|\bSELECT TOP \d": "Use LIMIT n.",
    r"\bVALUES (ROW )?\(": "VALUES is not available. Use SELECT 1 AS n UNION ALL SELECT 2.",
    r"\b(GROUPING SETS|BY CUBE|BY ROLLUP) \(": "For subtotals, use GROUP BY a, b WITH ROLLUP.",
}
_PATTERNS = {re.compile(pattern, re.IGNORECASE): text for pattern, text in _MISTAKES.items()}


def refuse_known_mistakes(tokens: str) -> None:
    for pattern, text in _PATTERNS.items():
        if pattern.search(tokens):
            raise Refused(text)
