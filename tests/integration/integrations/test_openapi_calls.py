"""Calls to a real FastAPI server: what it receives, and what each way of answering comes to."""

import pytest

from datasources.integrations import executor
from datasources.integrations.errors import NotSent
from tests.integration.integrations.conftest import use
from tests.support.job_host import MONDAY, job_host
from workspace.common.errors import NotFound, OutcomeUnknown, Problem
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_member

MOVE = {"job_id": "J-2437", "body": {"starts_at": MONDAY}}


@pytest.fixture(scope="module")
def serving():
    with job_host() as host:
        yield host


@pytest.fixture
def host(serving):
    return serving.reset()


@pytest.fixture
def ana(configure, host):
    acme = configure({"app": host.declaration()}, {"app": {"token": "acme-secret-token"}})
    return get_member(acme, "ana@acme.example")


def test_only_listed_operations_exist(ana):
    tools = {tool.name: tool.risk for tool in executor.tools_of(ana, "app", Stop())}
    assert tools == {
        "app.listJobs": "read",
        "app.getJob": "read",
        "app.moveJob": "medium",
        "app.createJob": "medium",
    }
    with pytest.raises(NotFound):
        use(ana, "app.deleteJob", {"job_id": "J-2437"})


def test_arguments_stay_text_where_they_are_put(ana, host):
    assert "no such job" in use(ana, "app.getJob", {"job_id": "a?b#c %2F{job_id}é"}).text
    assert host.requests[-1].scope["path"] == "/jobs/a?b#c %2F{job_id}é"
    use(ana, "app.listJobs", {"search": "a&tags=b#", "tags": ["x", "y"], "x-region": "North"})
    assert host.requests[-1].query_params.multi_items() == [
        ("search", "a&tags=b#"),
        ("tags", "x"),
        ("tags", "y"),
    ]
    assert host.requests[-1].headers["x-region"] == "North"
    host.reset()
    for job_id in ("..", ".", "", "J-2437/move", "..\\admin", None):
        with pytest.raises(Problem, match="job_id"):
            use(ana, "app.getJob", {"job_id": job_id})
    for arguments in (
        {"x-region": "a\r\nCookie: b"},
        {"descant-identity": "forged"},
        {"Authorization": "mine"},
    ):
        with pytest.raises(Problem):
            use(ana, "app.listJobs", arguments)
    assert host.requests == []


def test_credentials_that_a_host_echoes_are_not_passed_on(ana):
    seen = use(ana, "app.createJob", {"body": {"title": "Boiler", "starts_at": None}}).structured["seen"]
    assert (seen["authorization"], seen["descant-identity"]) == ("Bearer …", "…")
    assert len(seen["idempotency-key"]) == 36


@pytest.mark.parametrize(
    ("fault", "outcome", "told"),
    [
        ("429", "failed", "HTTP 429 (Too Many Requests): Slow down."),
        ("500", "unknown", "HTTP 500"),
        ("303", "unknown", "a redirect"),
        ("307", "failed", "a redirect"),
        ("html", "unknown", "a web page"),
        ("huge", "done", "larger than the limit of 1 MB"),
        ("202", "done", "may not have finished"),
    ],
)
def test_a_write_is_sent_once_whatever_the_answer(ana, host, fault, outcome, told):
    host.faults = [fault]
    try:
        reply = use(ana, "app.moveJob", MOVE)
        ended = "failed" if reply.failed else "done", reply.text
    except (NotSent, OutcomeUnknown) as error:
        ended = "failed" if isinstance(error, NotSent) else "unknown", str(error)
    assert ended[0] == outcome and told in ended[1]
    assert len(host.requests) == 1


def test_a_write_that_gets_no_answer_is_in_doubt(ana, host, settings):
    settings.DESCANT_INTEGRATION_SECONDS = 1
    with host.holding(), pytest.raises(OutcomeUnknown, match="no answer came"):
        use(ana, "app.moveJob", MOVE)
    assert len(host.requests) == 1


def test_a_read_is_tried_again_only_where_that_can_help(ana, host):
    host.faults = ["429", "500"]
    assert use(ana, "app.getJob", {"job_id": "J-2437"}).structured["total_cents"] == 18500
    assert len({host.verify(each.headers["descant-identity"])["jti"] for each in host.requests}) == 3
    host.reset().faults = ["303", "html", "huge"]
    for told in ("a redirect", "a web page"):
        with pytest.raises(NotSent, match=told):
            use(ana, "app.listJobs")
    assert "Ask for fewer" in use(ana, "app.listJobs").text
    assert [each.url.path for each in host.requests] == ["/jobs"] * 3


def test_a_host_that_is_down_certainly_got_nothing(configure, host, closed_port):
    acme = configure({"app": host.declaration(url=f"http://127.0.0.1:{closed_port}")}, {"app": {}})
    with pytest.raises(NotSent, match="unreachable"):
        use(get_member(acme, "ana@acme.example"), "app.moveJob", MOVE)
