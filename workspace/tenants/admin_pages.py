"""What the admin's pages share: a member sees their own rows, a tenant's admin the tenant's, a superuser all."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from workspace.errors import Problem
from workspace.tenants.logins import acting_as, memberships
from workspace.tenants.models import Member

#: Offers only the tenants of the rows that this login can see.
BY_TENANT = ("member__tenant", admin.RelatedOnlyFieldListFilter)


class MembersRowsAdmin(admin.ModelAdmin):
    """For a model with a `member`. Its fields are read-only: changes go through the package's actions."""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows = super().get_queryset(request).select_related("member__tenant")
        if request.user.is_superuser:
            return rows
        own = memberships(request.user)
        return rows.filter(
            Q(member__in=own) | Q(member__tenant__in=own.filter(role=Member.Role.ADMIN).values("tenant"))
        )

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(request.user.is_superuser or memberships(request.user).exists())

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_authenticated and self.has_view_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    @admin.display(ordering="member__tenant__name")
    def tenant(self, row: Any) -> str:
        return str(row.member.tenant.name)

    def act(self, request: HttpRequest, row: Any, action: Callable[[Member], object], done: str) -> bool:
        try:
            action(acting_as(request.user, row.member.tenant))
        except Problem as problem:
            self.message_user(request, str(problem), messages.ERROR)
            return False
        self.message_user(request, done, messages.SUCCESS)
        return True
