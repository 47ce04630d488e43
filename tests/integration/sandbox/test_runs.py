"""What holds for both back ends."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from datasources.integrations.sandbox import executor
from tests.integration.sandbox.conftest import ACME, GLOBEX, bash, holding, run
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped

pytestmark = pytest.mark.usefixtures("either_back_end")


def running(marker):
    return [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or ())]


def test_files_go_in_and_come_out():
    code = """
import csv, pathlib, sys
total = sum(int(row["n"]) for row in csv.DictReader(open("results/r3.csv")))
pathlib.Path("outputs/März").mkdir()
pathlib.Path("outputs/März/total.txt").write_text(str(total))
print("done", end="\\0")
sys.exit("a complaint")
"""
    done = run(code, inputs={"results/r3.csv": holding(b"n\n2\n40\n")})
    assert (done.exit_code, done.stdout, done.stderr, done.problem) == (
        1,
        "done\ufffd",
        "a complaint\n",
        None,
    )
    assert done.outputs == {"März/total.txt": b"42"}


def test_a_sandbox_is_reused_with_fresh_inputs_and_gives_only_what_changed():
    bash("echo 1 | tee outputs/same outputs/changed note", inputs={"given": holding(b"old")})
    second = bash("echo 2 > outputs/changed; cat note given", inputs={"given": holding(b"new")})
    assert (second.stdout, second.outputs) == ("1\nnew", {"changed": b"2\n"})


def test_a_sandbox_belongs_to_one_tenant_and_conversation_until_discarded():
    bash("echo acme > private.txt")
    look = "cat private.txt"
    assert [bash(look, tenant=GLOBEX).stdout, bash(look, conversation=2).stdout] == ["", ""]
    executor.discard(GLOBEX, 1)
    assert bash(look).stdout == "acme\n"
    executor.discard(ACME, 1)
    assert bash(look).stdout == ""


def test_links_are_not_followed(tmp_path):
    (secret := tmp_path / "secret").write_text("planted")
    done = bash(
        f"""ln -s {secret} outputs/file; ln -s {tmp_path} outputs/folder; ln -s /work/own outputs/inside
        echo own > own; mkfifo outputs/pipe; echo plain > outputs/plain; ln -s {tmp_path} files"""
    )
    assert (done.exit_code, done.outputs) == (0, {"plain": b"plain\n"})
    done = bash(
        f"cat files/secret; rm -r outputs; ln -s {tmp_path} outputs", inputs={"files/secret": holding(b"new")}
    )
    assert (done.stdout, done.outputs, secret.read_text()) == ("new", {}, "planted")


def test_an_endless_loop_ends(settings):
    settings.DESCANT_SANDBOX_SECONDS = 0.3
    done = run("import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nwhile True: pass")
    assert (done.exit_code, done.problem) == (137, "The code was stopped at the time limit of 0.3 s.")


def test_a_memory_hog_ends(settings):
    settings.DESCANT_SANDBOX_MEMORY_MB = 64
    done = run("import time\nhoard = [b'x' * 2**20 for _ in range(200)]\ntime.sleep(600)")
    assert done.problem == "The code was stopped: it needed more than the memory limit of 64 MB."


def test_cancelling_kills_all_that_the_code_started():
    marker, stop = f"sleeper-{secrets.token_hex(8)}", Stop()
    with ThreadPoolExecutor() as pool:
        future = pool.submit(bash, f"set -m; (bash -c 'sleep 600; true' {marker} &); sleep 600", stop=stop)
        try:
            eventually(lambda: future.done() or running(marker))
        finally:
            stop.set("cancelled")
        with pytest.raises(Stopped, match="cancelled"):
            future.result()
    assert not running(marker)
    assert bash("echo usable").stdout == "usable\n"


def test_runs_at_the_same_moment_take_turns():
    count = "n=$(cat count 2>/dev/null); sleep 0.1; echo $((n + 1)) | tee count"
    with ThreadPoolExecutor() as pool:
        assert sorted(done.stdout for done in pool.map(bash, [count] * 2)) == ["1\n", "2\n"]
