from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest

from agents.ratings import parsed_entry
from agents.verified import actions as verified
from agents.verified.entries import Entry
from agents.verified.library import is_within
from agents.verified.models import VerifiedQuery
from agents.verified.trying import try_out
from config.ops.admin.base import ManifestAdmin, YamlField
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.tenants.admin_editing import EXISTS
from workspace.tenants.admin_pages import OWN_TENANT, covered
from workspace.tenants.logins import acting_as
from workspace.tenants.models import Member, Tenant


def _first_with(sources: set[str]) -> Tenant | None:
    tenants = Tenant.objects.order_by("pk")
    for source in sources:
        tenants = tenants.filter(accesses__source__name=source)
    return tenants.first()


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

    @staticmethod
    def within_rights(member: Member) -> Q:
        if not member.group_id:
            return Q()
        rows, scopes = member.tenant.verified_queries.filter(covered(member)), scopes_of(member)
        return Q(pk__in=[row.pk for row in rows if is_within(scopes, Entry.model_validate(row.definition))])

    def question(self, row: VerifiedQuery) -> str:
        return str(row.definition["question"])

    def save(self, request: HttpRequest, row: VerifiedQuery, data: dict[str, Any]) -> VerifiedQuery:
        entry = parsed_entry(data["definition"])
        tenant, name = data["tenant"], data["name"]
        # It may be beyond this login's rights, and saving would replace it.
        if not row.pk and VerifiedQuery.objects.filter(tenant=tenant, name=name).exists():
            raise Problem(EXISTS)
        verified.check(tenant, name, entry)
        if request.user.is_superuser:
            if first := tenant or _first_with(entry.sources):
                try_out(acting_as(request.user, first), entry)
            return verified.save(tenant, name, entry, declared=row.declared, rights=row.rights)
        member = acting_as(request.user, tenant)
        if member.group_id and not is_within(scopes_of(member), entry):
            raise Problem("Its queries read a source, table or column that you don't have.")
        try_out(member, entry)
        return verified.save_own(member, name, entry, row.rights)

    def remove(self, request: HttpRequest, row: VerifiedQuery) -> None:
        if row.tenant and not request.user.is_superuser:
            verified.remove_own(acting_as(request.user, row.tenant), row.name)
        else:
            verified.remove(row)
