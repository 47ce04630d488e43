from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from workspace.tenants import actions, logins, members
from workspace.tenants.admin_editing import EditingAdmin
from workspace.tenants.admin_pages import ALL, BY_TENANT, OWN_TENANT
from workspace.tenants.models import ApiToken, Member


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
        member = members.save(data["tenant"], data["email"], {"role": data["role"]})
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
