import io
import tempfile
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from agents.erasure import delete_tenant, sources_owned_by
from agents.models import Run
from agents.runs.spending import accounting
from agents.runs.spending.budgets import limits_of
from config.ops.admin.base import ManifestAdmin
from config.ops.manifest.schema import Manifest, checked
from config.ops.upkeep import tenant_data
from datasources.stores import shared_keys
from workspace.common.errors import Problem
from workspace.db.statements import lock
from workspace.runtime.streaming import chunks
from workspace.tenants import actions
from workspace.tenants.models import Member, Tenant


class TenantForm(forms.ModelForm):
    engine = forms.ChoiceField(choices=[("", "As the settings say"), *Run.Engine.choices], required=False)
    shares_keys = forms.BooleanField(
        required=False, help_text="It is meant to have another tenant's key, and to see the same rows."
    )


@admin.register(Tenant)
class TenantAdmin(ManifestAdmin):
    form, tenant_path, identity = TenantForm, "pk", ("slug",)
    list_display = ("slug", "name", "timezone", "spent_this_month", "monthly_budget")
    search_fields = ("slug", "name")
    ordering = ("slug",)
    fields = ("slug", "name", "timezone", "engine", "run_usd", "month_usd", "shares_keys")
    for_plain = ("slug", "name", "timezone")
    actions = ("export",)

    @staticmethod
    def within_rights(member: Member) -> Q:
        """It holds nothing from a source, and only a superuser exports one."""
        return Q()

    def spent_this_month(self, tenant: Tenant) -> str:
        usd = accounting.total(accounting.spend_of(tenant, accounting.this_month(tenant)))["cost_usd"]
        return "unknown" if usd is None else f"${usd:,.2f}"

    def monthly_budget(self, tenant: Tenant) -> str | None:
        return None if (usd := limits_of(tenant)["month_usd"]) is None else f"${usd:,.2f}"

    def save(self, request: HttpRequest, row: Tenant, data: dict[str, Any]) -> Tenant:
        budget = {name: data[name] for name in ("run_usd", "month_usd")}
        wanted = {
            "name": data["name"],
            "timezone": data["timezone"],
            "engine": data["engine"],
            "budget": budget,
        }
        entry = checked(Manifest, {"tenants": {data["slug"]: wanted}}).tenants[data["slug"]]
        lock("apply")
        if not row.pk and (alike := Tenant.objects.filter(slug__iexact=data["slug"]).first()):
            raise Problem(f"`{alike}` already exists. Open it from the list, or choose another slug.")
        options = budget | {"engine": entry.engine, "shares_keys": data["shares_keys"]}
        tenant = actions.save_tenant(data["slug"], entry.name, entry.timezone, **options)
        if tenant.shares_keys != row.shares_keys:
            shared_keys.refuse_for(tenant)
        return tenant

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        names, _, *rest = super().get_deleted_objects(objs, request)
        owned = [
            f"Its own source {source}, with its URL" for tenant in objs for source in sources_owned_by(tenant)
        ]
        return [*names, *owned], tenant_data.counts(objs), *rest

    def remove(self, request: HttpRequest, row: Tenant) -> None:
        delete_tenant(row)

    @admin.action(description="Export its data", permissions=["change"])
    def export(self, request: HttpRequest, tenants: QuerySet[Tenant]) -> StreamingHttpResponse | None:
        if len(tenants) != 1:
            self.message_user(request, "Select one tenant.", "error")
            return None
        tenant_data.export(tenants[0], archive := tempfile.TemporaryFile())  # noqa: SIM115  The response closes it.
        size = archive.seek(0, io.SEEK_END)
        archive.seek(0)
        headers = {
            "Content-Disposition": f'attachment; filename="{tenants[0].slug}.zip"',
            "Content-Length": size,
        }
        return StreamingHttpResponse(chunks(archive, size), content_type="application/zip", headers=headers)
