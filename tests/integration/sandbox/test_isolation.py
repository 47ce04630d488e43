"""What code in the local sandbox can't reach."""

import json
import os
import secrets
import socket
import subprocess
import sys

import pytest

from config.ops.console import checks
from datasources.integrations.sandbox import executor
from tests.integration.sandbox.conftest import GLOBEX, bash, run
from tests.integration.sandbox.test_runs import running
from tests.support.waiting import eventually
from workspace.common.errors import Problem


def test_it_cannot_reach_a_server_on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import socket; socket.create_connection({server.getsockname()})"
        assert "ConnectionRefusedError" in run(code).stderr
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
        subprocess.run([sys.executable, "-c", code], check=True)  # From outside, the same code does.


def test_it_cannot_read_a_planted_secret_or_another_tenants_file(home, monkeypatch):
    secret = secrets.token_hex(16)
    monkeypatch.setenv("PLANTED", secret)
    (home / "secret_key").write_text(secret)
    bash(f"echo {secret} | tee theirs.txt /tmp/theirs.txt", tenant=GLOBEX)
    (theirs,) = home.glob("sandboxes/*.tar")
    assert secret.encode() in theirs.read_bytes()
    done = bash(f"env; cat /proc/*/environ {home}/secret_key {theirs} theirs.txt /tmp/theirs.txt; ls /proc")
    assert secret not in done.stdout and "PATH=" in done.stdout
    for path in (home / "secret_key", theirs, "theirs.txt", "/tmp/theirs.txt"):
        assert f"{path}: No such file or directory" in done.stderr
    assert str(os.getpid()) not in done.stdout.split()


def test_it_has_no_rights_and_writes_only_to_its_own_disks():
    done = bash(
        """id -u; grep -E 'CapEff|NoNewPrivs' /proc/self/status; kill -KILL 1; readlink /proc/1/fd/* 2>&-
        for folder in / /etc /dev /usr/lib /opt/descant/base /tmp /dev/shm /work; do
            touch $folder/planted 2>&- && echo $folder
        done"""
    )
    assert done.stdout.split() == f"65534 CapEff: {'0' * 16} NoNewPrivs: 1 /tmp /dev/shm /work".split()


def test_it_cannot_take_memory_or_mounts_that_the_limits_would_miss():
    code = """
import json, mmap, os, socket, threading
from ctypes import CDLL
def libc(name, *arguments):
    if getattr(CDLL(None), name)(*arguments) < 0:
        raise OSError
refused = []
for name, attempt in {
    "memfd": lambda: libc("memfd_create", b"x", 0),
    "shared": lambda: mmap.mmap(-1, 4096),
    "zero": lambda: mmap.mmap(os.open("/dev/zero", os.O_RDWR), 4096),
    "namespace": lambda: libc("unshare", 0x10000000),
    "private": lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE),
    "socket": socket.socketpair,
    "thread": threading.Thread().start,
}.items():
    try:
        attempt()
    except OSError:
        refused.append(name)
print(json.dumps(refused))
"""
    assert json.loads(run(code).stdout) == ["memfd", "shared", "zero", "namespace"]


def test_another_worker_carries_on_after_one_is_killed(home, runtime):
    marker = f"sleeper-{secrets.token_hex(8)}"
    script = f"""
import django; django.setup()
from tests.integration.sandbox.conftest import bash
bash("echo first > note")
bash("echo second > note; bash -c 'sleep 600; true' {marker}")
"""
    environment = {"DESCANT_HOME": str(home), "DESCANT_RUNTIME": str(runtime), "DESCANT_SANDBOX": "local"}
    environment |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "TMPDIR": str(home)}
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | environment) as worker:
        try:
            eventually(lambda: running(marker))
        finally:
            worker.kill()
    eventually(lambda: not running(marker), seconds=30)
    assert bash("cat note").stdout == "first\n"


def test_without_isolation_no_code_runs_and_doctor_says_why(tmp_path, monkeypatch):
    refusal = "bwrap: No permissions to create new namespace"
    (bwrap := tmp_path / "bwrap").write_text(f"#!/bin/sh\necho --size; echo '{refusal}' >&2; exit 1")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert refusal in executor.unavailable()
    with pytest.raises(Problem, match="The code sandbox is off"):
        run(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()
    ((level, text),) = [(finding.level, finding.text) for finding in checks.sandbox()]
    assert level == "warning" and refusal in text


def test_it_can_be_turned_off(settings):
    assert executor.unavailable() is None
    assert next(checks.sandbox()).level == "ok"
    settings.DESCANT_SANDBOX = "off"
    with pytest.raises(Problem, match="DESCANT_SANDBOX is `off`"):
        run("")
