from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from agents.ratings import parsed_entry
from agents.verified import actions as verified
from agents.verified.models import VerifiedQuery
from config.ops.admin.base import ManifestAdmin, YamlField
from workspace.tenants.admin_pages import OWN_TENANT
from workspace.tenants.logins import acting_as


class VerifiedForm(forms.ModelForm):
    definition = YamlField(
        rows=24, help_text="`question`, `queries`, `answer` and the rest, as in descant.yaml."
    )


@admin.register(VerifiedQuery)
class VerifiedAdmin(ManifestAdmin):
    form, tenants_edit, identity = VerifiedForm, True, ("tenant", "name")
    list_display = ("name", "question", "tenant", "declared")
    list_filter = (OWN_TENANT,)
    ordering = ("name",)
    fields = ("tenant", "name", "definition")

    def question(self, row: VerifiedQuery) -> str:
        return str(row.definition["question"])

    def save(self, request: HttpRequest, row: VerifiedQuery, data: dict[str, Any]) -> VerifiedQuery:
        entry = parsed_entry(data["definition"])
        if request.user.is_superuser:
            return verified.save(data["tenant"], data["name"], entry, declared=row.declared)
        return verified.save_own(acting_as(request.user, data["tenant"]), data["name"], entry)

    def remove(self, request: HttpRequest, row: VerifiedQuery) -> None:
        if row.tenant and not request.user.is_superuser:
            verified.remove_own(acting_as(request.user, row.tenant), row.name)
        else:
            verified.remove(row)
