"""A group's `tools` decide which integrations exist for its members."""

import json

import pytest

from datasources.integrations import executor
from tests.support.mcp_servers import Tool, mcp_server
from workspace.common.errors import NotFound
from workspace.runtime.stop import Stop
from workspace.tenants.actions import get_member, get_tenant


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        ({}, {"email.send"}),
        ({"tools": []}, set()),
        ({"tools": ["crm.find"]}, {"crm.find"}),
        ({"tools": ["crm", "email.send"]}, {"crm.find", "crm.payroll", "email.send"}),
    ],
)
def test_a_member_is_offered_only_the_allowed_tools_and_no_error_names_another(applying, group, expected):
    with mcp_server([Tool("find"), Tool("payroll")]) as crm:
        acme = {
            "name": "Acme",
            "members": {"bo@acme.example": {"role": "admin", "group": "crew"}},
            "integrations": {"crm": {}, "email": {"from": "bot@acme.example"}},
        }
        declared = {"integrations": {"crm": {"url": crm.url}}, "groups": {"crew": group}}
        applying(json.dumps(declared | {"tenants": {"acme": acme}}))
        bo = get_member(get_tenant("acme"), "bo@acme.example")
        offered = [tool for name in executor.connected(bo) for tool in executor.tools_of(bo, name, Stop())]
        assert {tool.name for tool in offered} == expected
        for name in {"crm.find", "crm.payroll", "crm.payrol", "email.send"} - expected:
            with pytest.raises(NotFound) as refusal:
                executor.find_tool(bo, name, Stop())
            assert ("payroll" in str(refusal.value).replace(f"`{name}`", "")) == ("crm.payroll" in expected)
