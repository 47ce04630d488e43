"""Schemathesis over every route of the OpenAPI document, looking for a 5xx. It needs `bwrap`."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from agents.evals.scripted import Say
from config.home import descant_home
from tests.support.scripts import brain, call, query, report_cells
from tests.support.throwaway import leads_company, throwaway_stack


def fuzz(schemathesis: Path, examples: int) -> int:
    with throwaway_stack(DESCANT_REQUESTS_PER_MINUTE=0) as (stack, urls):
        leads_company(stack, urls["postgres"])
        client, key = stack.client("t0"), stack.descant("key", "--name", "fuzz").stdout.strip()
        counting, saving = (
            query("SELECT count(*) FROM leads"),
            call("save_schedule", prompt="Hi", cron="0 0 1 1 *"),
        )
        stack.script = brain(counting, saving, report_cells)
        [decided] = client.pending(run_id := client.send(conversation := client.conversation(), "Leads?"))
        client.decide(decided)
        client.finished(run_id)
        [approval] = client.pending(client.send(client.conversation(), "Leads?"))
        upload = client.http.post(f"conversations/{conversation}/uploads?name=a.csv", content=b"a,b\n1,2\n")
        stack.script = stack.fixed = lambda prompt: Say("Hello.")
        # With random ids alone, most requests would stop at a 404.
        real = {
            "conversations": {"id": conversation, "result_id": "r1"},
            "runs": {"id": run_id},
            "approvals": {"id": approval["id"]},
            "schedules": {"id": client.http.get("schedules").json()["results"][0]["id"]},
            "artifacts": {"id": upload.json()["id"]},
            "sources": {"name": "pms"},
        }
        (config := stack.home / "schemathesis.toml").write_text(
            "".join(
                f'[[operations]]\ninclude-path-regex = "^/api/v1/{folder}/"\nexclude-method = "DELETE"\n'
                + "".join(f'parameters."path.{name}" = {json.dumps(value)}\n' for name, value in ids.items())
                for folder, ids in real.items()
            )
        )
        command: list[str | Path] = [
            schemathesis,
            "--config-file",
            config,
            "run",
            f"{stack.url}/api/openapi.json",
        ]
        command += ["--checks", "not_a_server_error", "--seed", "1", "--max-examples", str(examples)]
        command += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
        failed = 0
        for token, only in ((client.token, "--exclude-path-regex"), (key, "--include-path-regex")):
            whose = ["--header", f"Authorization: Bearer {token}", only, "/host/"]
            failed |= subprocess.run([*command, *whose], cwd=stack.home, check=False).returncode
        if failed:
            print(stack.logs())
        return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=descant_home() / "schemathesis", help="made if missing")
    parser.add_argument("--examples", type=int, default=25)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not (schemathesis := options.tool / "bin" / "schemathesis").exists():
        subprocess.run([sys.executable, "-m", "venv", options.tool], check=True)
        subprocess.run([options.tool / "bin" / "pip", "install", "--quiet", "schemathesis>=4,<5"], check=True)
    if options.isolated:
        sys.exit(fuzz(schemathesis, options.examples))
    with throwaway_stack():  # Installs the servers while there is still a network.
        pass
    # A generated URL could name any host, so everything runs with loopback alone.
    os.execvp("bwrap", ["bwrap", "--dev-bind", "/", "/", "--unshare-net", *sys.orig_argv, "--isolated"])


if __name__ == "__main__":
    main()
