"""The allow-lists, arranged like the chapter "Functions and Operators" of PostgreSQL 18's manual.

A function belongs here if it reads only its arguments, the clock or a random source, and changes nothing.
"""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: SQL/JSON syntax, by the first server version that has it. An older server would take it for a call.
NEWER_NODES = dict.fromkeys(
    _names("""JsonArrayAgg JsonArrayConstructor JsonArrayQueryConstructor JsonIsPredicate JsonKeyValue
    JsonObjectAgg JsonObjectConstructor JsonValueExpr"""),
    16,
) | dict.fromkeys(
    _names("""JsonArgument JsonFuncExpr JsonParseExpr JsonScalarExpr JsonSerializeExpr JsonTable
    JsonTableColumn"""),
    17,
)

NODES = frozenset(NEWER_NODES) | _names("""
    A_ArrayExpr A_Const A_Expr A_Indices A_Indirection A_Star BitString BoolExpr Boolean BooleanTest CaseExpr
    CaseWhen CoalesceExpr CollateClause ColumnDef ColumnRef CommonTableExpr Float FuncCall GroupingFunc
    GroupingSet Integer JoinExpr List MinMaxExpr NamedArgExpr NullTest RangeFunction RangeSubselect
    RangeTableFunc RangeTableFuncCol RangeTableSample RangeVar ResTarget RowExpr SQLValueFunction SelectStmt
    SortBy String SubLink TypeCast WindowDef XmlExpr XmlSerialize
""")

CLOCKS = _names("CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP")

TYPES = _names("""
    bit bool box bpchar bytea char cidr circle date datemultirange daterange float4 float8 inet int2 int4
    int4multirange int4range int8 int8multirange int8range interval json jsonb jsonpath line lseg macaddr
    macaddr8 money name numeric nummultirange numrange path point polygon record regconfig text time timestamp
    timestamptz timetz tsmultirange tsquery tsrange tstzmultirange tstzrange tsvector unknown uuid varbit
    varchar xml
""")

AGGREGATES = _names("""
    any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or corr count covar_pop covar_samp every
    json_agg json_agg_strict json_object_agg json_object_agg_strict json_object_agg_unique
    json_object_agg_unique_strict jsonb_agg jsonb_agg_strict jsonb_object_agg jsonb_object_agg_strict
    jsonb_object_agg_unique jsonb_object_agg_unique_strict max min mode percentile_cont percentile_disc
    range_agg range_intersect_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx
    regr_sxy regr_syy stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance xmlagg
""")

_WINDOW = """
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
"""
_MATHEMATICAL = """
    abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot
    cotd degrees div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod num_nonnulls
    num_nulls pi pow power radians random random_normal round scale sign sin sind sinh sqrt tan tand tanh
    trim_scale trunc width_bucket
"""
_STRING = """
    ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws convert
    convert_from convert_to crc32 crc32c decode encode format get_bit get_byte initcap is_normalized left
    length lower lpad ltrim md5 normalize octet_length overlay parse_ident pg_collation_for position
    quote_ident quote_literal quote_nullable repeat replace reverse right rpad rtrim set_bit set_byte sha224
    sha256 sha384 sha512 split_part starts_with string_to_array string_to_table strpos substr substring
    to_ascii to_bin to_hex to_oct translate unicode_assigned unistr upper
"""
_PATTERNS = """
    like like_escape notlike regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace
    regexp_split_to_array regexp_split_to_table regexp_substr similar_escape similar_to_escape
"""
_FORMATTING = "cash_words pg_size_bytes pg_size_pretty to_char to_date to_number to_timestamp"
_DATE_AND_TIME = """
    age clock_timestamp date_add date_bin date_part date_subtract date_trunc extract isfinite justify_days
    justify_hours justify_interval make_date make_interval make_time make_timestamp make_timestamptz now
    overlaps statement_timestamp timeofday timezone transaction_timestamp
"""
_ENUM = "enum_first enum_last enum_range"
_GEOMETRIC = """
    area bound_box center diagonal diameter height isclosed ishorizontal isopen isparallel isperp isvertical
    npoints pclose popen radius slope width
"""
_NETWORK = """
    abbrev broadcast family host hostmask inet_merge inet_same_family macaddr8_set7bit masklen netmask network
    set_masklen
"""
_TEXT_SEARCH = """
    array_to_tsvector get_current_ts_config json_to_tsvector jsonb_to_tsvector numnode phraseto_tsquery
    plainto_tsquery querytree setweight strip to_tsquery to_tsvector ts_debug ts_delete ts_filter ts_headline
    ts_lexize ts_parse ts_rank ts_rank_cd ts_token_type tsquery_phrase tsvector_to_array websearch_to_tsquery
"""
_UUID = "gen_random_uuid uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7"
_XML = """
    xml_is_well_formed xml_is_well_formed_content xml_is_well_formed_document xmlcomment xmlexists xmltext
    xpath xpath_exists
"""
_JSON = """
    array_to_json json_array_elements json_array_elements_text json_array_length json_build_array
    json_build_object json_each json_each_text json_extract_path json_extract_path_text json_object
    json_object_keys json_populate_record json_populate_recordset json_strip_nulls json_to_record
    json_to_recordset json_typeof jsonb_array_elements jsonb_array_elements_text jsonb_array_length
    jsonb_build_array jsonb_build_object jsonb_contained jsonb_contains jsonb_each jsonb_each_text
    jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text jsonb_insert
    jsonb_object jsonb_object_keys jsonb_path_exists jsonb_path_exists_tz jsonb_path_match jsonb_path_match_tz
    jsonb_path_query jsonb_path_query_array jsonb_path_query_array_tz jsonb_path_query_first
    jsonb_path_query_first_tz jsonb_path_query_tz jsonb_populate_record jsonb_populate_record_valid
    jsonb_populate_recordset jsonb_pretty jsonb_set jsonb_set_lax jsonb_strip_nulls jsonb_to_record
    jsonb_to_recordset jsonb_typeof row_to_json to_json to_jsonb
"""
_ARRAY = """
    array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position
    array_positions array_prepend array_remove array_replace array_reverse array_sample array_shuffle
    array_sort array_to_string array_upper cardinality generate_series generate_subscripts trim_array unnest
"""
_RANGE = "isempty lower_inc lower_inf multirange range_merge upper_inc upper_inf"

#: A type's name can be called, as in date(created_at).
FUNCTIONS = (AGGREGATES | TYPES).union(
    *map(_names, (_WINDOW, _MATHEMATICAL, _STRING, _PATTERNS, _FORMATTING, _DATE_AND_TIME, _ENUM)),
    *map(_names, (_GEOMETRIC, _NETWORK, _TEXT_SEARCH, _UUID, _XML, _JSON, _ARRAY, _RANGE)),
)

#: Extensions whose types and immutable functions are allowed where they are installed.
EXTENSIONS = _names("""
    citext cube earthdistance fuzzystrmatch hstore intarray isn ltree pg_trgm pgcrypto postgis seg unaccent
    uuid-ossp vector
""")

#: Not marked immutable, since they read a setting or the list of coordinate systems, but as harmless.
STABLE_IN_EXTENSIONS = frozenset(
    ("postgis", name)
    for name in _names("st_asgeojson st_asgml st_askml st_transform st_distancesphere st_distancespheroid")
)
