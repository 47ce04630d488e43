"""sqlglot's MySQL parser, cut down to MySQL's SELECT.

sqlglot is made for translating. It knows other dialects' words, and turns calls and types into neutral forms
that don't always mean the same. Here every call keeps its name and arguments, and every type its words.
A dialect is extended by overriding the parser's underscored methods, so sqlglot's version is pinned.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sqlglot import exp
from sqlglot.dialects.mysql import MySQL
from sqlglot.parsers.mysql import MySQLParser
from sqlglot.tokens import TokenType

#: Some nestings make the parser try every reading. It may go back over this many tokens in all.
MAX_REREAD = 30_000
#: In the `meta` of an expression or a join: the text that it was read from. It is never sent to the server.
SOURCE = "source"

_WORDS = {
    *"""ALL AND ANY AS ASC BETWEEN BINARY CASE COLLATE CROSS DESC DISTINCT DISTINCTROW DIV ELSE END ESCAPE EXCEPT
    EXISTS FALSE FOR FROM HAVING IN INNER INTERSECT INTERVAL IS JOIN LATERAL LEFT LIKE LIMIT MOD NATURAL NOT NULL
    OFFSET ON OR OUTER OVER RANGE RECURSIVE REGEXP RIGHT RLIKE ROLLUP ROW ROWS SELECT SEPARATOR SOME TABLE THEN
    TRUE UNION UNKNOWN USING WHEN WHERE WINDOW WITH XOR _ASCII _BINARY _LATIN1 _UTF8 _UTF8MB3 _UTF8MB4
    <=> <> != <= >= && || -> ->> :: :=""".split(),
    *("GROUP BY", "ORDER BY", "PARTITION BY", "MEMBER OF"),
}
_PREDICATES: dict[TokenType, type[exp.Expr]] = {
    TokenType.BETWEEN: exp.Between,
    TokenType.IN: exp.In,
    TokenType.LIKE: exp.Like,
    TokenType.MEMBER_OF: exp.JSONArrayContains,
    TokenType.RLIKE: exp.RegexpLike,
}
_TEXT_TOKENS = (TokenType.STRING, TokenType.IDENTIFIER)


class TooTangled(Exception):
    pass


class TypedText(exp.Expression):
    """As in DATE '2025-01-06'."""

    arg_types = {"this": True, "kind": True}


class Conversion(exp.Expression):
    """CAST or CONVERT. `to` is the type's words."""

    arg_types = {"this": True, "to": True}


class GroupConcat(exp.Expression):
    arg_types = {"expressions": True, "distinct": False, "order": False, "separator": False}


class JsonTable(exp.Expression):
    arg_types = {"this": True, "path": True, "expressions": True}


class JsonColumn(exp.Expression):
    """`kind` is its words up to PATH. A nested one has columns and no name."""

    arg_types = {"this": False, "kind": False, "path": False, "expressions": False}


def _whole(parse: Callable[[Any], exp.Expr | None]) -> Callable[..., Any]:
    """sqlglot lets a call with a grammar of its own go without its closing bracket."""

    def parse_whole(parser: "_Parser") -> exp.Expr | None:
        call = parse(parser)
        if not parser._match(TokenType.R_PAREN, advance=False):
            parser.raise_error("Expecting )")
        return call

    return parse_whole


class _Parser(MySQLParser):
    ADD_JOIN_ON_TRUE = True
    DISJUNCTION = {**MySQLParser.DISJUNCTION, TokenType.DPIPE: exp.DPipe}
    FUNCTIONS = {}
    LAMBDAS = {}
    # MariaDB can use 0x41 as a number, but not x'41'.
    PRIMARY_PARSERS = MySQLParser.PRIMARY_PARSERS | {
        TokenType.HEX_STRING: lambda self, token: exp.HexString(
            this=token.text, is_integer=self.sql[token.start] == "0"
        )
    }
    NO_PAREN_FUNCTIONS = {}
    NO_PAREN_FUNCTION_PARSERS = {"CASE": MySQLParser.NO_PAREN_FUNCTION_PARSERS["CASE"]}
    FUNCTION_PARSERS = {
        name: _whole(parse)
        for name, parse in {
            "CAST": lambda self: self._read_cast(TokenType.ALIAS),
            "CONVERT": lambda self: self._read_cast(TokenType.COMMA),
            "EXTRACT": lambda self: self._read_extract(),
            "GROUP_CONCAT": lambda self: self._read_group_concat(),
            "JSON_TABLE": lambda self: self._read_json_table(),
            "JSON_VALUE": lambda self: self._read_json_value(),
            "POSITION": lambda self: self._read_position(),
            "TRIM": lambda self: self._read_trim(),
            **dict.fromkeys(("MID", "SUBSTR", "SUBSTRING"), lambda self: self._read_substring()),
        }.items()
    }
    _reread = 0

    def _retreat(self, index: int) -> None:
        self._reread += self._index - index
        if self._reread > MAX_REREAD:
            raise TooTangled
        super()._retreat(index)

    def _with_source(self, parse: Callable[[], exp.Expr | None]) -> exp.Expr | None:
        first = self._curr
        if node := parse():
            node.meta[SOURCE] = self.sql[first.start : self._prev.end + 1]
        return node

    def _parse_projections(self) -> tuple[list[exp.Expr], None]:
        return self._parse_csv(lambda: self._with_source(self._parse_expression)), None

    def _parse_join(self, *arguments: Any, **options: Any) -> Any:
        return self._with_source(partial(super()._parse_join, *arguments, **options))

    def _parse_disjunction(self) -> exp.Expr | None:
        return self._with_source(super()._parse_disjunction)

    def _parse_equality(self, parse_is: bool = True) -> exp.Expr | None:
        return self._with_source(self._read_comparison)

    def _parse_csv(self, parse_method: Callable[[], Any], sep: TokenType = TokenType.COMMA) -> list[Any]:
        """sqlglot skips a missing item, as in `a, , b`."""
        items = [parse_method()]
        while self._match(sep):
            items.append(parse_method())
        if len(items) > 1 and any(item is None for item in items):
            self.raise_error("Expecting a value")
        return [item for item in items if item is not None]

    def _parse_lambda(self, alias: bool = False) -> exp.Expr | None:
        """One argument of a call."""
        if self._match(TokenType.DISTINCT):
            return exp.Distinct(expressions=self._parse_csv(self._parse_disjunction))
        self._match(TokenType.ALL)
        return self._parse_disjunction()

    def _read_comparison(self) -> exp.Expr | None:
        """As the server's grammar has it: all signs bind alike, and less tightly than IN, LIKE and BETWEEN."""
        this, signs = self._read_predicate(), self.EQUALITY | self.COMPARISON
        while this:
            if self._match_set(signs):
                this = self.expression(
                    signs[self._prev.token_type](this=this, expression=self._read_predicate())
                )
            elif self._match(TokenType.IS):
                if not (this := self._parse_is(this)):
                    self.raise_error("Expecting NULL, TRUE or FALSE")
            else:
                break
        return this

    def _read_predicate(self) -> exp.Expr | None:
        this = self._parse_bitwise()
        if self._match_text_seq("SOUNDS", "LIKE"):
            sides = (
                exp.Anonymous(this="SOUNDEX", expressions=[each]) for each in (this, self._parse_bitwise())
            )
            return exp.EQ(this=next(sides), expression=next(sides))
        is_negated = this and self._next.token_type in _PREDICATES and self._match(TokenType.NOT)
        if not (this and self._match_set(_PREDICATES)):
            return this
        this = self._read_test(this, self._prev.token_type)
        return exp.Not(this=this) if is_negated else this

    def _read_test(self, this: exp.Expr, word: TokenType) -> exp.Expr:
        if word == TokenType.IN:
            return self._parse_in(this)
        other = self._parse_bitwise()
        if word == TokenType.BETWEEN:
            self._expect(TokenType.AND)
            return self.expression(exp.Between(this=this, low=other, high=self._read_predicate()))
        test = self.expression(_PREDICATES[word](this=this, expression=other))
        if word == TokenType.LIKE and self._match(TokenType.ESCAPE):
            return exp.Escape(this=test, expression=exp.Literal.string(self._read_text()))
        return test

    def _parse_type(
        self, parse_interval: bool = True, fallback_to_identifier: bool = False
    ) -> exp.Expr | None:
        if self._match(TokenType.BINARY):
            return self.expression(Conversion(this=self._parse_unary(), to="BINARY"))
        if self._match(TokenType.INTERVAL):
            return self._read_interval()
        if self._next.token_type == TokenType.STRING and self._match_texts(("DATE", "TIME", "TIMESTAMP")):
            kind = self._prev.text.upper()
            return TypedText(this=self._read_text(), kind=kind)
        return self._parse_column()

    def _read_interval(self) -> exp.Expr:
        amount = self._parse_bitwise()
        if isinstance(amount, exp.Tuple):
            return exp.Anonymous(this="INTERVAL", expressions=amount.expressions)
        if not self._match(TokenType.VAR):
            self.raise_error("An interval is written as INTERVAL 7 DAY")
        return self.expression(exp.Interval(this=amount, unit=self._prev.text.upper()))

    def _read_text(self) -> str:
        if not self._match(TokenType.STRING):
            self.raise_error("Expecting a string")
        return self._prev.text

    def _read_words(self, *until: str) -> str:
        """Up to one of these words, or the end of the list that they stand in."""
        words, depth = [], 0
        while self._curr and self._curr.token_type not in _TEXT_TOKENS:
            word = self._curr.text.upper()
            if not depth and word in (",", ")", *until):
                break
            depth += (word == "(") - (word == ")")
            words.append(word)
            self._advance()
        return " ".join(words).replace(" ( ", "(").replace(" , ", ",").replace(" )", ")")

    def _expect(self, token: TokenType) -> None:
        if not self._match(token):
            self.raise_error("Unexpected word")

    def _read_cast(self, separator: TokenType) -> exp.Expr:
        value = self._parse_disjunction()
        if separator == TokenType.COMMA and self._match(TokenType.USING):
            return self.expression(Conversion(this=value, to=f"CHAR CHARACTER SET {self._read_words()}"))
        self._expect(separator)
        return self.expression(Conversion(this=value, to=self._read_words()))

    def _read_extract(self) -> exp.Expr:
        unit = self._read_words("FROM")
        self._expect(TokenType.FROM)
        return self.expression(exp.Extract(this=unit, expression=self._parse_disjunction()))

    def _read_group_concat(self) -> exp.Expr:
        distinct, values = bool(self._match(TokenType.DISTINCT)), self._parse_csv(self._parse_disjunction)
        order = self._parse_order()
        separator = exp.Literal.string(self._read_text()) if self._match(TokenType.SEPARATOR) else None
        return self.expression(
            GroupConcat(expressions=values, distinct=distinct, order=order, separator=separator)
        )

    def _read_position(self) -> exp.Expr:
        part = self._parse_bitwise()
        self._expect(TokenType.IN)
        return exp.Anonymous(this="LOCATE", expressions=[part, self._parse_disjunction()])

    def _read_substring(self) -> exp.Expr:
        arguments = self._parse_csv(self._parse_disjunction)
        for word in (TokenType.FROM, TokenType.FOR):
            if self._match(word):
                arguments.append(self._parse_disjunction())
        return exp.Anonymous(this="SUBSTRING", expressions=arguments)

    def _read_trim(self) -> exp.Expr:
        side = self._prev.text.upper() if self._match_texts(("BOTH", "LEADING", "TRAILING")) else ""
        first = self._parse_disjunction()
        if not self._match(TokenType.FROM):
            return exp.Anonymous(this="TRIM", expressions=[first])
        return self.expression(
            exp.Trim(this=self._parse_disjunction(), expression=first, position=side or "BOTH")
        )

    def _read_json_value(self) -> exp.Expr:
        call = exp.Anonymous(this="JSON_VALUE", expressions=self._parse_csv(self._parse_disjunction))
        return Conversion(this=call, to=self._read_words()) if self._match_text_seq("RETURNING") else call

    def _read_json_table(self) -> exp.Expr:
        document = self._parse_disjunction()
        self._expect(TokenType.COMMA)
        return self.expression(
            JsonTable(this=document, path=self._read_text(), expressions=self._read_columns())
        )

    def _read_columns(self) -> list[exp.Expr]:
        if not self._match_text_seq("COLUMNS"):
            self.raise_error("Expecting COLUMNS")
        return self._parse_wrapped_csv(self._read_column)

    def _read_column(self) -> exp.Expr:
        if self._match_text_seq("NESTED"):
            self._match_text_seq("PATH")
            return JsonColumn(path=self._read_text(), expressions=self._read_columns())
        name, kind = self._parse_id_var(), self._read_words("PATH")
        return JsonColumn(this=name, kind=kind, path=self._match_text_seq("PATH") and self._read_text())


class Grammar(MySQL):
    class Tokenizer(MySQL.Tokenizer):
        KEYWORDS = {word: token for word, token in MySQL.Tokenizer.KEYWORDS.items() if word in _WORDS}

    Parser = _Parser

    def to_json_path(self, path: exp.Expr | None) -> exp.Expr | None:
        return path
