"""Wording that helps a model repair its query."""

from datasources.stores.sql.dialect import by_each_name

#: What to write for functions that other SQL dialects have.
ALTERNATIVES = by_each_name(
    {
        "ifnull isnull nvl": "coalesce(a, b)",
        "if iif": "CASE WHEN ... THEN ... ELSE ... END",
        "date_format strftime": "to_char(value, 'YYYY-MM-DD')",
        "datediff date_diff julianday timestampdiff": "subtraction, or extract(epoch FROM a - b)",
        "dateadd date_sub": "value + interval '1 day'",
        "curdate getdate sysdate today": "current_date or now()",
        "day hour month quarter week year": "extract(year FROM value) or date_trunc('month', value)",
        "group_concat listagg": "string_agg(value, ', ')",
        "charindex instr locate": "strpos(text, part)",
        "len": "length(text)",
        "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY value)",
        "count_if countif": "count(*) FILTER (WHERE ...)",
        "crosstab": "one aggregate with FILTER (WHERE ...) for each column",
    }
)
