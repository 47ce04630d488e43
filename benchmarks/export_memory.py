"""How much a million-row export grows a real worker, and its download the web process.

python -m benchmarks.export_memory [ROWS]
"""

import sys
import tempfile
import threading
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import httpx
import psutil

from tests.support.databases import new_database
from tests.support.scripts import brain, call, finalize, query
from tests.support.throwaway import throwaway_stack
from tests.support.toy_postgres import execute

LIMIT_MB = 100
PAYMENTS = """
    CREATE TABLE payments AS
    SELECT n AS id, CASE WHEN n <= {rows} THEN 1 ELSE 2 END AS tenant_id, 'Resident ' || md5(n::text) AS payer,
        lpad((n % 99999)::text, 5, '0') AS zip, (n % 250000 / 100.0)::numeric(10, 2) AS amount,
        timestamptz '2025-01-01' + n * interval '20 seconds' AS paid_at
    FROM generate_series(1, {rows} + 1000) n
"""
COMPANY = """
sources:
  pms: {{kind: postgres, url: "{url}", tables: {{payments: {{tenant: tenant_id}}}}}}
tenants:
  acme: {{name: Acme, sources: {{pms: 1}}, members: {{admin@acme.example: admin}}}}
"""


@contextmanager
def growth_of(pid: int) -> Iterator[list[float]]:
    """Samples of its resident memory above the start, in MB."""
    process, done, samples = psutil.Process(pid), threading.Event(), [0.0]
    start = process.memory_info().rss

    def sample() -> None:
        while not done.wait(0.01):
            samples.append((process.memory_info().rss - start) / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        done.set()


def count_rows(file: IO[bytes], format: str) -> int:
    file.seek(0)
    if format == "csv":
        return sum(1 for _ in file) - 1
    return zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml").count(b"</row>") - 1


def measure(stack: Any, format: str, rows: int) -> bool:
    client, started = stack.client("acme"), time.monotonic()
    everything = query("SELECT id, payer, zip, amount, paid_at FROM payments")
    stack.script = brain(everything, call("export", result="r1", format=format), finalize("[f1]"))
    process = psutil.Process(stack.processes["worker"].pid)
    cpu = sum(process.cpu_times()[:2])
    with growth_of(process.pid) as worker:
        run = client.send(client.conversation(), "Export all payments")
        while client.run(run)["status"] in ("queued", "running"):
            time.sleep(0.5)
    seconds, [made] = time.monotonic() - started, client.run(run)["files"]
    cpu = sum(process.cpu_times()[:2]) - cpu
    with tempfile.TemporaryFile() as file:
        with (
            growth_of(stack.processes["web"].pid) as web,
            httpx.stream("GET", made["url"], headers=client.headers) as download,
        ):
            file.writelines(download.iter_bytes())
        found = count_rows(file, format)
    print(
        f"{format}: {found:,} rows, {made['size'] / 1e6:.0f} MB, in {seconds:.0f} s ({cpu:.0f} s of the worker's CPU). "
        f"The worker grew by {max(worker):.0f} MB, and the web process by {max(web):.0f} MB."
    )
    return found == rows and max(worker) < LIMIT_MB


def main(rows: int) -> None:
    # Time is not what is measured, so a busy machine gets as much as it needs.
    patient = dict.fromkeys(("DESCANT_STEP_SECONDS", "DESCANT_TURN_SECONDS", "DESCANT_EXPORT_SECONDS"), 800)
    with throwaway_stack(DESCANT_LEASE_SECONDS=8, **patient) as (stack, urls):
        execute(url := new_database(urls["postgres"], "payments"), PAYMENTS.format(rows=rows))
        stack.apply(COMPANY.format(url=url))
        stack.script = brain(query("SELECT count(*) FROM payments"), finalize("Ready."))
        stack.client("acme").ask("A first turn, which loads what every turn needs")
        sys.exit(not all([measure(stack, "csv", rows), measure(stack, "xlsx", rows)]))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
