import os

import httpx
import pytest

from agents.evals.scripted import Say, ScriptedServer
from agents.llm import client
from tests.integration.llm.calls import KEY, PROVIDERS, ROUTES


@pytest.fixture
def provider(monkeypatch):
    """A scripted server with an empty cache, standing in for every provider."""
    for name in list(os.environ):
        if name.startswith((*PROVIDERS, "OR_")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0.001)
    with ScriptedServer(lambda prompt: Say("Hello."), api_key=KEY) as server:
        for name in PROVIDERS:
            monkeypatch.setenv(f"{name}_API_BASE", server.url)
            monkeypatch.setenv(f"{name}_API_KEY", KEY)
        yield server


@pytest.fixture(params=ROUTES, ids=lambda model: model.partition("/")[0])
def model(request, provider):
    return request.param


@pytest.fixture(scope="session")
def http():
    with httpx.Client(headers={"Authorization": f"Bearer {KEY}"}, timeout=60) as client:
        yield client
