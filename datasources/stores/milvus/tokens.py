"""The words of a filter, and literals written so that Milvus reads them back unchanged."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from datasources.stores.errors import Refused
from datasources.stores.objects import quoted

Constant = str | int | float | bool
INT64 = range(-(2**63), 2**63)

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')
      | (?P<number>0[xX][0-9a-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)
      | (?P<name>\$meta\b|[A-Za-z_]\w*)
      | (?P<symbol>\*\*|&&|\|\||[=!<>]=|<>|[-+*/%<>=!()\[\],])
      | (?P<space>\s+)
      | (?P<other>.)""",
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_SYNONYMS = {"&&": "and", "||": "or", "!": "not", "=": "==", "<>": "!="}
_UNESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", '"': '"', "'": "'"}
# Milvus Lite knows no other escapes, and every other character can stand for itself.
_ESCAPED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


@dataclass(frozen=True)
class Token:
    kind: str
    text: str

    @property
    def word(self) -> str:
        """One spelling for each keyword and symbol."""
        return _SYNONYMS.get(self.text, self.text.lower())


def tokenize(filter: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(filter):
        if match.lastgroup == "other":
            rest = quoted(filter[match.start() :])
            raise Refused(f'The filter can\'t be read from {rest}. Write it like: name == "Ann" and age > 30')
        if match.lastgroup != "space":
            yield Token(str(match.lastgroup), match.group())


def string_of(token: Token) -> str:
    def unescape(match: re.Match[str]) -> str:
        return chr(int(match[1], 16)) if match[1] else _UNESCAPED.get(match[2], match[0])

    text = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", unescape, token.text[1:-1], flags=re.DOTALL)
    try:
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        raise Refused("The filter holds half of a surrogate pair. Remove it.") from None


def number_of(token: Token) -> int | float:
    if len(token.text) > 100:
        raise Refused(f"The number {quoted(token.text)} is too long.")
    if token.word.startswith("0x"):
        return int(token.text, 16)
    return int(token.text) if token.text.isdigit() else float(token.text)


def literal(value: Constant) -> str:
    if isinstance(value, str):
        return f'"{value.translate(_ESCAPED)}"'
    if not (value in INT64 if isinstance(value, int) else math.isfinite(value)):
        raise Refused("A number in the filter is out of range. Use one that fits in 64 bits.")
    return repr(value).lower()


def literals(values: Iterable[Constant]) -> str:
    return f"[{', '.join(map(literal, values))}]"
