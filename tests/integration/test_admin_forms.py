"""An admin form only checks. The page's action saves, and its refusal is shown in the form."""

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext

from workspace.keys.models import ServerKey
from workspace.knowledge.models import Page
from workspace.tenants import actions, members
from workspace.tenants.models import ApiToken, Member, Tenant

pytestmark = pytest.mark.django_db


def test_validating_a_form_writes_nothing(rf, admin_user):
    tenant = actions.save_tenant("elm", "Elm", "UTC")
    member = members.save(tenant, "a@elm.example", {})
    (request := rf.post("/")).user = admin_user
    for model, row, typed in (
        (Tenant, None, {"slug": "new", "name": "New", "timezone": "UTC"}),
        (Member, member, {"role": "admin"}),
        (ApiToken, None, {"member": member.pk}),
        (ServerKey, None, {"name": "backend"}),
        (Page, None, {"tenant": tenant.pk, "path": "a.md", "text": "Hello."}),
    ):
        form = admin.site.get_model_admin(model).get_form(request, row, change=bool(row))(typed, instance=row)
        with CaptureQueriesContext(connection) as queries:
            assert form.is_valid(), form.errors
        assert [each["sql"] for each in queries if not each["sql"].startswith("SELECT")] == []
    assert member.role == "member"


def test_a_refusal_is_shown_beside_what_was_typed_and_undoes_the_save(admin_client):
    typed = {"slug": "elm", "name": "Elm", "timezone": "UTC"}
    assert admin_client.post("/admin/tenants/tenant/add/", typed).status_code == 302
    for change, cause in (({}, "already exists"), ({"slug": "fir", "timezone": "Mars"}, "not a time zone")):
        page = admin_client.post("/admin/tenants/tenant/add/", typed | {"name": "Typed"} | change)
        assert cause in str(page.context["adminform"].form.non_field_errors())
        assert 'value="Typed"' in page.text
    assert list(Tenant.objects.values_list("slug", "name")) == [("elm", "Elm")]
