"""Grids of cells, saved as people's programs save them. A formula with its value is a pair."""

import csv
import io
from datetime import date, timedelta

import openpyxl
import xlsxwriter


def as_xlsx(grid, *, merged=(), hidden=(), before=None):
    """`before` is another sheet's grid. A formula that is only text gets no saved value."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        formats = {
            date: book.add_format({"num_format": "d mmm yy"}),
            timedelta: book.add_format({"num_format": "[h]:mm"}),
        }
        for name, rows in {"Old": before, "New": grid}.items():
            if rows is None:
                continue
            (sheet := book.add_worksheet(name)).activate()
            for cells in merged if rows is grid else ():
                sheet.merge_range(cells, None, book.add_format())
            for number in hidden:
                sheet.set_row(number - 1, options={"hidden": True})
            for row, cells in enumerate(rows):
                for at, cell in enumerate(cells):
                    if isinstance(cell, str) and cell.startswith("="):
                        sheet.write_formula(row, at, cell, None, "")
                    elif isinstance(cell, tuple):
                        sheet.write_formula(row, at, cell[0], None, cell[1])
                    elif cell is not None:
                        sheet.write(row, at, cell, formats.get(type(cell)))
    return file.getvalue()


def by_openpyxl(grid):
    sheet = (book := openpyxl.Workbook()).active
    for row in part_of(grid, 0):
        sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_zeros(grid):
    """XlsxWriter saves a zero for each formula, unless it is given the value."""
    return [[(cell[0], 0) if isinstance(cell, tuple) else cell for cell in row] for row in grid]


def as_csv(grid, separator=",", encoding="utf-8", ending="\n", day="%Y-%m-%d"):
    def text(cell):
        if isinstance(cell, timedelta):
            return f"{cell // timedelta(hours=1)}:{cell.seconds // 60 % 60:02}"
        if isinstance(cell, float) and separator == ";":
            return str(cell).replace(".", ",")
        return cell.strftime(day) if isinstance(cell, date) else cell

    writer = csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=ending)
    writer.writerows(map(text, row) for row in part_of(grid, 1))
    return file.getvalue().encode(encoding)


def part_of(grid, which):
    """With only the formulas (0) or their values (1)."""
    return [[cell[which] if isinstance(cell, tuple) else cell for cell in row] for row in grid]


def savings(grid, **layout):
    """Each ordinary way, as its name, its file's ending and its bytes."""
    yield "workbook", "xlsx", as_xlsx(grid, **layout)
    yield "no saved values", "xlsx", as_xlsx(part_of(grid, 0), **layout)
    yield "saved zeros", "xlsx", as_xlsx(with_zeros(grid), **layout)
    yield "openpyxl", "xlsx", by_openpyxl(grid)
    blank = [None] * len(grid[0])
    layouts = {
        "plain": grid,
        "title": [["Bericht für März, vorläufig", *blank[1:]], blank, *grid],
        "close title": [["Report"], *grid],
        "dated title": [["Report", "2026-03-01"], [], *grid],
        "empty rows": [blank, *grid[:2], blank, *grid[2:-1], [], grid[-1], blank, blank],
        "footer": [*grid, blank, ["Source: our own books", *blank[1:]], ["Printed:", "2026-03-01"]],
        "margin": [[None, *row] for row in grid],
        "capitals": [[cell.upper() if isinstance(cell, str) else cell for cell in row] for row in grid],
    }
    for name, rows in layouts.items():
        yield name, "csv", as_csv(rows)
        yield f"{name}, BOM", "csv", as_csv(rows, ";", "utf-8-sig", "\r\n", "%d.%m.%Y")
        yield f"{name}, Unicode text", "tsv", as_csv(rows, "\t", "utf-16", "\r\n", "%d-%b-%y")
    yield "old Mac", "csv", as_csv(grid, "|", ending="\r", day="%B %d, %Y")
    yield "values only", "xlsx", as_xlsx(part_of(layouts["title"], 1))
