"""What is particular to Daytona. test_runs.py and test_packages.py cover it too."""

from datetime import UTC, datetime, timedelta

import pytest

from config.ops.console import checks
from datasources.integrations.sandbox import executor, toolset
from tests.integration.sandbox.conftest import bash, run
from tests.support.daytona import Refusal
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop


def test_the_image_holds_the_toolset_and_the_sandbox_is_closed_and_stops_when_idle(daytona, settings):
    said = []
    bash("", progress=said.append)
    assert said[0].startswith("Daytona is building")
    ((image,), (sandbox,)) = daytona.images.values(), daytona.created
    assert all(
        package in image["dockerfile"] for group in toolset.GROUPS.values() for package in group.packages
    )
    assert sandbox["network_policy"] == {"block_all": True} and sandbox["persistent"]
    assert (
        sandbox["lifecycle_policy"].items() >= {"idle_expiry_seconds": 300, "on_idle_timeout": "stop"}.items()
    )
    assert not list(daytona.folder.glob("*/tmp/*"))
    settings.DESCANT_SANDBOX_MEMORY_MB = 2048  # Under the same name, Daytona would refuse it.
    assert bash("").exit_code == 0


@pytest.mark.parametrize(("status", "note"), [("stopping", "kept\n"), ("failed", "")])
def test_a_stopped_sandbox_is_woken_and_a_broken_one_replaced(daytona, status, note):
    bash("echo kept > note")
    (sandbox,) = daytona.sandboxes.values()
    sandbox["status"] = status
    assert bash("cat note").stdout == note
    assert len(daytona.sandboxes) == 1


def test_a_slow_build_carries_on_and_a_failed_one_is_tried_again(daytona):
    daytona.builds_end, stop = "building", Stop()
    with pytest.raises(Problem, match="try again shortly"):
        bash("", stop=stop, progress=lambda line: stop.set("too late"))
    assert len(daytona.images) == 1
    daytona.builds_end = "failed"
    with pytest.raises(Problem, match="could not build the toolset's image: step 3 failed"):
        bash("")
    daytona.builds_end = "ready"
    assert bash("").exit_code == 0


@pytest.mark.parametrize(
    ("request_line", "refusal", "message"),
    [
        (
            "POST /sandboxes$",
            Refusal(429, "LIMIT_EXCEEDED", "too many sandboxes"),
            "at a limit.*too many sandboxes",
        ),
        ("POST /sandboxes$", Refusal(403, "ORG_SUSPENDED", "suspended"), "Daytona failed: .*suspended"),
        ("/files/upload", Refusal(500, "INTERNAL", "disk fault"), "Daytona failed: .*disk fault"),
        ("POST .*/processes$", None, "could not be reached"),
    ],
)
def test_failures_are_explained(daytona, request_line, refusal, message):
    daytona.failures = {request_line: refusal}
    with pytest.raises(Problem, match=message):
        bash("")


def test_a_lost_process_is_not_run_again(daytona):
    daytona.loses_processes = True
    with pytest.raises(Problem, match=r"did not finish the run \(lost\)"):
        bash("")
    assert len(daytona.processes) == 1


def test_the_sandbox_with_the_network_is_deleted_even_after_a_failure(daytona):
    daytona.failures = {"/files/upload": Refusal(500, "INTERNAL")}
    with pytest.raises(Problem, match="Daytona failed"):
        run("", packages=["humanize"])
    assert len(daytona.created) == 2
    assert [each["request"]["network_policy"] for each in daytona.sandboxes.values()] == [{"block_all": True}]


def test_doctor_names_a_wrong_or_missing_key(daytona, settings):
    settings.DAYTONA_API_KEY = "wrong"
    assert "refused the API key" in next(checks.sandbox()).text
    settings.DAYTONA_API_KEY = ""
    assert executor.unavailable() == "DAYTONA_API_KEY is not set."


def test_only_our_long_stopped_sandboxes_are_deleted(daytona):
    daytona.failures = {"/files/upload": Refusal(500, "INTERNAL")}  # Quicker, and they are made all the same.
    for conversation in range(4):
        with pytest.raises(Problem):
            bash("", conversation=conversation)
    running, recent, foreign, old = daytona.sandboxes.values()
    for sandbox, hours in ((running, 30), (recent, 1), (foreign, 30), (old, 30)):
        sandbox["stopped_at"] = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
        sandbox["status"] = "running" if sandbox is running else "stopped"
    foreign["labels"] = {**foreign["labels"], "descant": "another-installation"}
    executor.stop_idle()
    assert list(daytona.sandboxes.values()) == [running, recent, foreign]
