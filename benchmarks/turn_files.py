"""The source files in which a function runs during one turn, in a worker and a web process that are warm."""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from agents.evals.scripted import Say
from tests.support.scripts import brain, query, report_cells
from tests.support.throwaway import leads_company, throwaway_stack

PACKAGES = ("agents", "approvals", "config", "datasources", "scheduler", "workspace")
TURNS = {
    "a turn that only answers": brain(Say("Hello.")),
    "a turn with one query": brain(query("SELECT count(*) FROM leads"), report_cells),
}
#: Python runs this at the start of each process. It appends a file's name whenever one of its functions is called.
TRACER = """
import os, sys, threading
log = os.open({log!r}, os.O_WRONLY | os.O_APPEND)
def note(frame, event, argument):
    if frame.f_code.co_filename.startswith({folders!r}):
        os.write(log, frame.f_code.co_filename.encode() + b"\\n")
threading.settrace(note)
sys.settrace(note)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--list", action="store_true", help="name the files, in the order of their first call"
    )
    options, root = parser.parse_args(), Path.cwd()
    with tempfile.TemporaryDirectory() as folder, throwaway_stack(DESCANT_SELECTION="false") as (stack, urls):
        (log := Path(folder, "calls")).touch()
        folders = tuple(f"{root / package}{os.sep}" for package in PACKAGES)
        Path(folder, "sitecustomize.py").write_text(TRACER.format(log=str(log), folders=folders))
        leads_company(stack, urls["postgres"])
        stack.kill(*stack.processes)  # Beat stays away, since its ticks are no part of a turn.
        stack.start(
            "worker", "web", PYTHONPATH=os.pathsep.join([folder, str(root)]), DESCANT_RESULT_CACHE_SECONDS=0
        )
        client = stack.client("t0")
        for name, stack.script in TURNS.items():
            for _ in range(2):  # The first only warms up.
                with client.socket(client.conversation()) as socket:
                    os.truncate(log, 0)
                    socket.send(type="message", text="How many leads?")
                    socket.until("done")
                    files = [
                        Path(line).relative_to(root) for line in dict.fromkeys(log.read_text().splitlines())
                    ]
            by_package = Counter("/".join(file.parts[:-1][:2]) for file in files)
            print(
                f"{name}: {len(files)} files ({', '.join(f'{n} in {each}' for each, n in by_package.most_common())})"
            )
            if options.list:
                print("".join(f"  {file}\n" for file in files), end="")


if __name__ == "__main__":
    main()
