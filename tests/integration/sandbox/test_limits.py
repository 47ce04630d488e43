import os
import time

import pytest

from datasources.integrations.sandbox import executor
from tests.integration.sandbox.conftest import GLOBEX, bash, holding, run
from workspace.common.errors import Problem


@pytest.mark.parametrize(
    "code",
    [
        "bytearray(2**40)",
        "import os, time\nos.fork(), os.fork()\nhoard = b'x' * 30 * 2**20\ntime.sleep(600)",
    ],
    ids=["at once", "spread over processes"],
)
def test_memory(settings, code):
    settings.DESCANT_SANDBOX_MEMORY_MB = 64
    assert "memory limit of 64 MB" in run(code).problem


def test_memory_that_forked_workers_share_counts_once(settings):
    settings.DESCANT_SANDBOX_MEMORY_MB = 120
    done = run("import os, time\nshared = b'x' * 40 * 2**20\nos.fork(), os.fork()\ntime.sleep(0.2)")
    assert (done.exit_code, done.problem) == (0, None)


def test_processes_are_limited_by_the_kernel_too(settings):
    settings.DESCANT_SANDBOX_PROCESSES = 10
    code = """
import os, time
for count in range(1, 200):
    if not os.fork():
        time.sleep(600)
    print(count)
"""
    done = run(code)
    assert "limit of 10 processes" in done.problem
    assert int(done.stdout.split()[-1]) < 20


@pytest.mark.parametrize(
    "code",
    [
        "cat /dev/zero > outputs/big",
        "for n in 1 2 3; do head -c 3M /dev/zero > /tmp/$n; done",
        "for n in 1 2 3; do truncate --size 3M outputs/sparse$n; done",
    ],
)
def test_disk(settings, code):
    settings.DESCANT_SANDBOX_DISK_MB = 4
    bash("echo kept > earlier")
    done = bash(code)
    assert "disk limit of 4 MB" in done.problem and not done.outputs
    assert bash("cat earlier; ls outputs").stdout == "kept\n"


def test_inputs_that_do_not_fit(settings):
    settings.DESCANT_SANDBOX_DISK_MB = 4
    with pytest.raises(Problem, match="larger than the sandbox's disk of 4 MB"):
        bash("", inputs={"big": holding(bytes(5 * 2**20))})
    bash("head -c 3M /dev/zero > filler")
    inputs = {"medium": holding(bytes(2 * 2**20))}
    assert "working folder was emptied" in bash("ls", inputs=inputs).problem
    assert bash("ls", inputs=inputs).stdout == "medium\noutputs\n"


def test_printing():
    done = run("print('start', 'x' * 100_000, 'end')")
    assert done.stdout.startswith("start") and done.stdout.endswith("end\n") and done.problem is None
    assert "84,011 bytes left out" in done.stdout
    done = bash("yes >&2")
    assert "printed more than the limit of 10 MB" in done.problem and len(done.stderr) < 16_100


def test_outputs(settings):
    settings.DESCANT_SANDBOX_OUTPUT_MB = 1
    done = bash(
        r"cd outputs; head -c 2M /dev/zero > big; touch $'a\nb' $'a\xff' small{10..60}; chmod 0 small10 ."
    )
    assert sorted(done.outputs) == [f"small{n}" for n in range(10, 60)]
    assert done.problem.startswith("4 of the files in outputs/ could not be taken")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "cobol"}, "The sandbox runs python, javascript"),
        ({"code": "#" * 200_001}, "longer than 200,000 characters"),
        *(
            ({"inputs": {name: holding(b"")}}, "name of an input")
            for name in ("../x", "/x", "outputs/x", "a\0")
        ),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(Problem, match=message):
        run(**{"code": "", **options})


def test_idle_sandboxes_and_a_tenants_oldest_are_removed(settings, home):
    settings.DESCANT_SANDBOXES_PER_TENANT = 1

    def use(hours_ago, **whose):
        before = set(home.glob("sandboxes/*"))
        bash("echo kept > note", **whose)
        made = set(home.glob("sandboxes/*")) - before
        for path in made:
            os.utime(path, (time.time() - hours_ago * 3600,) * 2)
        return made

    use(25, tenant=GLOBEX)
    use(2, conversation=2)
    newest = use(1)
    executor.stop_idle()
    assert set(home.glob("sandboxes/*")) == newest
    assert bash("cat note").stdout == "kept\n"
