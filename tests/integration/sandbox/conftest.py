"""Real sandboxes, with only the toolset's smallest group."""

import io
import os
from dataclasses import replace
from pathlib import Path

import pytest
from django.test import override_settings

from datasources.integrations.sandbox import executor, toolset
from datasources.integrations.sandbox.local import installing, isolation
from tests.support.daytona import KEY, daytona_server
from workspace.runtime.stop import Stop
from workspace.tenants.models import Tenant

ACME, GLOBEX = Tenant(pk=1, slug="acme"), Tenant(pk=2, slug="globex")


@pytest.fixture(scope="session")
def runtime():
    folder = Path(os.environ["DESCANT_RUNTIME"]).resolve()
    with override_settings(DESCANT_RUNTIME=folder):
        installing.install([toolset.BASE], Stop(), print)
        isolation.bubblewrap()
    return folder


@pytest.fixture(autouse=True)
def home(settings, runtime, tmp_path):
    settings.DESCANT_RUNTIME, settings.DESCANT_SANDBOX = runtime, "local"
    settings.DESCANT_HOME = tmp_path / "home"
    settings.DESCANT_HOME.mkdir()
    return settings.DESCANT_HOME


@pytest.fixture
def daytona(home, settings, runtime, tmp_path, monkeypatch):
    with daytona_server(tmp_path / "daytona", runtime / "sandbox", isolation.bubblewrap()) as server:
        settings.DESCANT_SANDBOX, settings.DAYTONA_API_KEY = "daytona", KEY
        monkeypatch.setenv("DAYTONA_V2_API_URL", server.url)
        yield server


@pytest.fixture(params=["local", "daytona"])
def either_back_end(request):
    if request.param == "daytona":
        request.getfixturevalue("daytona")


def run(code, language="python", *, tenant=ACME, conversation=1, stop=None, progress=print, **options):
    """The execution, with its outputs read into a dictionary."""
    with executor.run(
        tenant, conversation, language, code, stop=stop or Stop(), progress=progress, **options
    ) as execution:
        outputs = {}
        for output in execution.outputs:
            with output.open() as file:
                outputs[output.name] = file.read()
            assert output.size == len(outputs[output.name])
        return replace(execution, outputs=outputs)


def bash(code, **options):
    return run(code, "bash", **options)


def holding(data):
    return lambda: io.BytesIO(data)
