"""Groups are declared in descant.yaml, and only read here."""

import yaml
from django.contrib import admin
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from config.ops.admin.base import with_code
from datasources.stores.group_actions import definition_of, resolution_of
from datasources.stores.models import Source
from workspace.common.text import counted
from workspace.tenants.admin_pages import ScopedAdmin
from workspace.tenants.models import Group


@admin.register(Group)
class GroupAdmin(ScopedAdmin):
    tenant_path = None
    list_display = ("name", "is_default", "its_members")
    search_fields = ("name",)
    ordering = ("name",)
    fields = ("name", "is_default", "its_members", "rules", "left_out")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return super().get_queryset(request).annotate(size=Count("members", filter=Q(members__active=True)))

    @admin.display(description="Members", ordering="size")
    def its_members(self, group: Group) -> str:
        address = f"{reverse('admin:tenants_member_changelist')}?group__id__exact={group.pk}&active__exact=1"
        return format_html('<a href="{}">{}</a>', address, counted(vars(group)["size"], "member"))

    @admin.display(description="Definition")
    def rules(self, group: Group) -> str:
        # A rule that narrows nothing is stored as {}, and `false` as null. This shows them as they are written.
        sources = {
            source: {table: rule or rule is not None for table, rule in tables.items()}
            for source, tables in group.definition.get("sources", {}).items()
        }
        text = yaml.safe_dump(group.definition | {"sources": sources}, sort_keys=False, allow_unicode=True)
        return format_html('<pre style="margin: 0; padding: 0; white-space: pre-wrap">{}</pre>', text)

    @admin.display(description="What * leaves out")
    def left_out(self, group: Group) -> str:
        definition = definition_of(group)
        lines = [
            (with_code(f"`{source.name}.{table}`: {why}."),)
            for source in Source.objects.filter(name__in=definition.sources).order_by("name")
            for table, why in resolution_of(definition, source).left_out.items()
        ]
        return format_html_join("", "<div>{}</div>", lines) or "Nothing."
