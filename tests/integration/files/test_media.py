"""Predictions against the stand-in, one request at a time."""

import base64
import io
import json
from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.harness.outcomes import Waiting
from agents.tools.media import progress_of
from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from datasources.integrations.media import following
from datasources.integrations.media.models import Prediction
from datasources.integrations.protocol import Caller
from tests.integration.files.conftest import shelf_for
from tests.support.replicate import MP4, PNG, VERSION, replicate_server
from workspace.artifacts.reading import open_file
from workspace.common.errors import NotFound, OutcomeUnknown
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_tenant

THROTTLED = (429, {"detail": "Request was throttled."}, {"Retry-After": "0"})


@pytest.fixture
def replicate():
    with replicate_server() as server:
        yield server


@pytest.fixture
def connect(applying, replicate, settings):
    settings.DESCANT_PRIVATE_HOSTS = []

    def run(token=replicate.token, **declared):
        tenants = {
            name: {"name": name, "integrations": {"media": {"token": token}}} for name in ("oak", "elm")
        }
        media = {"base_url": replicate.url, **declared}
        applying(
            json.dumps({"integrations": {"media": media}, "tenants": tenants | {"ash": {"name": "Ash"}}})
        )
        return shelf_for(get_tenant("oak"))

    return run


def caller(shelf, call="call"):
    return Caller(shelf.member, shelf.conversation_id, shelf.run_id, call)


def start(shelf, tool="image", call="call", **arguments):
    found = executor.find_tool(shelf.member, f"media.{tool}", Stop())
    return executor.call(
        shelf.member, found, {"prompt": "A red door", **arguments}, Stop(), caller(shelf, call)
    )


def look(shelf, wanted=True):
    for row in following.running():
        following.advance(row, nullcontext, wanted=wanted)
    return progress_of(caller(shelf))


@pytest.mark.parametrize("shape", ["url", "list", "object", "data"])
def test_every_shape_of_output_is_copied_without_the_token(connect, replicate, shape):
    start(shelf := connect(), "video", aspect_ratio="9:16")
    [prediction], url = replicate.predictions, replicate.deliver(MP4)
    for status in ("starting", "processing", "a_new_status"):
        prediction["status"] = status
        assert look(shelf) == Waiting()
    inline = f"data:video/mp4;base64,{base64.b64encode(MP4).decode()}"
    output = {"url": url, "list": [url], "object": {"seed": 1, "video": url}, "data": inline}[shape]
    prediction.update(status="succeeded", output=output)
    assert "f1 (a-red-door.mp4)" in look(shelf).text
    with open_file(shelf.find("f1")) as file:
        assert file.read() == MP4
    fetches = [token for _, path, token in replicate.requests if path.startswith("/delivery")]
    assert fetches == ([] if shape == "data" else [None])


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        (lambda at: {"status": "failed", "error": f"NSFW {at.token}"}, "The model failed: NSFW …"),
        (lambda at: {"status": "canceled"}, "cancelled at Replicate"),
        (lambda at: {"status": "aborted"}, "could not start it"),
        (lambda at: {"status": "succeeded", "output": None}, "gave no file"),
        (lambda at: {"status": "succeeded", "output": f"{at.url}/delivery/gone"}, "HTTP 404"),
        (lambda at: {"status": "succeeded", "output": at.deliver(b"<html>")}, "not an image"),
        (lambda at: {"status": "succeeded", "output": at.deliver(PNG + bytes(1000))}, "limit of 500 bytes"),
    ],
)
def test_each_bad_ending_is_explained(connect, replicate, settings, ending, words):
    settings.DESCANT_FILE_BYTES = 500
    start(shelf := connect())
    replicate.predictions[0].update(ending(replicate))
    assert (reply := look(shelf)).is_error
    assert words in reply.text


def test_an_output_elsewhere_is_under_the_address_rule(connect, replicate):
    start(shelf := connect())
    with replicate_server() as other:
        replicate.predictions[0].update(status="succeeded", output=other.deliver(PNG))
        assert "not a public address" in look(shelf).text
        assert other.requests == []


def test_throttling_and_outages_are_waited_out(connect, replicate):
    replicate.faults = [THROTTLED]
    start(shelf := connect())
    [prediction] = replicate.predictions
    replicate.succeed(prediction)
    replicate.faults = [(502, b"", {}), (200, b"<html>", {}), (429, {}, {"Retry-After": "60"})]
    assert [look(shelf) for _ in range(3)] == [Waiting()] * 3
    assert not following.due().exists()
    replicate.faults = [(200, prediction, {}), (503, b"", {})]
    assert look(shelf) == Waiting()
    assert not look(shelf).is_error


def test_what_never_started_does_not_count(connect, replicate):
    replicate.faults = [THROTTLED] * 3
    with pytest.raises(NotSent, match="limiting"):
        start(connect())
    reply = start(connect(token="r8_wrong"))
    assert (reply.failed, "HTTP 401" in reply.text, "r8_wrong" in reply.text) == (True, True, False)
    assert (replicate.predictions, Prediction.objects.count()) == ([], 0)


def test_a_create_in_doubt_is_never_repeated(connect, replicate):
    shelf, replicate.on_create = connect(), lambda prediction: True
    for _ in range(2):
        with pytest.raises(OutcomeUnknown):
            start(shelf)
    assert len(replicate.predictions) == 1


def test_a_late_prediction_is_cancelled(connect, replicate):
    start(shelf := connect())
    Prediction.objects.update(deadline=timezone.now() - timedelta(seconds=1))
    assert "took longer" in look(shelf).text
    assert replicate.predictions[0]["status"] == "canceled"


def test_limits_and_connections_are_per_tenant(connect, replicate, settings):
    settings.DESCANT_MEDIA_AT_ONCE, settings.DESCANT_MEDIA_PER_DAY = 1, 2
    start(shelf := connect(models={"image": f"acme/painter:{VERSION}"}))
    with pytest.raises(NotSent, match="at once"):
        start(shelf, call="2")
    look(shelf, wanted=False)
    start(shelf, call="3")
    look(shelf, wanted=False)
    with pytest.raises(NotSent, match="24 hours"):
        start(shelf, call="4")
    start(shelf_for(get_tenant("elm")))
    assert [each["model"] for each in replicate.predictions] == [VERSION] * 3
    with pytest.raises(NotFound, match="No integration"):
        start(shelf_for(get_tenant("ash")))


def test_only_an_image_of_this_conversation_can_be_edited(connect, replicate):
    (shelf := connect()).save("text", "not.png", io.BytesIO(b"text"))
    with pytest.raises(NotSent, match="not a PNG"):
        start(shelf, "edit", image="f1")
    with pytest.raises(NotSent, match="no file f1"):
        start(shelf_for(shelf.member.tenant), "edit", image="f1")
    assert replicate.requests == []
