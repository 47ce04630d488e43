"""Generates SELECT statements over the toy database in MySQL, each with one right result whatever the plan.

Some of their expressions warn or fail on every row but the tenant's own, so an error shows that a fence is missing.
"""

import re
from dataclasses import dataclass, field

from tests.support.random_queries import sql
from tests.support.random_queries.sql import FAVOURED, KEYED, Source, SqlGenerator

TABLES = sql.TABLES | {
    "stock": {"int": ["id", "tenant_id", "held", "wanted", "active"], "time": ["counted_on"]},
    "channels": {"int": ["id"], "text": ["channelCode", "`客户名称`"]},
}
_CONSTANTS = {
    "int": ["1", "2", "3", "4", "6", "15", "(1 + 1)", "TRUE", "-1", "'3'"],
    "number": ["875", "900.5", "1100", "9e2", "+1000."],
    "text": [
        *("'web'", "'LEEDS'", "'tour'", '"GB"', "'ZZB Tower'", "'user1@example.test'", "'😀'", "'Le' 'eds'"),
        *(r"'Lead O\'Neil \\ 50%_'", r'''"Lead O'Neil \\ 50%_"''', "'it''s # no -- /* comment'", r"'a\n\Z\q\%'"),
    ],
    "time": [
        *("'2025-01-20'", "DATE '2025-02-10'", "(CURDATE() - INTERVAL 30 YEAR)", "('2025-01-01' + INTERVAL 40 DAY)"),
        # A row's exact moment for each tenant, two around New York's change of clocks, and one in summer time.
        *("'2025-03-08 22:00:00'", "TIMESTAMP '2025-03-09 11:00:00'", "'2025-03-09 08:15'", "'2025-03-09 20:00:00'"),
        "'2025-07-01 00:30:00'",
    ],
    "mark": ["'1'", "'103'", "'ZZB-ref'", "'ZZB-floor'"],
}  # fmt: skip
#: By the kind that they give, then by the kind of column that `{0}` is.
_FORMS = {
    "int": {
        "int": [
            *("({0} % 3)", "coalesce({0}, 0)", "IFNULL({0}, 2)", "({0} DIV 2)", "mod({0}, 4)", "({0} - 3)"),
            *("nullif({0}, 2)", "IF({0} > 2, {0}, 1)", "least({0}, 5)", "field({0}, 3, 1)", "(6 DIV ({0} - 1))"),
            *("CASE {0} WHEN 1 THEN 2 WHEN 2 THEN 1 END", "abs(2 - {0})", "({0} <=> 1)", "isnull({0})"),
        ],
        "number": ["CAST({0} / 400 AS SIGNED)", "sign({0} - 900)", "({0} DIV 300)"],
        "text": [
            *("char_length({0})", "length({0})", "locate('e', {0})", "instr({0}, 'e')", "position('e' IN {0})"),
            *("strcmp({0}, 'm')", "find_in_set({0}, 'tour,web')", "({0} REGEXP '^[a-l]')"),
        ],
        "time": [
            *("month({0})", "day({0})", "hour({0})", "weekday({0})", "dayofweek({0})", "week({0}, 3)", "week({0})"),
            *("quarter({0})", "EXTRACT(DAY FROM {0})", "datediff({0}, '2025-01-01')", "dayofyear({0})"),
            *("timestampdiff(WEEK, '2025-01-01', {0})", "(yearweek({0}, 1) % 100)"),
        ],
        "json": ["json_length({0})", "json_contains_path({0}, 'one', '$.token', '$.billing.card')", "json_depth({0})"],
    },
    "number": {
        "number": ["round({0} / 7)", "truncate({0}, -1)", "({0} * 1.5)", "CAST({0} AS DECIMAL(8, 1))"],
        "int": ["({0} * 100.5)", "greatest({0}, 2.25)"],
    },
    "text": {
        "text": [
            *("lower({0})", "UPPER({0})", "concat({0}, 'x')", "concat_ws('-', {0}, NULL, 'y')", "left({0}, 3)"),
            *("substring({0}, 2, 2)", "substr({0} FROM -2)", "substring_index({0}, ' ', 1)", "reverse({0})"),
            *("TRIM(LEADING 'L' FROM {0})", "replace({0}, 'e', '\\\\')", "lpad({0}, 9, '.')", "coalesce({0}, 'none')"),
            *("CAST({0} AS CHAR)", "CONVERT({0} USING utf8mb4)", "regexp_replace({0}, '\\\\d+', '#')", "md5({0})"),
        ],
        "time": [
            *("date_format({0}, '%Y-%m')", "date_format({0}, '%x-W%v %a')", "DATE_FORMAT({0}, '%e %M, %l:%i %p')"),
            *("dayname({0})", "monthname({0})", "date_format({0}, '%H:%i:%s %%')"),
        ],
        "int": ["elt({0}, 'one', 'two', 'three')", "CASE WHEN {0} < 3 THEN 'low' ELSE 'high' END"],
        "number": ["format({0}, 1)"],
    },
    "time": {
        "time": [
            *("date({0})", "CAST({0} AS DATE)", "last_day({0})", "({0} + INTERVAL 1 DAY)", "adddate({0}, 3)"),
            *("date_sub({0}, INTERVAL 2 WEEK)", "DATE_ADD(date({0}), INTERVAL -weekday({0}) DAY)"),
            *("timestampadd(MONTH, -1, {0})", "({0} - INTERVAL '1:30' HOUR_MINUTE)"),
        ],
    },
    "mark": {"mark": ["upper({0})", "trim({0})"]},
    "json": {"json": [f"json_extract({{0}}, '$.{key}')" for key in ("billing", "guests", "token")] + ["json_keys({0})"]},
}  # fmt: skip
#: Each is a small number where `{0}` is false or null, and otherwise warns or fails.
_TRAPS = [
    "CAST(IF({0}, 'ZZN', '2') AS SIGNED)",
    "(9223372036854775807 + IF({0}, 1, 0) - 9223372036854775806)",
    "(exp(IF({0}, 1000, 0)) > 0)",
    "json_length(IF({0}, 'ZZN', '[1, 2]'))",
    "day(IF({0}, 'ZZN', '2025-01-03'))",
    "(SELECT 1 FROM (SELECT 1 AS one UNION ALL SELECT 2) two WHERE two.one = 1 OR {0})",
]
_JOINS = ["JOIN", "INNER JOIN", "CROSS JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN"]
_COMPARISONS = ["=", "<>", "<>", "!=", "!=", "<", ">", ">=", ">=", "<=", "<=>"]
_GAPS = ["\n", " /* it's; */ ", " -- it's;\n", ' # "; \n', "\t"]
_DERIVED = {"int": ["id", "n"]}


@dataclass
class Generator(SqlGenerator):
    tables: dict[str, dict[str, list[str]]] = field(default_factory=lambda: TABLES)
    #: The name that qualifies the tables.
    database: str = ""
    #: It has no LATERAL, no `->`, no GROUPING, and no outer column in a derived table.
    mariadb: bool = False
    has_ctes: bool = True
    #: Whether the last query sets the order of its rows.
    is_ordered: bool = False

    def query(self) -> str:
        self._aliases, self._ctes = 0, {}
        definitions: list[str] = []
        recursive = self.has_ctes and self._chance(0.06)
        if recursive:
            definitions.append(self._recursion())
        while self.has_ctes and self._chance(0.25) and len(definitions) < 2:
            # A CTE may take a table's name, and unless it is recursive its own body then still reads the table.
            names = ("a", "b") if recursive else ("a", "b", "leads", "properties")
            name = self._pick([each for each in names if each not in self._ctes])
            definitions.append(f"{name}{self._pick(['', '', ' (id, n)'])} AS ({self._derived(1, [])})")
            self._ctes[name] = _DERIVED
        head = f"WITH {'RECURSIVE ' * recursive}{', '.join(definitions)} " if definitions else ""
        outermost = self._outermost()
        self.is_ordered = bool(re.search(r"LIMIT [\d, OFSET]+$", outermost))
        return head + outermost + self._pick(["", "", "", ";", " -- done", " # done"])

    def _recursion(self) -> str:
        sources, body = self._body(0, [])
        start = f"SELECT CAST({self._value(sources, 'int')} AS SIGNED) AS id, 0 AS n {body}"
        step = self._source(0, [])
        link = f"{self._column([step], 'int')} = r.id"
        self._ctes["r"] = _DERIVED
        return (
            f"r AS ({start} UNION SELECT {self._column([step], 'int')}, r.n + 1 FROM r JOIN {step.sql} ON {link} "
            "WHERE r.n < 3)"
        )

    def _outermost(self) -> str:
        sources, body = self._body(2, [])
        if self._chance(0.25):
            return self._grouped(sources, body)
        first, last = sources[0].alias, sources[-1].alias
        anything, key, value = self._value(sources), self._plain(sources), self._plain(sources)
        number, other = self._value(sources, "int"), self._value(sources, "int")
        others, other_body = self._body(0, [])
        limit = self._pick(["LIMIT 7", "LIMIT 2, 5", "LIMIT 4 OFFSET 1"])
        operation = self._pick(["UNION", "UNION ALL", "UNION DISTINCT", "EXCEPT", "INTERSECT"])
        frame = self._pick(["", "RANGE BETWEEN 1 PRECEDING AND CURRENT ROW", "RANGE UNBOUNDED PRECEDING"])
        shapes = [
            f"SELECT {anything}, {value} {body}",
            f"SELECT {anything} AS `a ``b`, {value} 'c', {number} d {body}",
            f"SELECT * {body}",
            f"SELECT {last}.*, {first}.* {body}",
            f"SELECT DISTINCT {number} {body}",
            f"SELECT {key} AS k, {value} AS v {body} ORDER BY 1 DESC, v {limit}",
            # These aliases are the names of columns too.
            f"SELECT {number} AS id, {other} AS ref {body} ORDER BY id DESC, ref {limit}",
            f"SELECT count(*), sum({number}), COUNT(DISTINCT {key}), min({value}) {body}",
            f"SELECT {key} AS k, {self._pick(['rank', 'dense_rank'])}() OVER (ORDER BY {number}) AS r {body}",
            f"SELECT sum({other}) OVER w AS s, count(*) OVER (PARTITION BY {key}) AS c {body} "
            f"WINDOW w AS (ORDER BY {self._column(sources, 'int')} + 0 {frame})",
            f"SELECT {number} AS k, lag({number}) OVER (ORDER BY {number}) AS previous {body}",
            f"SELECT {number} AS k, ({self._scalar(1, sources)}) AS s {body}",
            f"SELECT {self._mix(sources, bits=True)} AS m, {self._sum(sources, bits=True)} {body}",
            f"SELECT {self._mix(sources, bits=True)} AS m, {self._mix(sources, bits=True)} AS o {body}",
            f"SELECT {number} AS k {body} {operation} SELECT {self._value(others, 'int')} {other_body} "
            + self._pick(["", f"ORDER BY k {limit}"]),
            f"(SELECT {number} AS k {body} ORDER BY 1 LIMIT 3) {operation} (SELECT 1) UNION ALL SELECT 2",
        ]
        if self._chance(0.02) and (texts := self._columns(sources, "text")):
            return f"SELECT {self._pick(texts)} + 1 {body}"  # It warns on the tenant's own rows.
        return self._pick(shapes)

    def _grouped(self, sources: list[Source], body: str) -> str:
        key, number = self._plain(sources), self._value(sources, "int")
        column, value = self._column(sources, "int"), self._plain(sources)
        # MariaDB can lose the null of an expression that it rolls up, guarded or not.
        rolled = self._pick(self._columns(sources, "int") or self._columns(sources, "text"))
        marker = "" if self.mariadb else f", grouping({rolled}) AS g"
        shapes = [
            f"SELECT {key} AS k, count(*), round(avg({number}), 2) {body} GROUP BY 1 HAVING count(*) > 1",
            f"SELECT {key} AS k, max({value}) AS top, count(*) AS c {body} GROUP BY k HAVING c < 9 ORDER BY c, k LIMIT 6",
            f"SELECT {key}, sum({self._condition(0, sources)}) AS hits {body} GROUP BY {key}",
            f"SELECT {column} AS k, count(*) AS id, sum({number}) AS ref {body} GROUP BY {column} "
            "HAVING ref IS NOT NULL ORDER BY ref DESC, id, k LIMIT 5",
            f"SELECT {rolled}, count(*), sum({number}) AS s{marker} {body} GROUP BY {rolled} WITH ROLLUP",
            f"SELECT {column}, group_concat(DISTINCT {number} ORDER BY {number} DESC SEPARATOR '; ') AS g {body} "
            f"GROUP BY {column}",
            f"SELECT {column} AS k, sum(count(*)) OVER (ORDER BY {column}) AS running {body} GROUP BY {column}",
        ]
        for source in (source for source in sources if source.keyed):
            others = self._pick([f"{source.alias}.*", self._value([source])])
            shapes.append(f"SELECT {others}, count(*) {body} GROUP BY {source.alias}.id")
        return self._pick(shapes)

    def _body(self, depth: int, outer: list[Source]) -> tuple[list[Source], str]:
        sources = [self._source(depth, outer)]
        text, conditions = f"FROM {sources[0].sql}", []
        joined = sources[
            :
        ]  # A comma binds less tightly than JOIN, so ON sees only what follows the last one.
        while len(sources) < 1 + depth and self._chance(0.45):
            lateral = depth > 1 and not self.mariadb and self._chance(0.12)
            source = self._source(depth, outer + sources if lateral else outer, lateral)
            join, added = self._pick(["JOIN", "LEFT JOIN"] if lateral else _JOINS), [source]
            has_ids = all("id" in each.columns.get("int", ()) for each in (sources[0], source))
            if self._chance(0.12):
                text, joined = f"{text}, {source.sql}", []
                conditions.append(self._link(sources, source))
            elif len(sources) == 1 and has_ids and not lateral and self._chance(0.25):
                natural = f"NATURAL {self._pick(['', 'LEFT ', 'RIGHT '])}JOIN {source.sql}"
                # `status` is a number in visits and an ENUM in leads, and the guard won't compare those.
                is_fit = not re.search("visits.*leads|leads.*visits", text + source.sql, re.DOTALL)
                text += f" {natural}" if self._chance(0.4) and is_fit else f" {join} {source.sql} USING (id)"
            else:
                right, link = source.sql, self._link(joined, source)
                if depth > 1 and not lateral and self._chance(0.12):
                    added.append(inner := self._source(0, []))
                    right = f"({right} {self._pick(_JOINS)} {inner.sql} ON {self._link([source], inner)})"
                if self._chance(0.3):
                    link += f" AND {self._condition(0, joined + added)}"
                text += f" {join} {right} ON {link}"
            sources, joined = sources + added, joined + added
        conditions += [
            self._condition(depth, sources) for _ in range(self._random.choice([0, 0, 0, 1, 1, 1, 2]))
        ]
        if outer and self._chance(0.7):
            conditions.append(f"{self._column(sources, 'int')} = {self._column(outer, 'int')}")
        gap = self._pick(_GAPS) if self._chance(0.1) else " "
        return sources, text + (f"{gap}WHERE {' AND '.join(conditions)}" if conditions else "")

    def _link(self, sources: list[Source], source: Source) -> str:
        """One side is mostly a key, which keeps the result small."""
        is_keyed = "id" in source.columns.get("int", ()) and self._chance(0.6)
        own = f"{source.alias}.id" if is_keyed else self._column([source], "int")
        ids = [each for each in self._columns(sources, "int") if each.endswith(".id")]
        return f"{self._column(sources, 'int') if is_keyed or not ids else self._pick(ids)} = {own}"

    def _source(self, depth: int, outer: list[Source], lateral: bool = False) -> Source:
        self._aliases += 1
        alias = f"t{self._aliases}"
        if lateral or (depth > 0 and self._chance(0.2)):
            body = self._derived(depth - 1, outer if lateral else [])
            return Source(alias, f"{'LATERAL ' * lateral}({body}) {alias}", _DERIVED)
        favoured = [each for each in FAVOURED if each in self.tables]
        name = self._pick([*self.tables, *favoured, *list(self._ctes) * 5])
        if name in self._ctes and (name not in self.tables or self._chance(0.7)):
            return Source(alias, f"{name} {alias}", self._ctes[name])
        prefix = f"{self.database}." if name in self._ctes or self._chance(0.1) else ""
        written = f"`{name}`" if self._chance(0.1) else name
        return Source(alias, f"{prefix}{written} AS {alias}", self.tables[name], name in KEYED)

    def _derived(self, depth: int, outer: list[Source]) -> str:
        sources, body = self._body(min(depth, 1), outer)
        first, second = self._value(sources, "int"), self._value(sources, "int")
        plain = f"SELECT {first} AS id, {second} AS n {body}"
        others, other_body = self._body(0, [])
        # MySQL 8.0.33 can crash on a join to a derived table that has EXCEPT or INTERSECT, guarded or not.
        operation = self._pick(["UNION ALL", "UNION", *["EXCEPT", "INTERSECT"] * self.mariadb])
        return self._pick([
            plain,
            plain,
            f"{plain} ORDER BY 1, 2 LIMIT 5",
            f"SELECT DISTINCT {first} AS id, {second} AS n {body}",
            f"SELECT {first} AS id, count(*) AS n {body} GROUP BY 1",
            f"SELECT {first} AS id, dense_rank() OVER (ORDER BY {second}) AS n {body}",
            f"{plain} {operation} SELECT {self._value(others, 'int')}, 1 {other_body}",
        ])  # fmt: skip

    def _scalar(self, depth: int, outer: list[Source]) -> str:
        sources, body = self._body(depth - 1, outer)
        number = self._value(sources, "int")
        return self._pick([
            f"SELECT count(*) {body}",
            f"SELECT max({number}) {body}",
            f"SELECT {number} {body} ORDER BY 1 DESC LIMIT 1",
        ])  # fmt: skip

    def _condition(self, depth: int, sources: list[Source]) -> str:
        operator, negation = self._pick(_COMPARISONS), self._pick(["", "NOT "])
        if depth > 0 and self._chance(0.3):
            inner, body = self._body(depth - 1, sources)
            number, listed = self._value(sources, "int"), f"(SELECT {self._value(inner, 'int')} {body})"
            return self._pick([
                f"{negation}EXISTS (SELECT 1 {body})",
                f"{number} {negation}IN {listed}",
                f"{number} {self._pick(['= ANY', '> ALL', '< SOME'])} {listed}",
                f"{number} {operator} ({self._scalar(depth, sources)})",
            ])  # fmt: skip
        if self._chance(0.12):
            return f"({self._condition(0, sources)} {self._pick(['OR', 'OR NOT', 'XOR'])} {self._condition(0, sources)})"
        if self._chance(0.08):
            return f"({self._mix(sources)})"
        kind = self._kind(sources)
        kind = "int" if kind == "json" else kind
        value, constants = self._value(sources, kind), _CONSTANTS[kind]
        constant, second = self._pick(constants), self._pick(constants)
        pattern = self._pick(["'%1%'", "'l%'", "'%e_'", r"'%\_'", r"'%\\\\%'", "'%|%%' ESCAPE '|'"])
        return self._pick([
            f"{value} {operator} {constant}",
            f"{constant} {operator} {value}",
            f"{self._value(sources, 'int')} {operator} {self._value(sources, 'int')}",
            f"{value} {negation}IN ({constant}, {second})",
            f"{value} {negation}BETWEEN {constant} AND {second}",
            f"{value} IS {self._pick(['NULL', 'NOT NULL', 'NOT NULL'])}",
            f"{value} {negation}LIKE {pattern}",
            f"({value}, {self._column(sources, 'int')}) {self._pick(['<', '>=', '<>'])} ({constant}, 3)",
        ])  # fmt: skip

    def _mix(self, sources: list[Source], bits: bool = False) -> str:
        """Operators of every rank without brackets, in the orders that the servers' grammars allow."""
        text = self._truth(sources, bits)
        while self._chance(0.5):
            text += f" {self._pick(['AND', 'OR', 'XOR', '&&'])} {self._truth(sources, bits)}"
        return text

    def _truth(self, sources: list[Source], bits: bool) -> str:
        text = self._predicate(sources, bits)
        while self._chance(0.4):
            text += f" {self._pick(_COMPARISONS)} {self._predicate(sources, bits)}"
        test = self._pick(["NULL", "NOT NULL", "TRUE", "NOT TRUE", "FALSE", "UNKNOWN"])
        return "NOT " * self._chance(0.2) + text + f" IS {test}" * self._chance(0.2)

    def _predicate(self, sources: list[Source], bits: bool) -> str:
        value, negation = self._sum(sources, bits), self._pick(["", "NOT "])
        if self._chance(0.75):
            return value
        return self._pick([
            f"{value} {negation}BETWEEN {self._sum(sources, bits)} AND {self._sum(sources, bits)}",
            f"{value} {negation}IN (1, {self._sum(sources, bits)})",
            f"{value} {negation}LIKE '1%'",
        ])  # fmt: skip

    def _sum(self, sources: list[Source], bits: bool) -> str:
        """Operators on bits can overflow. Only in the outermost list is it certain whether a row reaches them."""
        operators = ["+", "-", "*", "DIV", "%", "MOD", *(["|", "&", "^", "<<", ">>"] if bits else [])]

        def operand() -> str:
            source = self._random.choice(sources)
            value = self._column([source], "int")
            if source.columns is _DERIVED or "stock" in source.sql:  # Unsigned, it could overflow too.
                value = f"CAST({value} AS SIGNED)"
            value = value if self._chance(0.6) else self._pick(["1", "2", "3", "7"])
            return self._pick(["-", "- -", "!", "+"]) * self._chance(0.12) + value

        text = operand()
        for _ in range(self._random.choice([0, 1, 1, 2, 3])):
            text += f" {self._pick(operators)} {operand()}"
        return text

    def _column(self, sources: list[Source], kind: str) -> str:
        """The optimizer puts one side of an equality in place of the other, which would spring a tenant's traps."""
        column = super()._column(sources, kind)
        return f"({column} + 0)" if column.endswith(".tenant_id") else column

    def _plain(self, sources: list[Source]) -> str:
        """A value that can be sorted and grouped."""
        kind = self._kind(sources)
        return self._value(sources, "int" if kind == "json" else kind)

    def _value(self, sources: list[Source], kind: str | None = None) -> str:
        kind = kind or self._kind(sources)
        if kind == "int" and (traps := self._traps(sources)) and self._chance(0.25):
            return self._pick(traps)
        fitting = [each for each in _FORMS[kind] if self._columns(sources, each)]
        if not fitting or (self._columns(sources, kind) and self._chance(0.7)):
            return self._column(sources, kind)
        taken = self._pick(fitting)
        forms = _FORMS[kind][taken] + ["{0}->'$.billing'"] * (kind == "json" and not self.mariadb)
        return self._pick(forms).format(self._column(sources, taken))

    def _traps(self, sources: list[Source]) -> list[str]:
        marks = self._columns(sources, "mark")
        owners = [column for column in self._columns(sources, "int") if column.endswith(".tenant_id")]
        foreign = [f"{owner} <> {self.tenant}" for owner in owners]
        foreign += [f"{mark} NOT LIKE 'ZZB%'" for mark in marks if self.tenant == 2]
        casts = [f"CAST({mark} AS SIGNED)" for mark in marks if self.tenant == 1]
        return casts + [self._trap(each) for each in foreign]

    def _trap(self, condition: str) -> str:
        return self._pick(_TRAPS).format(condition)
