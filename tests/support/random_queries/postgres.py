"""Generates SELECT statements over the toy database.

Some of their expressions fail on every row but the tenant's own, so an error shows that a fence is missing.
"""

from tests.support.random_queries.sql import FAVOURED, KEYED, Source, SqlGenerator

_CONSTANTS = {
    "int": ["1", "2", "3", "4", "6", "15", "(1 + 1)"],
    "number": ["875", "900.5", "1100"],
    "text": ["'web'", "'Leeds'", "'tour'", "'GB'", "'ZZB Tower'", "'user1@example.test'"],
    "time": [
        "'2025-01-20'",
        "date '2025-02-10'",
        "(now() - interval '30 years')",
        "(date '2025-01-01' + 40)",
        # A row's exact moment, and two around New York's change of clocks.
        "timestamptz '2025-03-08 21:00Z'",
        "timestamptz '2025-03-09 07:15Z'",
        "timestamp '2025-03-09 08:00'",
    ],
    "json": ["""'{"room": 1, "billing": {"plan": "a"}}'""", "'7'", "'[]'", """'{"plan": "a"}'"""],
    "mark": ["'1'", "'103'", "'ZZB-ref'", "'ZZB-floor'"],
}
_JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]


class Generator(SqlGenerator):
    def query(self) -> str:
        self._aliases, self._ctes = 0, {}
        definitions: list[str] = []
        while self._chance(0.25) and len(definitions) < 2:
            # A CTE may take a table's name, and its own body then still reads the table.
            name = self._pick([each for each in ("a", "b", "leads", "properties") if each not in self._ctes])
            body, columns = self._derived(1, [])
            definitions.append(f"{name} AS {self._pick(['', '', 'MATERIALIZED '])}({body})")
            self._ctes[name] = columns
        return (f"WITH {', '.join(definitions)} " if definitions else "") + self._outermost()

    def _outermost(self) -> str:
        sources, body = self._body(2, [])
        key, value = self._value(sources), self._value(sources)
        number, keyed = self._value(sources, "int"), [source for source in sources if source.keyed]
        shapes = [
            f"SELECT {key}, {value} {body}",
            f"SELECT * {body}",
            f"SELECT to_jsonb({sources[0].alias}), {sources[-1].alias}.* {body}",
            f"SELECT DISTINCT {number} {body}",
            f"SELECT {key} AS k, {value} AS v {body} ORDER BY 1, 2 LIMIT 7",
            f"SELECT count(*), sum({number}), count(DISTINCT {key}) {body}",
            f"SELECT {key} AS k, count(*), round(avg({number}), 2) {body} GROUP BY 1 HAVING count(*) > 1",
            f"SELECT {key} AS k, rank() OVER (ORDER BY {number}) {body}",
            f"SELECT {number} AS k, ({self._scalar(1, sources)}) {body}",
        ]
        for source in keyed:
            others = self._pick([f"{source.alias}.*", self._value([source])])
            shapes.append(f"SELECT {others}, count(*) {body} GROUP BY {source.alias}.id")
        return self._pick(shapes)

    def _body(self, depth: int, outer: list[Source]) -> tuple[list[Source], str]:
        sources = [self._source(depth, outer)]
        sql = f"FROM {sources[0].sql}"
        while len(sources) < 1 + depth and self._chance(0.45):
            join, lateral = self._pick(_JOINS), depth > 1 and self._chance(0.15)
            source = self._source(depth, outer + sources if lateral else outer, lateral)
            join = self._pick(["JOIN", "LEFT JOIN"]) if lateral else join
            link = f"{self._column(sources, 'int')} = {self._column([source], 'int')}"
            sources.append(source)
            if join != "FULL JOIN" and self._chance(0.3):
                link += f" AND {self._condition(0, sources)}"
            sql += f" {join} {source.sql} ON {link}"
        conditions = [self._condition(depth, sources) for _ in range(self._random.choice([0, 1, 1, 2]))]
        if outer and self._chance(0.7):
            conditions.append(f"{self._column(sources, 'int')} = {self._column(outer, 'int')}")
        return sources, sql + (f" WHERE {' AND '.join(conditions)}" if conditions else "")

    def _source(self, depth: int, outer: list[Source], lateral: bool = False) -> Source:
        self._aliases += 1
        alias = f"t{self._aliases}"
        if lateral or (depth > 0 and self._chance(0.2)):
            body, columns = self._derived(depth - 1, outer)
            return Source(alias, f"{'LATERAL ' * lateral}({body}) {alias}", columns)
        favoured = [each for each in FAVOURED if each in self.tables]
        name = self._pick([*self.tables, *favoured, *self._ctes, *self._ctes])
        if name in self._ctes and (name not in self.tables or self._chance(0.7)):
            return Source(alias, f"{name} {alias}", self._ctes[name])
        prefix = "public." if name in self._ctes or self._chance(0.1) else ""
        return Source(alias, f"{prefix}{name} AS {alias}", self.tables[name], name in KEYED)

    def _derived(self, depth: int, outer: list[Source]) -> tuple[str, dict[str, list[str]]]:
        sources, body = self._body(min(depth, 1), outer)
        first, second = self._value(sources, "int"), self._value(sources, "int")
        plain = f"SELECT {first} AS id, {second} AS n {body}"
        others, other_body = self._body(0, [])
        operation = self._pick(["UNION ALL", "UNION", "EXCEPT", "INTERSECT"])
        shapes = [
            plain,
            plain,
            f"{plain} ORDER BY 1, 2 LIMIT 5",
            f"SELECT {first} AS id, count(*) AS n {body} GROUP BY 1",
            f"{plain} {operation} SELECT {self._value(others, 'int')}, 1 {other_body}",
        ]
        return self._pick(shapes), {"int": ["id", "n"]}

    def _scalar(self, depth: int, outer: list[Source]) -> str:
        sources, body = self._body(depth - 1, outer)
        aggregate = self._pick(["count(*)", f"max({self._value(sources, 'int')})"])
        return f"SELECT {aggregate} {body}"

    def _condition(self, depth: int, sources: list[Source]) -> str:
        kind = self._kind(sources)
        value, constant = self._value(sources, kind), self._pick(_CONSTANTS[kind])
        operator = self._pick(["=", "<>", "<", ">", ">="])
        if depth > 0 and self._chance(0.3):
            inner, body = self._body(depth - 1, sources)
            number, negation = self._value(sources, "int"), self._pick(["", "", "NOT "])
            return self._pick([
                f"{negation}EXISTS (SELECT 1 {body})",
                f"{number} {negation}IN (SELECT {self._value(inner, 'int')} {body})",
                f"{number} {operator} ({self._scalar(depth, sources)})",
            ])  # fmt: skip
        if self._chance(0.15):
            return (
                f"({self._condition(0, sources)} OR {self._pick(['', 'NOT '])}{self._condition(0, sources)})"
            )
        return self._pick([
            f"{value} {operator} {constant}",
            f"{constant} {operator} {value}",
            f"{self._value(sources, 'int')} {operator} {self._value(sources, 'int')}",
            f"{value} {self._pick(['IN', 'NOT IN'])} ({constant}, {self._pick(_CONSTANTS[kind])})",
            f"{value} BETWEEN {constant} AND {self._pick(_CONSTANTS[kind])}",
            f"{value} IS {self._pick(['NULL', 'NOT NULL', f'DISTINCT FROM {constant}'])}",
            f"{value}{'' if kind in ('text', 'mark') else '::text'} ILIKE '%1%'",
        ])  # fmt: skip

    def _value(self, sources: list[Source], kind: str | None = None) -> str:
        kind = kind or self._kind(sources)
        column = self._column(sources, kind)
        if kind == "int" and (traps := self._traps(sources)) and self._chance(0.3):
            return self._pick(traps)
        forms = {
            "int": [f"({column} % 3)", f"coalesce({column}, 0)"],
            "number": [f"round({column} / 7)"],
            "text": [f"lower({column})", f"({column} || 'x')"],
            "time": [f"date_trunc('month', {column})", f"{column}::date"],
            "mark": [f"upper({column})"],
            "json": [f"({column} -> 'billing')", f"({column} -> 'guests')", f"({column} -> 'token')"],
        }
        return self._pick(forms[kind]) if self._chance(0.25) else column

    def _traps(self, sources: list[Source]) -> list[str]:
        marks = self._columns(sources, "mark")
        traps = [f"{mark}::int" if self.tenant == 1 else f"(2 / strpos({mark}, 'ZZB'))" for mark in marks]
        owners = [column for column in self._columns(sources, "int") if column.endswith(".tenant_id")]
        return traps + [f"(2 / ({owner} - {3 - self.tenant}))" for owner in owners]
