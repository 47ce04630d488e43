"""Predictions through real workers: approval, waiting, cancelling and a crash."""

import json

import pytest

from tests.support.replicate import MP4, PNG, replicate_server
from tests.support.scripts import brain, call, finalize, sent
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def replicate(shared_stack):
    with replicate_server() as replicate:
        members = {"admin@myrtle.example": "admin"}
        myrtle = {"name": "Myrtle", "members": members, "integrations": {"media": {"token": replicate.token}}}
        media = {"base_url": replicate.url, "risks": {"video": "read"}}
        shared_stack.apply(json.dumps({"integrations": {"media": media}, "tenants": {"myrtle": myrtle}}))
        yield replicate


@pytest.fixture
def myrtle(stack, replicate):
    replicate.predictions.clear()
    replicate.on_create = lambda prediction: False
    return stack.client("myrtle")


def making(tool, **arguments):
    def use(prompt):
        return call(
            "use_integration", tool=f"media.{tool}", arguments={"prompt": prompt.question, **arguments}
        )

    return brain(use, lambda prompt: finalize("Here." if "Saved" in prompt.tool_results[-1] else "Sorry."))


def wait_until_no_worker_has(stack, run):
    steps = "SELECT status FROM agents_step WHERE run_id = %s AND status <> 'done'"
    eventually(lambda: stack.sql(steps, run) == [("waiting",)])


def test_an_upload_is_edited_once_approved(stack, replicate, myrtle):
    conversation, stack.script = myrtle.conversation(), making("edit", image="f1")
    myrtle.http.post(f"conversations/{conversation}/uploads?name=door.png", content=PNG).raise_for_status()
    run = myrtle.send(conversation, "Paint it red")
    [approval] = eventually(lambda: myrtle.run(run)["approvals"])
    assert replicate.files == replicate.predictions == []
    myrtle.http.post(f"approvals/{approval['id']}/decision", json={"decision": "approve"}).raise_for_status()
    wait_until_no_worker_has(stack, run)
    assert (myrtle.run(run)["status"], replicate.files) == ("running", [PNG])
    replicate.succeed(*replicate.predictions, PNG + b"red")
    [file] = (done := myrtle.finished(run))["files"]
    assert done["answer"] == f"Here.\n\n![paint-it-red.png]({file['url']})"
    assert myrtle.http.get(file["url"]).content == PNG + b"red"
    assert replicate.token not in str(myrtle.events(conversation)) + sent(stack.requests[-1]) + stack.logs()


def test_cancelling_the_run_cancels_the_prediction(stack, replicate, myrtle):
    stack.script = making("video")
    wait_until_no_worker_has(stack, run := myrtle.send(myrtle.conversation(), "A tour"))
    myrtle.http.post(f"runs/{run}/cancel").raise_for_status()
    eventually(lambda: replicate.predictions[0]["status"] == "canceled")


@pytest.mark.parametrize("by", ["the user", "Replicate"])
def test_approved_media_that_was_cancelled_is_not_reported_as_done(stack, replicate, myrtle, by):
    conversation, stack.script = myrtle.conversation(), making("image")
    [approval] = myrtle.pending(run := myrtle.send(conversation, "A door"))
    myrtle.decide(approval).raise_for_status()
    eventually(lambda: replicate.predictions)
    wait_until_no_worker_has(stack, run)
    if by == "the user":
        myrtle.http.post(f"runs/{run}/cancel").raise_for_status()
    else:
        replicate.predictions[0]["status"] = "canceled"
    told = str(myrtle.events(conversation))
    [ended] = myrtle.run(run)["approvals"]
    assert "was done" not in told
    if by == "the user":
        assert ended["caveat"] == "No file has come of it." and ended["caveat"] in told
    else:
        assert ended["outcome"] == "failed" and "“Make an image” failed" in told


def test_a_crash_repeats_no_create_and_loses_no_prediction(stack, replicate, myrtle, gate):
    stack.script = making("video")
    in_doubt, waiting = myrtle.conversation(), myrtle.send(myrtle.conversation(), "Under way")
    wait_until_no_worker_has(stack, waiting)
    replicate.on_create = lambda prediction: gate.wait(60)
    interrupted = myrtle.send(in_doubt, "Interrupted")
    eventually(lambda: len(replicate.predictions) == 2)
    stack.kill("worker")
    stack.sql("UPDATE media_prediction SET poll_at = now()")  # Spares the wait for a dead worker's claim.
    replicate.succeed(replicate.predictions[0], MP4)
    stack.start("worker")
    assert [file["name"] for file in myrtle.finished(waiting)["files"]] == ["under-way.mp4"]
    assert myrtle.finished(interrupted)["answer"] == "Sorry."
    assert any("Outcome unknown" in sent(prompt) for prompt in stack.requests)
    assert len(replicate.predictions) == 2
