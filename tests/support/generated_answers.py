"""Seeded answers in ten languages: each is right, and has a twin with one kind of mistake."""

import random
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

from babel import dates, numbers

from agents.harness.results import Result

#: By language: ways to give two rows' values, and to say that something rose or fell between two values.
WORDINGS = {
    "en": (
        [
            "{A} had {a} and {B} had {b}",
            "{A}: {a}, {B}: {b}",
            "We got {a} from {A}, against {b} from {B}",
            "{A} and {B} came to {a} and {b} respectively",
            "{A} stands at {a}, while {B} reached {b}",
            "Look at {A} ({a}) and {B} ({b})",
        ],
        ["It rose from {a} to {b}", "That is an increase from {a} to {b}", "It came to {b}, up from {a}"],
        ["It fell from {a} to {b}", "It dropped to {b} from {a}", "It came to {b}, down from {a}"],
    ),
    "de": (
        [
            "{A} kam auf {a}, {B} auf {b}",
            "Auf {A} entfallen {a} und auf {B} {b}",
            "{a} bei {A} und {b} bei {B}",
        ],
        ["Der Wert stieg von {a} auf {b}", "Er ist von {a} auf {b} gestiegen"],
        ["Der Wert sank von {a} auf {b}", "Er ist von {a} auf {b} gesunken"],
    ),
    "fr": (
        ["{A} atteint {a}, contre {b} pour {B}", "{A} et {B} totalisent respectivement {a} et {b}"],
        ["Le total a augmenté de {a} à {b}"],
        ["Le total a baissé de {a} à {b}"],
    ),
    "es": (
        ["{A} llegó a {a} y {B} a {b}", "Hubo {a} en {A}, frente a {b} en {B}"],
        ["Subió de {a} a {b}"],
        ["Bajó de {a} a {b}"],
    ),
    "pt": (["{A} teve {a} e {B} teve {b}"], ["Subiu de {a} para {b}"], ["Caiu de {a} para {b}"]),
    "nl": (
        ["{A} haalde {a}, {B} haalde {b}"],
        ["Het steeg van {a} naar {b}"],
        ["Het daalde van {a} naar {b}"],
    ),
    "pl": (["{A} ma {a}, a {B} ma {b}"], ["Wynik wzrósł z {a} do {b}"], ["Wynik spadł z {a} do {b}"]),
    "ru": (
        ["{A} — {a}, {B} — {b}", "У {A} было {a}, а у {B} было {b}"],
        ["Итог вырос с {a} до {b}"],
        ["Итог снизился с {a} до {b}"],
    ),
    "zh": (["{A}为{a}，{B}为{b}", "{A}和{B}分别为{a}和{b}"], ["总数从{a}增长到{b}"], ["总数从{a}下降到{b}"]),
    "ja": (
        ["{A}は{a}、{B}は{b}でした"],
        ["合計は{a}から{b}に増加しました"],
        ["合計は{a}から{b}に減少しました"],
    ),
}
_LABELS = (
    ("region", ["North", "South", "North West", "East", "Central"]),
    ("customer", ["Adler Bau", "Bäckerei Müller", "Studio 54", "O'Neill & Sons", "Kaiserhof"]),
    ("plan", ["starter", "team", "business", "enterprise", "legacy_pro"]),
    ("month", [f"2026-{month:02}-01" for month in (1, 2, 3, 10, 11)]),
)
_MEASURES = ("orders", "revenue", "refunds", "visits", "tickets", "shipping_cost")


@dataclass(frozen=True)
class Pair:
    result: Result
    right: str
    spoilt: str
    #: The language, the form of the answer, and the mistake.
    kind: tuple[str, str, str]


def pair(seed):
    return _Writer(random.Random(seed)).pair()


class _Writer:
    def __init__(self, chance):
        self.chance, self.language = chance, chance.choice(list(WORDINGS))
        self.mistake = chance.choice(["rows", "rows", "columns", "direction", "scale"])
        self.key, labels = _LABELS[-1] if self.mistake == "direction" else chance.choice(_LABELS)
        self.measures, count = chance.sample(_MEASURES, chance.randint(2, 3)), chance.randint(3, 5)
        self.is_large = self.mistake == "scale" or chance.random() < 0.2
        values = iter(chance.sample(range(11, 990), count * 3))
        self.rows = [
            [label, *(self.cell(next(values), name) for name in self.measures)] for label in labels[:count]
        ]

    def cell(self, base, name):
        if self.is_large:
            return base * 100_000 + self.chance.randrange(40_000)
        return (
            f"{base * 37}.{self.chance.randrange(100):02}"
            if name in ("revenue", "shipping_cost")
            else base * 7
        )

    def pair(self):
        form = "prose" if self.mistake == "direction" else self.chance.choice(["prose", "list", "table"])
        state = self.chance.getstate()
        right = getattr(self, form)(spoil=False)
        self.chance.setstate(state)
        spoilt = getattr(self, form)(spoil=True)
        result = Result(id="r1", source="app", query="", columns=[self.key, *self.measures], rows=self.rows)
        return Pair(result, right, spoilt, (self.language, form, self.mistake))

    def figure(self, row, column, spoil, hit):
        """`hit` is the two rows that the mistake touches."""
        factor = 1
        if spoil and self.mistake == "rows" and row in hit:
            row = sum(hit) - row
        elif spoil and self.mistake == "columns" and column < 3:
            column = 3 - column
        elif spoil and self.mistake == "scale" and (row, column) == (hit[0], 1):
            factor = 1000
        value = Decimal(self.rows[row][column]) * factor
        if self.is_large:
            style = ("short", "long")[len(self.rows) % 2]
            return numbers.format_compact_decimal(
                value, format_type=style, locale=self.language, fraction_digits=1
            )
        if isinstance(self.rows[row][column], str):
            return numbers.format_currency(value, "EUR", locale=self.language)
        return numbers.format_decimal(value, locale=self.language)

    def label(self, row):
        label = self.rows[row][0]
        if self.key == "month":
            return dates.format_skeleton("yMMMM", date.fromisoformat(label), locale=self.language)
        return label.replace("_", " ").title() if label.islower() else label

    def title(self, column):
        return self.measures[column - 1].replace("_", " ").capitalize()

    def prose(self, spoil):
        hit, (both, rose, fell) = (
            sorted(self.chance.sample(range(len(self.rows)), 2)),
            WORDINGS[self.language],
        )
        if self.mistake == "columns":
            sides = {"A": self.title(1), "B": self.title(2), "a": self.figure(hit[0], 1, spoil, hit)}
            return f"{self.chance.choice(both).format(**sides, b=self.figure(hit[0], 2, spoil, hit))} [r1]."
        a, b = (self.figure(row, 1, spoil, hit) for row in hit)
        if self.mistake != "direction":
            return f"{self.chance.choice(both).format(A=self.label(hit[0]), B=self.label(hit[1]), a=a, b=b)} [r1]."
        has_risen = Decimal(self.rows[hit[1]][1]) > Decimal(self.rows[hit[0]][1])
        wrong_word, wrong_order = self.chance.choice([(True, False), (False, True), (True, True)])
        wording = self.chance.choice(rose if has_risen != (spoil and wrong_word) else fell)
        return f"{wording.format(a=b, b=a) if spoil and wrong_order else wording.format(a=a, b=b)} [r1]."

    def list(self, spoil):
        hit, item = (
            self.chance.sample(range(len(self.rows)), 2),
            self.chance.choice(["- **{}**: {}", "- {} – {}", "1. {} ({})"]),
        )
        items = [
            item.format(
                self.label(row),
                "; ".join(f"{self.title(at)} {self.figure(row, at, spoil, hit)}" for at in (1, 2)),
            )
            for row in range(len(self.rows))
        ]
        return "\n".join(["[r1]:", "", *items])

    def table(self, spoil):
        hit, columns = self.chance.sample(range(len(self.rows)), 2), range(1, len(self.measures) + 1)
        grid = [[self.key.title(), *map(self.title, columns)]]
        grid += [
            [self.label(row), *(self.figure(row, at, spoil, hit) for at in columns)]
            for row in range(len(self.rows))
        ]
        grid = list(zip(*grid, strict=True)) if self.chance.random() < 0.25 else grid
        lines = [f"| {' | '.join(line)} |" for line in grid]
        return "\n".join(["[r1]:", "", lines[0], "|---" * len(grid[0]) + "|", *lines[1:]])
