import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client

from datasources.integrations import executor
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_member, get_tenant, issue_token, operator_of
from workspace.tenants.models import Member


@pytest.fixture(autouse=True)
def _quick_retries(settings):
    settings.DESCANT_MCP_BACKOFF_SECONDS = 0.001
    settings.DESCANT_PRIVATE_HOSTS = []


@pytest.fixture
def configure(applying):
    """Applies the operator's integrations and those of `acme`, and returns that tenant."""

    def run(declared=None, connected=None, **options):
        members = {"ana@acme.example": "admin", "bo@acme.example": "member"}
        tenants = {
            "acme": {"name": "Acme", "members": members, "integrations": connected},
            "other": {"name": "Other", "members": {"cy@other.example": "admin"}},
        }
        run.report = applying(json.dumps({"integrations": declared, "tenants": tenants}), **options)
        return get_tenant("acme")

    return run


def api(email="ana@acme.example"):
    token = issue_token(get_member(get_tenant(email.partition("@")[2].removesuffix(".example")), email))
    client = Client(headers={"Authorization": f"Bearer {token}"})
    return lambda method, path, body=None: client.generic(
        method, f"/api/v1/{path}", json.dumps(body or {}), "application/json"
    )


def use(who, name, arguments=None, stop=None):
    """As a member, or as a tenant's operator."""
    member = who if isinstance(who, Member) else operator_of(who)
    tool = executor.find_tool(member, name, Stop())
    executor.check(member.tenant, tool, arguments or {})
    return executor.call(member, tool, arguments or {}, stop or Stop())


def stopping_when(event):
    stop = Stop()
    ThreadPoolExecutor(1).submit(lambda: event.wait(30) and stop.set("the run was cancelled"))
    return stop


def all_stored():
    tables = [
        name for name in connection.introspection.table_names() if name.startswith(("integ", "tenants"))
    ]
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(f"SELECT t::text FROM {name} t" for name in tables))
        return str(cursor.fetchall())
