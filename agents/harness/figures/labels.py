"""What a result's rows are called, and where a text names them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

from agents.harness.figures import cues
from agents.harness.figures.cldr import WORD, vocabulary
from agents.harness.figures.columns import Column
from agents.harness.figures.dates import Written, dates_in

#: A longer cell is a passage, not a name.
LABEL_CHARS = 80
_TOKEN = re.compile(rf"{WORD.pattern}|\d+")
_DAY = re.compile(r"(\d{4})-(\d\d)(?:-(\d\d)(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|[+-][\d:]+)?)?)?")
#: A row with such a label stands for all the others, whatever the text calls it.
_EVERYTHING = {("total",), ("all",), ("overall",), ("grand", "total"), ("sum",)}
_SPANS = re.compile(r"\.? ?(?:[-–—~〜至到]|to|through|bis|à|a|al|tot|по|から) ?", re.I)


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    #: The rows, or the columns, that it names.
    names: frozenset[Any]


@dataclass(frozen=True)
class Token:
    start: int
    end: int
    stem: str


@lru_cache(4096)
def stem(word: str) -> str:
    """Without case, accents or a plural's ending."""
    word = word.casefold()
    if not word.isascii() and word[0] < "\u0370":
        word = "".join(
            each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each)
        )
    if len(word) > 4 and "а" <= word[0] <= "я":  # Russian and its neighbours inflect names too.
        return re.sub("(?:ами|ом|ов|ой|ах|[аеиыуюяь])$", "", word)
    return re.sub("(?<=..)ie$", "y", re.sub("(?<=..[^s])s$", "", word))


def tokens_in(text: str) -> list[Token]:
    return [Token(*word.span(), stem(word[0])) for word in _TOKEN.finditer(text)]


def stems_of(text: str) -> tuple[str, ...]:
    return tuple(map(stem, _TOKEN.findall(text)))


class Text:
    """An answer, read once for all results."""

    def __init__(self, plain: str, without_figures: str) -> None:
        self.plain, self._without_figures = plain, without_figures
        self.tokens = tokens_in(plain)

    @cached_property
    def dates(self) -> list[Written]:
        """Those that name one period, and not the edge of a longer one."""
        found = sorted(dates_in(self._without_figures), key=lambda each: each.start)
        edges = {
            at
            for at, each in enumerate(found)
            if cues.SINCE.search(self.plain[max(0, each.start - 12) : each.start])
        }
        for at in range(1, len(found)):
            if _SPANS.fullmatch(self.plain, found[at - 1].end, found[at].start):
                # A week is known by its first day.
                edges |= {at} if "day" in found[at].parts else {at - 1, at}
        return [each for at, each in enumerate(found) if at not in edges]


class Names:
    """A column of labels."""

    is_time = False

    def __init__(self, column: Column) -> None:
        self.column = column
        rows: dict[tuple[str, ...], set[int]] = defaultdict(set)
        by_cell: dict[str, list[int]] = defaultdict(list)
        for row, cell in enumerate(column.cells):
            if type(cell) in (str, int) and len(text := str(cell)) <= LABEL_CHARS:
                by_cell[text].append(row)
        for text, its_rows in by_cell.items():
            label = stems_of(text)
            if len("".join(label)) > (2 if text.isdecimal() else 1) and label not in _EVERYTHING:
                rows[label[1:] if label[0] == "the" and label[1:] else label].update(its_rows)
        self._rows = {label: frozenset(each) for label, each in rows.items()}
        #: The rows that have a label here. No name contradicts another row.
        self.labelled = frozenset(row for each in rows.values() for row in each)

    def mentions(self, text: Text) -> Iterator[Mention]:
        lengths: dict[str, set[int]] = defaultdict(set)
        for label in self._rows:
            lengths[label[0]].add(len(label))
        done, tokens = 0, text.tokens
        for at, token in enumerate(tokens):
            for length in sorted(lengths.get(token.stem, ()), reverse=True) if at >= done else ():
                if rows := self._rows.get(tuple(each.stem for each in tokens[at : at + length])):
                    done = min(at + length, len(tokens))
                    yield Mention(token.start, tokens[done - 1].end, rows)
                    break
            if (
                at >= done
                and text.plain[token.start].isupper()
                and (rows := self._short_names.get(token.stem))
            ):
                yield Mention(token.start, token.end, rows)

    def is_hinted_at(self, row: int, stems: set[str]) -> bool:
        """By a word of its label that no other has, as "C" is of "Line C"."""
        return any(
            self._labels_with[each] == 1 for each in stems.intersection(stems_of(str(self.column.cells[row])))
        )

    @cached_property
    def _labels_with(self) -> Counter[str]:
        return Counter(word for label in self._rows for word in set(label))

    @cached_property
    def _short_names(self) -> dict[str, frozenset[int]]:
        """A proper name's first word, if no other label has it: "Marek" for "Marek Novak"."""
        return {
            label[0]: rows
            for label, rows in self._rows.items()
            if label[1:] and len(label[0]) > 3 and self._labels_with[label[0]] == 1
            if all(word[0].isupper() for word in str(self.column.cells[min(rows)]).split()[:2])
        }


class Periods(Names):
    """A column of years, months or days."""

    is_time = True

    def __init__(self, column: Column, parts: Sequence[dict[str, int] | None]) -> None:
        self.column, self._parts, self._rows = column, parts, {}
        self.labelled = frozenset(row for row, each in enumerate(parts) if each)
        self._by_part: dict[tuple[str, int], set[int]] = defaultdict(set)
        for row in self.labelled:
            for part in (parts[row] or {}).items():
                self._by_part[part].add(row)
        self._kinds = {kind for kind, _ in self._by_part}

    def mentions(self, text: Text) -> Iterator[Mention]:
        for written in text.dates:
            # A week's row may start in the month before the one that the text gives it.
            if (parts := [each for each in written.parts.items() if each[0] in self._kinds]) and (
                "day" in written.parts or "day" not in self._kinds
            ):
                rows = set.intersection(*sorted((self._by_part.get(each, set()) for each in parts), key=len))
                if rows and rows != self.labelled:
                    yield Mention(written.start, written.end, frozenset(rows))
        for token in text.tokens if "weekday" in self._kinds else ():
            weekday = vocabulary().weekdays.get(text.plain[token.start : token.end].lower())
            if weekday is not None and (rows := self._by_part.get(("weekday", weekday), set())):
                yield Mention(token.start, token.end, frozenset(rows))

    def moment_of(self, row: int) -> tuple[int, ...]:
        """For putting rows in order. Empty if nothing tells: without a year, January may follow December."""
        return self._moments[row] if "year" in self._kinds or self._is_in_order else ()

    @cached_property
    def _moments(self) -> list[tuple[int, ...]]:
        kinds = ("year", "quarter", "month", "week", "day")
        return [tuple(parts.get(kind, 0) for kind in kinds) if parts else () for parts in self._parts]

    @cached_property
    def _is_in_order(self) -> bool:
        """With no gap that the turn of a year could hide in."""
        steps = (sum(later) - sum(earlier) for earlier, later in pairwise(self._moments))
        return all(step in (0, 1) for step in steps)


class Labels:
    """Of one result."""

    def __init__(self, columns: Sequence[Column]) -> None:
        several = [each for each in columns if len(each.cells) > 1]
        self.all = [found for each in several if (found := _periods_in(each) or _names_in(each))]


def _names_in(column: Column) -> Names | None:
    return None if column.is_measure else Names(column)


def _periods_in(column: Column) -> Periods | None:
    by_cell: dict[Any, dict[str, int] | None] = {None: None}
    for cell in column.cells:
        if isinstance(cell, list | dict):
            return None
        if cell not in by_cell:
            if not (parts := _parts_of(cell, column)):
                return None
            by_cell[cell] = parts
    found = [each for each in by_cell.values() if each]
    if all(each.get("day") == 1 for each in found):
        for each in found:
            del each["day"], each["weekday"]
            each["quarter"] = (each["month"] + 2) // 3
    return Periods(column, [by_cell[cell] for cell in column.cells]) if found else None


def _parts_of(cell: Any, column: Column) -> dict[str, int] | None:
    text = str(cell).removesuffix(".0").strip()
    if text.isdecimal() and column.words in (["year"], ["quarter"], ["month"], ["week"], ["hour"]):
        return {column.words[0]: int(text)}
    if len(text) > 32 or column.is_numeric:
        return None
    if iso := _DAY.fullmatch(text):
        try:
            day = date(int(iso[1]), int(iso[2]), int(iso[3] or 1))
        except ValueError:
            return None
        return {"year": day.year, "month": day.month, "day": day.day, "weekday": day.weekday()}
    if (weekday := vocabulary().weekdays.get(text.lower())) is not None:
        return {"weekday": weekday}
    written = list(dates_in(text))
    is_whole = len(text) - sum(each.end - each.start for each in written) < len(written)
    parts = {kind: number for each in written for kind, number in each.parts.items()}
    return parts if is_whole and "day" not in parts else None
