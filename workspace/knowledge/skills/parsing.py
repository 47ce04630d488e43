"""SKILL.md: YAML frontmatter, then Markdown."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from workspace.common.errors import Problem

MAX_CHARS = 20_000
DESCRIPTION_CHARS = 1024
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    #: In every conversation, without being chosen.
    always: bool = False
    #: Offered only where the tenant has all of these: kinds of store, or tools.
    needs: frozenset[str] = frozenset()


def parse_skill(text: str, default_name: str) -> Skill:
    if len(text) > MAX_CHARS:
        raise Problem(f"it has {len(text):,} characters, and the limit is {MAX_CHARS:,}")
    if not (
        parts := _FRONTMATTER.match(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    ):
        raise Problem("it must start with `name` and `description` between two lines of `---`")
    keys = _keys(parts[1])
    if re.search(r"""^description: +[^\s"'>|#][^#\n]* #\S""", parts[1], re.IGNORECASE | re.MULTILINE):
        raise Problem("YAML ends `description` at its ` #`. Put the text in quotes")
    name = _line(keys, "name") or default_name
    if not re.fullmatch(r"\w[\w .-]{0,63}", name):
        raise Problem("`name` has up to 64 letters, digits, spaces, `_`, `.` and `-`")
    if not 0 < len(description := _line(keys, "description")) <= DESCRIPTION_CHARS:
        raise Problem(f"`description` must say when to use it, in 1 to {DESCRIPTION_CHARS:,} characters")
    if (always := _line(keys, "always").lower()) not in _YES + _NO:
        raise Problem("`always` is true or false")
    needs = keys.get("needs", [])
    needs = needs.replace(",", " ").split() if isinstance(needs, str) else needs
    if not isinstance(needs, list) or not all(isinstance(need, str) for need in needs):
        raise Problem("`needs` is a list of names, such as [postgres]")
    if not (body := parts[2].strip()):
        raise Problem("it has no instructions after the frontmatter")
    return Skill(name.lower(), description, body, always in _YES, frozenset(need.lower() for need in needs))


def _keys(frontmatter: str) -> dict[str, Any]:
    try:
        keys = yaml.load(frontmatter, yaml.BaseLoader) or {}  # Every value stays text.
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 2 if error.problem_mark else 1
        raise Problem(
            f"line {line} is not valid YAML: {error.problem}. Quote a value that holds `: `"
        ) from None
    except (yaml.YAMLError, RecursionError):
        raise Problem("its frontmatter is not valid YAML") from None
    if not isinstance(keys, dict):
        raise Problem("its frontmatter must be keys with values, such as `name: refunds`")
    return {key.lower(): value for key, value in keys.items()}


def _line(keys: dict[str, Any], key: str) -> str:
    if not isinstance(value := keys.get(key, ""), str):
        raise Problem(f"`{key}` must be text")
    return " ".join(value.split())
