"""Predictions through real workers: approval, waiting, cancelling and a crash."""

import json

import httpx
import pytest

from tests.support.replicate import MP4, PNG, replicate_server
from tests.support.scripts import brain, call, finalize, sent
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def replicate(shared_stack):
    with replicate_server() as replicate:
        members = {"admin@larch.example": "admin"}
        larch = {"name": "Larch", "members": members, "integrations": {"media": {"token": replicate.token}}}
        media = {"base_url": replicate.url, "risks": {"video": "read"}}
        shared_stack.apply(json.dumps({"integrations": {"media": media}, "tenants": {"larch": larch}}))
        yield replicate


@pytest.fixture
def larch(stack, replicate):
    replicate.predictions.clear()
    replicate.on_create = lambda prediction: False
    return stack.client("larch")


def making(tool, **arguments):
    def use(prompt):
        return call(
            "use_integration", tool=f"media.{tool}", arguments={"prompt": prompt.question, **arguments}
        )

    return brain(use, lambda prompt: finalize("Here." if "Saved" in prompt.tool_results[-1] else "Sorry."))


def wait_until_no_worker_has(stack, run):
    steps = "SELECT status FROM agents_step WHERE run_id = %s AND status <> 'done'"
    eventually(lambda: stack.sql(steps, run) == [("waiting",)])


def test_an_upload_is_edited_once_approved(stack, replicate, larch):
    conversation, stack.script = larch.conversation(), making("edit", image="f1")
    larch.http.post(f"conversations/{conversation}/uploads?name=door.png", content=PNG).raise_for_status()
    run = larch.send(conversation, "Paint it red")
    [approval] = eventually(lambda: larch.run(run)["approvals"])
    assert replicate.files == replicate.predictions == []
    larch.http.post(f"approvals/{approval['id']}/decision", json={"decision": "approve"}).raise_for_status()
    wait_until_no_worker_has(stack, run)
    assert (larch.run(run)["status"], replicate.files) == ("running", [PNG])
    replicate.succeed(*replicate.predictions, PNG + b"red")
    [file] = (done := larch.finished(run))["files"]
    assert done["answer"] == f"Here.\n\n![paint-it-red.png]({file['url']})"
    assert httpx.get(file["url"]).content == PNG + b"red"
    assert replicate.token not in str(larch.events(conversation)) + sent(stack.requests[-1]) + stack.logs()


def test_cancelling_the_run_cancels_the_prediction(stack, replicate, larch):
    stack.script = making("video")
    wait_until_no_worker_has(stack, run := larch.send(larch.conversation(), "A tour"))
    larch.http.post(f"runs/{run}/cancel").raise_for_status()
    eventually(lambda: replicate.predictions[0]["status"] == "canceled")


def test_a_crash_repeats_no_create_and_loses_no_prediction(stack, replicate, larch, gate):
    stack.script = making("video")
    in_doubt, waiting = larch.conversation(), larch.send(larch.conversation(), "Under way")
    wait_until_no_worker_has(stack, waiting)
    replicate.on_create = lambda prediction: gate.wait(60)
    interrupted = larch.send(in_doubt, "Interrupted")
    eventually(lambda: len(replicate.predictions) == 2)
    stack.kill("worker")
    stack.sql("UPDATE media_prediction SET poll_at = now()")  # Spares the wait for a dead worker's claim.
    replicate.succeed(replicate.predictions[0], MP4)
    stack.start("worker")
    assert [file["name"] for file in larch.finished(waiting)["files"]] == ["under-way.mp4"]
    assert larch.finished(interrupted)["answer"] == "Sorry."
    assert any("Outcome unknown" in sent(prompt) for prompt in stack.requests)
    assert len(replicate.predictions) == 2
