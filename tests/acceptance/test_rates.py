"""Rate limits, on more web processes beside the shared stack's."""

import copy
from contextlib import contextmanager

import pytest
from websockets.exceptions import InvalidStatus

from config.ops.processes.children import free_port
from tests.support.admin import PASSWORD, Admin
from tests.support.browser import give_login
from tests.support.client import Client

LIMITS = {"DESCANT_REQUESTS_PER_MINUTE": 5, "DESCANT_SIGN_IN_ATTEMPTS": 2}


@contextmanager
def another_web(stack, **settings):
    other = copy.copy(stack)
    other.port, other.processes = free_port(), {}
    # A home of its own, or links in emails would lead to this process after it has gone.
    home = stack.home / f"web-{other.port}"
    other.start(
        "web", DESCANT_HOME=home, SECRET_KEY=(stack.home / "secret_key").read_text().strip(), **settings
    )
    try:
        yield f"http://127.0.0.1:{other.port}"
    finally:
        other.kill("web")


@pytest.fixture(scope="module")
def strict(shared_stack):
    """Two processes that count together, apart from the other tests."""
    settings = {**LIMITS, "DESCANT_NAMESPACE": shared_stack.env["DESCANT_NAMESPACE"] + "-rates"}
    with another_web(shared_stack, **settings) as first, another_web(shared_stack, **settings) as second:
        yield first, second


def test_processes_share_a_members_count(stack, acme, strict):
    clients = [Client(url, acme.token) for url in strict]
    replies = [clients[turn % 2].http.get("profile") for turn in range(6)]
    assert [reply.status_code for reply in replies] == [200] * 5 + [429]
    assert replies[-1].json()["error"]["code"] == "rate_limited"
    assert 0 < int(replies[-1].headers["retry-after"]) <= 60
    assert clients[1].http.post(f"{strict[1]}/mcp", json={}).status_code == 429
    with pytest.raises(InvalidStatus, match="429"), clients[0].socket(acme.conversation()):
        pass
    assert Client(strict[0], stack.client("birch").token).http.get("profile").status_code == 200


def test_wrong_passwords_count_on_both_pages_and_right_ones_do_not(stack, strict):
    def attempt(url, path, name, password):
        return Admin(url).submit(path, username=name, password=password).status_code

    give_login(stack, "flo@example.com")
    assert [attempt(strict[0], "/", "flo@example.com", PASSWORD) for _ in range(3)] == [200] * 3
    assert attempt(strict[0], "/", "flo@example.com", "wrong") == 200
    assert attempt(strict[1], "/admin/", " FLO@example.com", "wrong") == 200
    assert [attempt(strict[0], path, "flo@example.com", PASSWORD) for path in ("/", "/admin/")] == [429] * 2
    assert attempt(strict[0], "/", "other@example.com", "wrong") == 200


def test_password_resets_are_limited(stack, strict):
    give_login(stack, "gil@example.com")
    replies = [Admin(strict[0]).submit("/admin/password_reset/", email="gil@example.com") for _ in range(3)]
    assert ([reply.status_code for reply in replies], len(stack.mail.messages)) == ([200, 200, 429], 2)


def test_nothing_is_refused_while_redis_is_down(stack, acme, closed_port):
    with another_web(stack, REDIS_URL=f"redis://127.0.0.1:{closed_port}", **LIMITS) as url:
        assert {Client(url, acme.token).http.get("profile").status_code for _ in range(8)} == {200}
        assert {Admin(url).submit("/", username="a", password="b").status_code for _ in range(3)} == {200}
