"""Parses a filter and writes it anew. No character of the original reaches Milvus unparsed."""

from collections.abc import Callable
from typing import TypeVar

from datasources.stores.errors import Refused
from datasources.stores.milvus.conditions import (
    ALWAYS,
    MIRRORED,
    Condition,
    Term,
    Value,
    among,
    calculate,
    compare,
    condition,
    joined,
    negated,
)
from datasources.stores.milvus.schema import DYNAMIC, TEXTS, UNTYPED, Schema
from datasources.stores.milvus.tokens import (
    Constant,
    Token,
    literal,
    literals,
    number_of,
    string_of,
    tokenize,
)
from datasources.stores.objects import quoted

MAX_DEPTH = 32
MAX_CONDITIONS = 500
CONTAINS = [f"{kind}_contains{how}" for kind in ("array", "json") for how in ("", "_all", "_any")]
TEXT_MATCHES = ["text_match", "phrase_match"]
_END = Token("end", "")

T = TypeVar("T")


def rewrite(filter: str, schema: Schema) -> Condition:
    """One parenthesised condition over visible fields."""
    return _Parser(filter, schema).parse() if filter.strip() else ALWAYS


class _Parser:
    def __init__(self, filter: str, schema: Schema) -> None:
        self._schema = schema
        self._ahead = [_END, *reversed(list(tokenize(filter)))]
        self._depth = self._conditions = 0

    def parse(self) -> Condition:
        term = self._either()
        if self._ahead[-1] is not _END:
            raise self._unexpected("`and`, `or` or the end")
        return condition(term)

    def _either(self) -> Term:
        return self._series("or", lambda: self._series("and", self._negation))

    def _series(self, word: str, part: Callable[[], Term]) -> Term:
        terms = [part()]
        while self._take(word):
            terms.append(part())
        return joined(word, terms) if terms[1:] else terms[0]

    def _negation(self) -> Term:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise Refused(f"The filter has more than {MAX_CONDITIONS} parts. Use `in [...]` for many values.")
        return negated(self._nested(self._negation)) if self._take("not") else self._comparison()

    def _comparison(self) -> Term:
        left = self._sum()
        if symbol := self._take(*MIRRORED):
            middle = self._sum()
            first = compare(left, symbol, middle)
            if symbol[0] in "<>" and (second := self._take(symbol[0], symbol[0] + "=")):
                return joined("and", [first, compare(middle, second, self._sum())])
            return first
        if self._take("is"):
            test = "is not null" if self._take("not") else "is null"
            self._expect("null")
            return Condition(f"({_field(left, 'is null').text} {test})")
        if self._take("not"):
            return negated(self._membership(left))
        return self._membership(left) if self._ahead[-1].word in ("in", "like") else left

    def _membership(self, left: Term) -> Condition:
        if self._take("like"):
            return Condition(f"({_field(left, 'like', *TEXTS, UNTYPED).text} like {literal(self._string())})")
        self._expect("in")
        return among(left if isinstance(left, Value) else _field(left, "in"), self._list())

    def _sum(self) -> Term:
        term = self._product()
        while symbol := self._take("+", "-"):
            term = calculate(term, symbol, self._product())
        return term

    def _product(self) -> Term:
        term = self._signed()
        while symbol := self._take("*", "/", "%"):
            term = calculate(term, symbol, self._signed())
        return term

    def _signed(self) -> Term:
        if sign := self._take("-", "+"):
            return calculate(self._nested(self._signed), "*", -1 if sign == "-" else 1)
        term = self._atom()
        return calculate(term, "**", self._nested(self._signed)) if self._take("**") else term

    def _atom(self) -> Term:
        token = self._ahead[-1]
        if token.kind == "string":
            return self._string()
        if token.kind == "number":
            return number_of(self._ahead.pop())
        if self._take("("):
            term = self._nested(self._either)
            self._expect(")")
            return term
        if self._take("true", "false"):
            return token.word == "true"
        if self._take("exists"):
            return Condition(f"(exists {_field(self._nested(self._atom), 'exists', UNTYPED).text})")
        if token.word == "null":
            raise Refused("Test for null with `field is null` or `field is not null`.")
        if token.kind != "name" or token.word in ("and", "or", "not", "in", "like", "is"):
            raise self._unexpected("a field or a value")
        self._ahead.pop()
        if token.word == "iso" and self._ahead[-1].kind == "string":
            return Value(f"ISO {literal(self._string())}", "timestamptz")
        if self._take("("):
            term = self._nested(lambda: self._call(token.word))
            self._expect(")")
            return term
        return self._path(token.text)

    def _path(self, name: str) -> Value:
        if name == DYNAMIC and self._schema.is_dynamic:
            self._expect("[")
            name = self._string()
            self._expect("]")
        field = self._schema.field(name)
        if field.is_vector:
            raise Refused(
                f"`{name}` is a vector, and can't be filtered on. Search it with `text` or `vector`."
            )
        value = Value(name, field.type, is_nullable=field.is_nullable)
        keys = []
        while self._take("["):
            keys.append(key := self._constant())
            self._expect("]")
            if value.type not in ("array", UNTYPED) or not (isinstance(key, str) or type(key) is int):
                raise Refused('Only JSON fields and arrays have parts, as in `details["size"]` or `tags[0]`.')
            value = Value(f"{value.base}[{literal(key)}]", UNTYPED)
        self._schema.check_part(name, keys)
        return value

    def _call(self, name: str) -> Term:
        if name not in (known := [*CONTAINS, "array_length", *TEXT_MATCHES]):
            raise Refused(f"The function {quoted(name)} is not allowed. These are: {', '.join(known)}.")
        # A policy's conditions are first read with no schema, when any field may prove to be text.
        texts = TEXTS if self._schema.fields else {UNTYPED}
        subject = _field(self._atom(), name, *(texts if name in TEXT_MATCHES else ("array", UNTYPED))).text
        if name == "array_length":
            return Value(f"array_length({subject})", "int32")
        self._expect(",")
        if name in TEXT_MATCHES:
            argument = literal(self._string())
            if name == "phrase_match" and self._take(","):
                argument += f", {literal(self._constant())}"
        else:
            argument = literals(self._list()) if self._ahead[-1].word == "[" else literal(self._constant())
        return Condition(f"({name}({subject}, {argument}))")

    def _list(self) -> list[Constant]:
        if not (opening := self._take("[", "(")):
            raise self._unexpected("a list such as [1, 2]")
        closing = "]" if opening == "[" else ")"
        values = []
        while not self._take(closing):
            values.append(self._constant())
            if self._ahead[-1].word != closing:
                self._expect(",")
        return values

    def _constant(self) -> Constant:
        term = self._nested(self._sum)
        if isinstance(term, Condition | Value):
            raise Refused(
                "Lists, indexes and functions' second arguments take constants. Put text in quotes."
            )
        return term

    def _string(self) -> str:
        if self._ahead[-1].kind != "string":
            raise self._unexpected("text in quotes")
        return string_of(self._ahead.pop())

    def _nested(self, parse: Callable[[], T]) -> T:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise Refused(f"The filter is nested more than {MAX_DEPTH} levels deep. Flatten it.")
        result = parse()
        self._depth -= 1
        return result

    def _take(self, *words: str) -> str | None:
        return self._ahead.pop().word if self._ahead[-1].word in words else None

    def _expect(self, word: str) -> None:
        if not self._take(word):
            raise self._unexpected(f"`{word}`")

    def _unexpected(self, wanted: str) -> Refused:
        found = "ends" if self._ahead[-1] is _END else f"has {quoted(self._ahead[-1].text)}"
        return Refused(f"The filter {found} where it needs {wanted}.")


def _field(term: Term, operation: str, *types: str) -> Value:
    if not isinstance(term, Value) or term.steps:
        raise Refused(f"`{operation}` applies to a field.")
    if types and term.type not in types:
        raise Refused(f"`{operation}` does not apply to {quoted(term.text)}, whose type is {term.type}.")
    return term
