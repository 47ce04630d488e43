"""One tenant uploads twelve tables of 50,000 rows at once, while another lists, uploads and asks."""

import io
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import openpyxl
import psutil

from tests.support.scripts import brain, query, report_cells
from tests.support.throwaway import leads_company, throwaway_stack

UPLOADS, ROWS = 12, 50_000
HEADER = ["id", "name", "town", "day", "amount", "units", "code", "note", "share", "paid"]


def row(n: int) -> list[Any]:
    day = f"2026-{1 + n % 12:02}-{1 + n % 28:02}"
    return [
        n,
        f"Name {n}",
        f"Town {n % 40}",
        day,
        n * 7 % 9973 / 4,
        n % 17,
        f"C{n % 900}",
        "a note",
        n % 99,
        "yes",
    ]


def csv_of(rows: int) -> bytes:
    return "\n".join(",".join(map(str, cells)) for cells in [HEADER, *map(row, range(rows))]).encode()


def workbook_of(rows: int) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in [HEADER, *map(row, range(rows))]:
        sheet.append(cells)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def upload(client: Any, name: str, content: bytes) -> int:
    path = f"conversations/{client.conversation()}/uploads"
    return client.http.post(path, params={"name": name}, content=content, timeout=300).status_code


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> int:
    table, oversized = csv_of(ROWS), workbook_of(60_000)
    with throwaway_stack() as (stack, urls), ThreadPoolExecutor(UPLOADS) as threads:
        leads_company(stack, urls["postgres"], 2)
        busy, other = stack.client("t0"), stack.client("t1")
        stack.script = brain(query("SELECT count(*) FROM leads"), report_cells)
        errands = {
            "list": lambda: other.http.get("conversations").raise_for_status(),
            "ask": lambda: other.ask("How many leads?"),
            "upload": lambda: upload(other, "small.csv", csv_of(20)),
        }
        errands["ask"]()
        web = psutil.Process(stack.processes["web"].pid)
        before = most = most_with_readers = web.memory_info().rss
        waits = dict.fromkeys(errands, 0.0)
        started = time.perf_counter()
        uploads = [threads.submit(upload, busy, f"{n}.csv", table) for n in range(UPLOADS)]
        while not all(each.done() for each in uploads):
            for name, errand in errands.items():
                waits[name] = max(waits[name], seconds(errand))
            most = max(most, own := web.memory_info().rss)
            readers = sum(child.memory_info().rss for child in web.children())
            most_with_readers = max(most_with_readers, own + readers)
            time.sleep(0.2)
        statuses = [each.result() for each in uploads]
        print(f"{statuses.count(201)} of {UPLOADS} accepted in {time.perf_counter() - started:.0f} s")
        print(
            f"Web: {before >> 20} MB, then at most {most >> 20}; with its readers, {most_with_readers >> 20}"
        )
        print(
            "The other tenant's longest waits:", ", ".join(f"{name} {s:.2f} s" for name, s in waits.items())
        )
        refusal = seconds(lambda: statuses.append(upload(busy, "big.xlsx", oversized)))
        print(f"A workbook of 60,000 rows: {statuses[-1]} after {refusal:.1f} s")
    return not (statuses == [201] * UPLOADS + [413] and max(waits.values()) < 2 and refusal < 5)


if __name__ == "__main__":
    sys.exit(main())
