"""Tenants, members, tokens and server keys."""

import io
import tempfile
from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from agents.erasure import delete_tenant
from agents.models import Run
from agents.runs.spending import accounting
from agents.runs.spending.budgets import limits_of
from config.ops.admin.base import EditingAdmin
from config.ops.manifest.schema import Manifest, checked
from config.ops.upkeep import tenant_data
from datasources.stores import shared_keys
from workspace.db.statements import lock
from workspace.keys import actions as keys
from workspace.keys.models import ServerKey
from workspace.runtime.streaming import chunks
from workspace.tenants import actions, logins
from workspace.tenants.admin_pages import ALL, BY_TENANT, OWN_TENANT
from workspace.tenants.models import ApiToken, Member, Tenant


class TenantForm(forms.ModelForm):
    engine = forms.ChoiceField(choices=[("", "As the settings say"), *Run.Engine.choices], required=False)
    shares_keys = forms.BooleanField(
        required=False, help_text="It is meant to have another tenant's key, and to see the same rows."
    )


@admin.register(Tenant)
class TenantAdmin(EditingAdmin):
    form, tenant_path, identity = TenantForm, "pk", ("slug",)
    list_display = ("slug", "name", "timezone", "spent_this_month", "monthly_budget")
    search_fields = ("slug", "name")
    ordering = ("slug",)
    fields = ("slug", "name", "timezone", "engine", "run_usd", "month_usd", "shares_keys")
    for_plain = ("slug", "name", "timezone")
    actions = ("export",)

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
        options = budget | {"engine": entry.engine, "shares_keys": data["shares_keys"]}
        shared_keys.refuse_for(
            tenant := actions.save_tenant(data["slug"], entry.name, entry.timezone, **options)
        )
        return tenant

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        names, _, *rest = super().get_deleted_objects(objs, request)
        return names, tenant_data.counts(objs), *rest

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


class MemberForm(forms.ModelForm):
    email = forms.EmailField(max_length=254)


@admin.register(Member)
class MemberAdmin(EditingAdmin):
    form, tenants_edit, identity = MemberForm, True, ("tenant", "email")
    list_display = ("email", "tenant", "role", "active")
    list_filter = ("role", "active", OWN_TENANT)
    search_fields = ("email",)
    ordering = ("tenant", "email")
    fields = ("tenant", "email", "role")
    for_plain = ALL
    actions = ("invite",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return super().get_queryset(request).filter(email__contains="@")

    def save(self, request: HttpRequest, row: Member, data: dict[str, Any]) -> Member:
        member = actions.save_member(data["tenant"], data["email"], data["role"])
        actions.audit(
            member,
            "member.save",
            member.email,
            actor=request.user.get_username(),
            detail={"role": member.role},
        )
        return member

    def remove(self, request: HttpRequest, row: Member) -> None:
        actions.remove_member(row, request.user.get_username())

    @admin.action(description="Email an invitation")
    def invite(self, request: HttpRequest, members: QuerySet[Member]) -> None:
        for member in members.filter(active=True):
            by = logins.acting_as(request.user, member.tenant)
            self.attempt(request, partial(logins.send_invitation, member, by), f"Invited {member}.")


class TokenForm(forms.ModelForm):
    days = forms.IntegerField(
        min_value=1, max_value=3650, required=False, help_text="Empty: until it is revoked."
    )


@admin.register(ApiToken)
class TokenAdmin(EditingAdmin):
    form, tenant_path, tenants_edit = TokenForm, "member__tenant", True
    list_display = ("label", "member", "detail", "created_at", "expires_at", "revoked_at")
    list_display_links = None
    list_filter = (BY_TENANT,)
    for_plain = ALL
    ordering = ("-created_at",)
    actions = ("revoke",)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display if obj else ("member", "days")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        # Another member's token would open their private conversations.
        members = (
            Member.objects.filter(active=True)
            if request.user.is_superuser
            else logins.memberships(request.user)
        )
        field = super().formfield_for_foreignkey(
            db_field, request, queryset=members.select_related("tenant"), **options
        )
        field.label_from_instance = lambda member: f"{member} of {member.tenant}"
        return field

    def save(self, request: HttpRequest, row: ApiToken, data: dict[str, Any]) -> ApiToken:
        lifetime = timedelta(days=data["days"]) if data["days"] else None
        detail = logins.detail_of(request.user, data["member"])
        token = actions.issue_token(data["member"], lifetime, request.user.get_username(), detail)
        self.message_user(request, f"Copy the token now; it is not shown again: {token}", "warning")
        return ApiToken.objects.get(label=token[: actions.LABEL_LENGTH])

    @admin.action(description="Revoke")
    def revoke(self, request: HttpRequest, tokens: QuerySet[ApiToken]) -> None:
        for token in tokens:
            revoke = partial(actions.revoke_token, token.label, request.user.get_username())
            self.attempt(request, revoke, f"Revoked {token}.")


@admin.register(ServerKey)
class ServerKeyAdmin(EditingAdmin):
    tenant_path = None
    list_display = ("label", "name", "created_at", "revoked_at")
    list_display_links = None
    ordering = ("-created_at",)
    actions = ("revoke",)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display if obj else ("name",)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save(self, request: HttpRequest, row: ServerKey, data: dict[str, Any]) -> ServerKey:
        key = keys.issue_key(data["name"])
        self.message_user(request, f"Copy the key now; it is not shown again: {key}", "warning")
        return ServerKey.objects.get(label=key[: actions.LABEL_LENGTH])

    @admin.action(description="Revoke, with the tokens that it minted", permissions=["add"])
    def revoke(self, request: HttpRequest, rows: QuerySet[ServerKey]) -> None:
        for key in rows:
            self.attempt(request, partial(keys.revoke_key, key.label), f"Revoked {key}.")
