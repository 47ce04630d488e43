import json
from datetime import timedelta
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse

from workspace.common.errors import Problem
from workspace.common.text import shorten
from workspace.tenants import actions, logins, members
from workspace.tenants.admin_editing import EditingAdmin, text_area
from workspace.tenants.admin_pages import ALL, BY_TENANT, OWN_TENANT, may_view_as
from workspace.tenants.members import no_wider
from workspace.tenants.models import ApiToken, Member

#: A choice of its own, so that a form which is left alone never gives the widest rights.
NO_GROUP = "(none)"


class AttributesField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(value) if value else ""


class MemberForm(forms.ModelForm):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"class": "vTextField"}))
    group = forms.ChoiceField(required=False, help_text="It confines an admin too.")
    attributes = AttributesField(
        required=False,
        widget=text_area(3),
        help_text='What the group\'s rules are filled in with, as JSON: {"regions": [1, 2]}.',
    )
    restore = forms.BooleanField(
        label="Make them a member again", required=False, help_text="They have been removed."
    )


@admin.register(Member)
class MemberAdmin(EditingAdmin):
    form, tenants_edit, identity = MemberForm, True, ("tenant", "email")
    list_display = ("email", "tenant", "role", "group", "their_attributes", "active")
    list_filter = ("role", "active", ("group", admin.RelatedOnlyFieldListFilter), OWN_TENANT)
    list_select_related = ("tenant", "group")
    search_fields = ("email",)
    ordering = ("tenant", "email")
    for_plain = ALL
    actions = ("invite",)
    within_rights = staticmethod(no_wider)

    @admin.display(description="Attributes")
    def their_attributes(self, member: Member) -> str | None:
        return shorten(json.dumps(member.attributes, ensure_ascii=False), 80) if member.attributes else None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Member]:
        return super().get_queryset(request).filter(email__contains="@")

    def existing(self, request: HttpRequest) -> QuerySet[Member]:
        return self.get_queryset(request).filter(active=True)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        is_removed = obj and not obj.active
        return ["tenant", "email", "role", "group", "attributes", *(["restore"] if is_removed else [])]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        if self.only_reads(request.user, obj):
            return form
        form.base_fields["group"].choices = self._group_choices(request.user, obj)
        if obj and obj.active:
            form.shown = {"group": obj.group.name if obj.group else NO_GROUP}
        elif obj:  # Removing a group leaves its former members without one, which nobody chose.
            form.shown = {"group": obj.group.name if obj.group else ""}
        return form

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        member = kwargs.get("obj")
        context["may_view_as"] = (
            member
            and member.active
            and not self.only_reads(request.user, member)
            and may_view_as(request.user, member)
        )
        return super().render_change_form(request, context, *args, **kwargs)

    def _group_choices(self, user: Any, member: Member | None) -> list[tuple[str, str]]:
        groups, own = members.all_groups(), {each.group for each in self.readers(user)}
        default = next((f"The default: {name}" for name, group in groups.items() if group.is_default), None)
        unchosen = [] if member and member.active else [("", default or ("Choose…" if groups else "None"))]
        if not (user.is_superuser or None in own):
            return [*unchosen, *((name, name) for name, group in groups.items() if group in own)]
        whole = [(NO_GROUP, "No group: all that the tenant sees")] if groups or not unchosen else []
        return [*unchosen, *((name, name) for name in groups), *whole]

    def save(self, request: HttpRequest, row: Member, data: dict[str, Any]) -> Member:
        if row.pk and not row.active and not data["restore"]:
            raise Problem("They have been removed, and stay so unless you tick “Make them a member again”.")
        changes = members.Changes(role=data["role"], attributes=data["attributes"])
        if data["group"]:
            changes["group"] = None if data["group"] == NO_GROUP else data["group"]
        by = logins.acting_as(request.user, data["tenant"])
        return logins.save_member(data["tenant"], data["email"], changes, by, request.user.get_username())

    def remove(self, request: HttpRequest, row: Member) -> None:
        members.refuse_last_admin(row, logins.acting_as(request.user, row.tenant))
        actions.remove_member(row, request.user.get_username())

    @admin.action(description="Email an invitation")
    def invite(self, request: HttpRequest, members: QuerySet[Member]) -> None:
        for member in members.filter(active=True):
            self.attempt(request, partial(_invite, request.user, member), f"Invited {member}.")


def _invite(user: Any, member: Member) -> None:
    by = logins.acting_as(user, member.tenant)
    logins.check_may_invite(member, by, logins.detail_of(user, by))
    logins.send_invitation(member, by)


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

    @staticmethod
    def within_rights(member: Member) -> Q:
        return no_wider(member, "member")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.list_display if obj else ("member", "days")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        # Another member's token would open their private conversations.
        members = (
            Member.objects.filter(active=True) if request.user.is_superuser else self.readers(request.user)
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
