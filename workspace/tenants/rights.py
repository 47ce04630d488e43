"""Who may be shown what somebody's run has made.

Whatever may hold rows from a source is stored with a stamp of its author's rights at the time. A member
*covers* a stamp if they have no group, or the group and attributes that the author had.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Q

from workspace.common.errors import Problem
from workspace.common.text import storable

#: The stamp of what a person wrote or uploaded. Every member covers it.
FOR_EVERYONE = ""
#: The stamp of a member without a group, under a tenant's first policies.
WHOLE_TENANT = "0/"

MAX_ATTRIBUTES = 50
MAX_VALUES = 1000
MAX_VALUE_CHARS = 255
ATTRIBUTE_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,63}"

Value = str | int | bool
#: What a group's rules are filled in with, such as `{"regions": [1, 2]}`.
Attributes = Mapping[str, Value | list[Value]]


@dataclass(frozen=True)
class Rights:
    """One member's, at one moment."""

    #: Goes up whenever the tenant as a whole may see less than before.
    policy_era: int
    #: Names their group's rules and their attributes. Empty without a group.
    own: str
    #: Their earlier values of `own`, for as long as their attributes have only gained values.
    outgrown: tuple[str, ...] = ()

    @property
    def stamp(self) -> str:
        return f"{self.policy_era}/{self.own}"

    def covers(self, stamp: str) -> bool:
        """By group and attributes alone. This decides about files, and about what the member was once shown."""
        return not self.own or stamp == FOR_EVERYONE or stamp.partition("/")[2] in (self.own, *self.outgrown)

    def covers_now(self, stamp: str) -> bool:
        """Also, no policy has narrowed since. This decides what goes to a model, and to anybody but the author."""
        return stamp == FOR_EVERYONE or (self.covers(stamp) and stamp.startswith(f"{self.policy_era}/"))

    def covering(self, field: str = "rights") -> Q:
        """`covers`, as a filter."""
        if not self.own:
            return Q()
        endings = (Q(**{f"{field}__endswith": f"/{own}"}) for own in (self.own, *self.outgrown))
        return Q(*endings, **{field: FOR_EVERYONE}, _connector=Q.OR)

    def covering_now(self, field: str = "rights") -> Q:
        """`covers_now`, as a filter."""
        is_current = Q(**{f"{field}__startswith": f"{self.policy_era}/"})
        return Q(**{field: FOR_EVERYONE}) | (is_current & self.covering(field))


def stamp_field(default: str = WHOLE_TENANT) -> "models.CharField[str, str]":
    """The default is for rows from before there were groups. It hides a row from every group."""
    return models.CharField(max_length=64, default=default, blank=True, editable=False)


def checked_attributes(given: Any) -> dict[str, Value | list[Value]]:
    """In one spelling, so that the order of keys and values makes no difference. A null is left out."""
    if not isinstance(given, dict) or len(given) > MAX_ATTRIBUTES:
        raise Problem(f"`attributes` is an object with up to {MAX_ATTRIBUTES} keys.")
    checked: dict[str, Value | list[Value]] = {}
    for name, value in sorted(given.items()):
        if not re.fullmatch(ATTRIBUTE_NAME, name):
            raise Problem(
                "An attribute's name has up to 64 letters, digits and `_`, and starts with no digit."
            )
        if value is None:
            continue
        values = values_of(value)
        if len(values) > MAX_VALUES or not all(map(_is_a_value, values)):
            raise Problem(
                f"The attribute `{name}` must be a whole number, true, false or text of up to {MAX_VALUE_CHARS} "
                f"characters, or a list of up to {MAX_VALUES:,} of those."
            )
        by_spelling = {repr(each): each for each in values}
        checked[name] = (
            [by_spelling[key] for key in sorted(by_spelling)] if isinstance(value, list) else value
        )
    return checked


def values_of(attribute: Any) -> list[Any]:
    return attribute if isinstance(attribute, list) else [attribute]


def includes(wider: Attributes, narrower: Attributes) -> bool:
    """Whether the first has every value of the second, and so shows all its rows under any group."""
    return all(
        name in wider and set(map(repr, values_of(value))) <= set(map(repr, values_of(wider[name])))
        for name, value in narrower.items()
    )


def _is_a_value(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_VALUE_CHARS and value == storable(value)
    return isinstance(value, int) and abs(value) < 2**63
