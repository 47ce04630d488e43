"""Asks each of Pagila's two stores for its customers and stock, over the WebSocket and through a chord.

The folder holds descant.yaml and db/*.sql. The model is scripted; the answers are held to direct counts.
"""

import argparse
import sys
from pathlib import Path

import psycopg

from benchmarks.postgres_public import load
from tests.support.client import of_type
from tests.support.databases import new_database
from tests.support.scripts import brain, delegate, report_cells
from tests.support.throwaway import throwaway_stack

COUNTS = ("SELECT count(*) FROM customer", "SELECT count(*) FROM inventory")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, wrong = parser.parse_args().folder, 0
    with throwaway_stack() as (stack, urls):
        url = new_database(urls["postgres"], "pagila")
        load(url, "\n".join(file.read_text() for file in sorted(folder.glob("db/*.sql"))))
        stack.descant("apply", folder / "descant.yaml", env={"PAGILA_URL": url})
        stack.script = brain(delegate(*COUNTS, source="rentals"), report_cells)
        for store in (1, 2):
            client = stack.client(f"store{store}", f"owner@store{store}.example")
            with client.socket(client.conversation()) as socket:
                socket.send(type="message", text="How many customers and copies do we have?")
                [final] = of_type(socket.until("done"), "finalize")
            with psycopg.connect(url) as database:
                direct = [
                    database.execute(f"{sql} WHERE store_id = {store}").fetchall()[0][0] for sql in COUNTS
                ]
            print(f"Store {store}: {final['answer']} Direct counts: {direct}")
            wrong += [cited["rows"][0][0] for cited in final["citations"]] != direct
    return wrong


if __name__ == "__main__":
    sys.exit(main())
