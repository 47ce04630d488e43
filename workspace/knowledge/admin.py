from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from workspace.common.errors import Problem
from workspace.common.paths import normalized
from workspace.knowledge import actions as knowledge
from workspace.knowledge.models import Page, StoredSkill
from workspace.knowledge.skills.library import skills_for
from workspace.knowledge.skills.parsing import parse_skill
from workspace.tenants.admin_editing import EditingAdmin, text_area
from workspace.tenants.admin_pages import ALL, OWN_TENANT, covered
from workspace.tenants.models import Member


class SkillForm(forms.ModelForm):
    text = forms.CharField(label="SKILL.md", widget=text_area(24))


@admin.register(StoredSkill)
class SkillAdmin(EditingAdmin):
    form, tenants_edit, identity = SkillForm, True, ("tenant",)
    list_display = ("name", "tenant")
    list_filter = (OWN_TENANT,)
    ordering = ("name",)
    fields = ("tenant", "text")
    for_plain, edited_text = ALL, "text"

    @staticmethod
    def within_rights(member: Member) -> Q:
        return covered(member) & Q(name__in=list(skills_for(member))) if member.group_id else Q()

    def save(self, request: HttpRequest, row: StoredSkill, data: dict[str, Any]) -> StoredSkill:
        name = parse_skill(data["text"], row.name).name
        # The other one may be beyond this login's rights, and saving would replace it.
        if StoredSkill.objects.filter(tenant=data["tenant"], name=name).exclude(pk=row.pk).exists():
            raise Problem(f"A skill named `{name}` already exists. Choose another name.")
        knowledge.save_skill(data["tenant"], data["text"], row.name, row.rights)
        if not self.get_queryset(request).filter(name=name, tenant=data["tenant"]).exists():
            raise Problem(f"Your group has a list of skills, and `{name}` is not on it.")
        if row.pk and name != row.name:
            self.remove(request, row)
        return StoredSkill.objects.get(tenant=data["tenant"], name=name)

    def remove(self, request: HttpRequest, row: StoredSkill) -> None:
        knowledge.remove_skill(row.tenant, row.name)


class PageForm(forms.ModelForm):
    path = forms.CharField(max_length=255, widget=forms.TextInput({"size": 60}))
    text = forms.CharField(widget=text_area(24))


@admin.register(Page)
class PageAdmin(EditingAdmin):
    form, tenants_edit, identity = PageForm, True, ("tenant", "path")
    list_display = ("path", "layer", "tenant", "checked_at")
    list_filter = ("layer", OWN_TENANT)
    search_fields = ("path",)
    ordering = ("path", "layer")
    fields = ("tenant", "path", "text")
    for_plain, edited_text = ALL, "text"

    @staticmethod
    def within_rights(member: Member) -> Q:
        """Only what all of a tenant reads. Tables' pages, a group's included, are the operator's here."""
        return Q(layer=Page.Layer.WRITTEN, table="")

    @admin.display(boolean=True, description="For a group")
    def of_a_group(self, page: Page) -> bool:
        return bool(page.variant)

    def get_list_display(self, request: HttpRequest) -> Any:
        return [*super().get_list_display(request), *(["of_a_group"] if request.user.is_superuser else [])]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Page]:
        return super().get_queryset(request).exclude(layer=Page.Layer.RECALL)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and (not obj or obj.layer == Page.Layer.WRITTEN)

    def save(self, request: HttpRequest, row: Page, data: dict[str, Any]) -> Page:
        path = data["path"] if data["path"].startswith(knowledge.TABLES) else normalized(data["path"])
        if path.startswith(knowledge.TABLES) and not request.user.is_superuser:
            raise Problem("Only the operator writes tables' pages.")
        knowledge.write_page(data["tenant"], path, data["text"])
        return Page.objects.get(tenant=data["tenant"], path=path, layer=Page.Layer.WRITTEN)

    def remove(self, request: HttpRequest, row: Page) -> None:
        knowledge.discard_page(row)
