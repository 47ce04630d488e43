"""Who sees what in the admin. A superuser sees all; these say what anybody else does."""

import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from workspace.common.errors import Problem
from workspace.common.screening import Screen
from workspace.tenants.actions import operator_of
from workspace.tenants.logins import acting_as, memberships
from workspace.tenants.models import Member, Tenant

#: These offer only the tenants of the rows that this login can see.
BY_TENANT = ("member__tenant", admin.RelatedOnlyFieldListFilter)
OWN_TENANT = ("tenant", admin.RelatedOnlyFieldListFilter)
#: For a page with nothing of how answers are worked out.
ALL = ("*",)
_NO_ROW = Q(pk=None)


def covered(member: Member) -> Q:
    """A `within_rights` for rows that carry a stamp."""
    return member.rights.covering()


def is_plain(user: Any) -> bool:
    """One list can span a login's tenants, so it has full detail only if it has that in all of them."""
    return not user.is_superuser and memberships(user).filter(declared=False).exists()


def may_view_as(user: Any, member: Member) -> bool:
    """For a member whose page the login can open. Counts are data, so it must cover them."""
    return bool(user.is_superuser or acting_as(user, member.tenant).rights.covers(member.rights.stamp))


class ScopedAdmin(admin.ModelAdmin):
    """A tenant's admins see its rows. Fields are read-only: changes go through the package's actions."""

    #: The look-up from a row to its tenant. None keeps the page to superusers.
    tenant_path: str | None = "tenant"
    #: The columns and fields that a login with plain detail sees, or ALL. Without any, the page is closed to it.
    #: A method named `plain_x` then stands in for `x`.
    for_plain: Collection[str] = ()
    #: A field of running text that the page edits. A row in which it quotes a query is closed to plain detail.
    edited_text = ""
    #: Which rows one member's rights reach, on top of what their role does. A page that doesn't say is closed
    #: to every member of a group.
    within_rights: Callable[[Member], Q] | None = None
    #: Whether it opens to members who aren't admins.
    for_members = False

    def reads_all(self, user: Any) -> bool:
        """Staff with Django's permission to view this model see all of its rows. It lets them change none."""
        return not user.is_superuser and user.has_perm(f"{self.opts.app_label}.view_{self.opts.model_name}")

    def only_reads(self, user: Any, row: Any = None) -> bool:
        """Whether that permission is all that opens the row, or else the page, to this login."""
        if not self.reads_all(user):
            return False
        own = (
            self.model._default_manager.filter(self._reached_by(user), pk=row.pk)
            if row
            else self.readers(user)
        )
        return not own.exists()

    def reader(self, user: Any, tenant: Tenant) -> Member:
        """Whose rights decide what a row's page shows."""
        return operator_of(tenant) if self.reads_all(user) else acting_as(user, tenant)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {} if self.only_reads(request.user) else super().get_actions(request)

    def get_list_display(self, request: HttpRequest) -> Any:
        return self._allowed(request, super().get_list_display(request))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self._allowed(request, super().get_fields(request, obj))

    def _allowed(self, request: HttpRequest, names: Any) -> Any:
        if self.for_plain == ALL or not is_plain(request.user):
            return names
        kept = [name for name in names if name in self.for_plain]
        return [f"plain_{name}" if hasattr(self, f"plain_{name}") else name for name in kept]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        """A filter on a withheld field would tell its value, a guess at a time."""
        if not request.user.is_superuser:
            filters = [each[0] if isinstance(each, tuple) else each for each in self.list_filter]
            if re.sub("(__id)?__(exact|isnull|gte|lt)$", "", lookup) not in filters:
                raise PermissionDenied
        return super().lookup_allowed(lookup, value, request)

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        row = super().get_object(request, *args, **kwargs)
        # Shown with a gap in it, the text would be saved with that gap.
        text = getattr(row, self.edited_text, None) or ""
        if text and is_plain(request.user) and Screen().text(text) != text:
            raise PermissionDenied
        return row

    def readers(self, user: Any) -> QuerySet[Member]:
        """The login's memberships to which this page is open. Each has its own role and rights."""
        found = memberships(user).select_related("tenant", "group")
        if not self.for_members:
            found = found.filter(role=Member.Role.ADMIN)
        if not self.within_rights:
            found = found.filter(group=None)
        return found if self.tenant_path else found.none()

    def within_role(self, member: Member) -> Q:
        return Q(**{f"{self.tenant_path}": member.tenant_id})

    def tenants_of(self, user: Any) -> QuerySet[Tenant]:
        if user.is_superuser:
            return Tenant.objects.all()
        return Tenant.objects.filter(pk__in=self.readers(user).values("tenant"))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        """Lists, filters, searches, actions, history and autocompletion all start from here."""
        rows, user = super().get_queryset(request), request.user
        if user.is_superuser or (self.reads_all(user) and request.method in ("GET", "HEAD")):
            return rows
        return rows.filter(self._reached_by(user))

    def _reached_by(self, user: Any) -> Q:
        """The rows that the login's memberships open."""
        reached = _NO_ROW
        for member in self.readers(user):
            reached |= self.within_role(member) & (self.within_rights(member) if self.within_rights else Q())
        return reached

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        user = request.user
        may_read = user.is_superuser or self.reads_all(user) or self.readers(user).exists()
        return may_read and bool(self.for_plain or not is_plain(user))

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and self.has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def attempt(self, request: HttpRequest, action: Callable[[], object], done: str = "") -> bool:
        try:
            action()
        except Problem as problem:
            self.message_user(request, str(problem), messages.ERROR)
            return False
        self.message_user(request, done, messages.SUCCESS)
        return True


class MembersRowsAdmin(ScopedAdmin):
    """For a model with a `member`, who also sees their own rows."""

    tenant_path, for_members = "member__tenant", True

    def within_role(self, member: Member) -> Q:
        return super().within_role(member) if member.is_admin else Q(member=member)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).select_related("member__tenant")

    @admin.display(ordering="member__tenant__name")
    def tenant(self, row: Any) -> str:
        return str(row.member.tenant.name)

    def act(self, request: HttpRequest, row: Any, action: Callable[[Member], object], done: str) -> bool:
        return self.attempt(request, partial(action, acting_as(request.user, row.member.tenant)), done)


class PrivateRowsAdmin(MembersRowsAdmin):
    """Not even their tenant's admins see a member's rows."""

    def within_role(self, member: Member) -> Q:
        return Q(member=member)
