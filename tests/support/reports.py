"""Seeded reports with subtotals, totals and averages, and plain lists that have none."""

import csv
import io
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

import xlsxwriter
from babel.numbers import format_decimal

#: Subtotal, total and average. The reader knows none of them.
WORDS = {
    "en": ("Subtotal", "Grand total", "Average"),
    "de": ("Zwischensumme", "Gesamtergebnis", "Mittelwert"),
    "fr": ("Sous-total", "Total général", "Moyenne"),
    "pt": ("Parcial", "Soma", "Média"),
    "fi": ("Välisumma", "Yhteensä", "Keskiarvo"),
    "ru": ("Итог", "Всего", "Среднее"),
    "tr": ("Ara toplam", "Genel toplam", "Ortalama"),
    "ja": ("小計", "合計", "平均"),
    "zh": ("小计", "总计", "平均值"),
    "he": ("ביניים", "סך הכול", "ממוצע"),
}


@dataclass(eq=False)
class Line:
    labels: list
    values: list
    #: For a summary: SUM or AVERAGE, and the details.
    function: str = ""
    of: list = field(default_factory=list)


class Report:
    def __init__(self, random):
        self.random, self.language = random, random.choice(list(WORDS))
        self.cents, self.measures = random.choice([1, 100]), random.randint(1, 3)
        self.style = random.choice(["worded", "named", "unlabelled"])
        self.two_labels, self.details = random.random() < 0.5, []
        above, averaged = random.random() < 0.3, random.random() < 0.25
        subtotal, total, average = WORDS[self.language]

        def part(depth, name):
            if not depth:
                return [self._detail(name) for _ in range(random.randint(1 if self.details else 3, 6))]
            lines = []
            for n in range(random.randint(2, 4)):
                inner = part(depth - 1, group := f"{name}{'NSEW'[n]}")
                own = [self._summary("SUM", subtotal, group, inner)]
                if averaged and depth == 1:
                    own.append(self._summary("AVERAGE", average, group, inner))
                lines += own + inner if above else inner + own
            return lines

        self.lines = body = part(random.choice([0, 1, 1, 2]), "Z")
        overall = [self._summary("SUM", total, "", body)] * (random.random() < 0.8)
        overall += [self._summary("AVERAGE", average, "", body)] * (bool(overall) and random.random() < 0.4)
        random.shuffle(overall)
        for line in overall:
            self.lines = [line, *self.lines] if random.random() < 0.25 else [*self.lines, line]
        self.header = ["Group", "Name"][-1 - self.two_labels :] + ["Amount", "Cost", "Units"][: self.measures]

    def _detail(self, group):
        amounts = [self.random.randint(-200, 9000 * self.cents) for _ in range(self.measures)]
        labels = [group, f"Item{len(self.details)}"][-1 - self.two_labels :]
        self.details.append(Line(labels, [Decimal(each) / self.cents for each in amounts]))
        return self.details[-1]

    def _summary(self, function, word, group, lines):
        details = [line for line in lines if not line.function]
        values = [sum(column) for column in zip(*(line.values for line in details), strict=True)]
        if function == "AVERAGE":
            values = [(each / len(details)).quantize(Decimal("0.01"), ROUND_HALF_UP) for each in values]
        label = {"worded": f"{group} {word}".strip(), "named": group or word, "unlabelled": ""}[self.style]
        return Line([label, ""][: 1 + self.two_labels], values, function, details)

    def csv(self):
        writer = csv.writer(file := io.StringIO(), delimiter=self.random.choice(",;\t"))
        writer.writerow(self.header)
        for line in self.lines:
            writer.writerow(line.labels + [format_decimal(n, "#,##0.00", self.language) for n in line.values])
        return file.getvalue().encode(self.random.choice(["utf-8", "utf-8-sig", "utf-16"]))

    def xlsx(self):
        with_formulas = self.random.random() < 0.6
        with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
            (sheet := book.add_worksheet()).write_row(0, 0, self.header)
            for row, line in enumerate(self.lines, 1):
                sheet.write_row(row, 0, line.labels + line.values)
                rows = [self.lines.index(each) + 2 for each in line.of if with_formulas]
                for at, value in enumerate(line.values if rows else [], len(line.labels)):
                    cells = f"{'ABCDE'[at]}{rows[0]}:{'ABCDE'[at]}{rows[-1]}"
                    formula = f"=SUBTOTAL({9 if line.function == 'SUM' else 1},{cells})"
                    sheet.write_formula(row, at, formula, None, float(value))
        return file.getvalue()


def plain_list(random):
    """Orders, in which small quantities and round prices often add up by chance."""
    columns = {
        "qty": lambda: random.choice([1, 1, 1, 2, 2, 3, 4]),
        "price": lambda: random.choice([50, 100, 150, 200, 250]),
        "amount": lambda: random.randint(100, 90_000) / 100,
    }
    names = random.sample(list(columns), random.randint(1, 3))
    lines = [",".join(["customer", "status", *names])]
    for n in range(count := random.choice([8, 12, 20, 60])):
        cells = [f"C{n}", random.choice(["open", "paid", "paid", ""]), *(columns[name]() for name in names)]
        lines.append(",".join(map(str, cells)))
    return "\n".join(lines).encode(), count
