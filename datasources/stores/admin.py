from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from datasources.stores import actions as stores
from datasources.stores import shared_keys
from datasources.stores.models import Access
from workspace.common.errors import Problem
from workspace.db.statements import lock
from workspace.tenants.actions import audit
from workspace.tenants.admin_editing import EditingAdmin
from workspace.tenants.models import Member


class AccessForm(forms.ModelForm):
    key = forms.JSONField(
        widget=forms.TextInput, help_text='The value that marks its rows, as JSON: 7 or "acme".'
    )


@admin.register(Access)
class AccessAdmin(EditingAdmin):
    form, tenant_path, identity = AccessForm, None, ("tenant", "source")
    list_display = fields = ("tenant", "source", "key")
    list_filter = ("source",)
    ordering = ("tenant", "source")

    def save(self, request: HttpRequest, row: Access, data: dict[str, Any]) -> Access:
        if owner := data["source"].policy.get("owner"):
            raise Problem(f"That source belongs to `{owner}` alone, and has no keys.")
        if row.pk and repr(row.key) == repr(data["key"]):
            return row
        key = stores.checked_key(data["source"], data["key"])
        lock("apply")
        stores.grant(data["tenant"], data["source"], key)
        shared_keys.refuse_for(data["tenant"])
        by = Member(tenant=data["tenant"], email=request.user.get_username())
        audit(by, "source.grant", data["source"].name)
        return Access.objects.get(tenant=data["tenant"], source=data["source"])

    def remove(self, request: HttpRequest, row: Access) -> None:
        stores.withdraw(row)
