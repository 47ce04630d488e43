"""Skills, the wiki, verified queries and files."""

from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest

from agents.ratings import parsed_entry
from agents.verified import actions as verified
from agents.verified.models import VerifiedQuery
from config.ops.admin.base import EditingAdmin, YamlField, text_area
from workspace.artifacts import actions as artifacts
from workspace.artifacts import links
from workspace.artifacts.models import Artifact
from workspace.artifacts.reading import live_links
from workspace.common.errors import Problem
from workspace.common.paths import normalized
from workspace.files import actions as files
from workspace.files.models import File
from workspace.files.reading import SHARED, Files
from workspace.knowledge import actions as knowledge
from workspace.knowledge.models import Page, StoredSkill
from workspace.tenants.admin_pages import ALL, BY_TENANT, OWN_TENANT, PrivateRowsAdmin
from workspace.tenants.logins import acting_as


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

    def save(self, request: HttpRequest, row: StoredSkill, data: dict[str, Any]) -> StoredSkill:
        name = knowledge.save_skill(data["tenant"], data["text"], row.name)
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

    def get_queryset(self, request: HttpRequest) -> QuerySet[Page]:
        pages = super().get_queryset(request).exclude(layer=Page.Layer.RECALL)
        return pages if request.user.is_superuser else pages.filter(layer=Page.Layer.WRITTEN, table="")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and (not obj or obj.layer == Page.Layer.WRITTEN)

    def save(self, request: HttpRequest, row: Page, data: dict[str, Any]) -> Page:
        path = data["path"] if data["path"].startswith(knowledge.TABLES) else normalized(data["path"])
        if path.startswith(knowledge.TABLES) and not request.user.is_superuser:
            raise Problem("Only the operator writes tables' pages.")
        knowledge.write_page(data["tenant"], path, data["text"])
        return Page.objects.get(tenant=data["tenant"], path=path, layer=Page.Layer.WRITTEN)

    def remove(self, request: HttpRequest, row: Page) -> None:
        knowledge.remove_page(row.tenant, row.path)


class VerifiedForm(forms.ModelForm):
    definition = YamlField(
        rows=24, help_text="`question`, `queries`, `answer` and the rest, as in descant.yaml."
    )


@admin.register(VerifiedQuery)
class VerifiedAdmin(EditingAdmin):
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


class FileForm(forms.ModelForm):
    content = forms.CharField(widget=text_area(), strip=False)


@admin.register(File)
class FileAdmin(EditingAdmin):
    """Only shared files can be changed here. A member's own are theirs, and only a superuser sees them."""

    form, tenants_edit, identity = FileForm, True, ("tenant", "path")
    list_display = ("path", "tenant", "owner", "version", "size", "updated_at")
    list_filter = (OWN_TENANT,)
    search_fields = ("path",)
    ordering = ("tenant", "path")
    fields = ("tenant", "path", "content")
    for_plain, edited_text = ALL, "content"

    def get_queryset(self, request: HttpRequest) -> QuerySet[File]:
        shown = Q() if request.user.is_superuser else Q(path__startswith=f"{SHARED}/")
        return super().get_queryset(request).filter(shown).exclude(content=None)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and (not obj or obj.path.startswith(f"{SHARED}/"))

    def save(self, request: HttpRequest, row: File, data: dict[str, Any]) -> File:
        if not Files.spell(data["path"]).startswith(f"{SHARED}/"):
            raise Problem(f"The path must start with {SHARED}/.")
        content = data["content"].replace("\r\n", "\n")
        return files.write(
            Files(acting_as(request.user, data["tenant"])), data["path"], content, version=row.version
        )

    def remove(self, request: HttpRequest, row: File) -> None:
        files.erase(Files(acting_as(request.user, row.tenant)), row.path)


@admin.register(Artifact)
class ArtifactAdmin(PrivateRowsAdmin):
    list_display = fields = ("name", "size", "public", "member", "tenant", "created_at", "expires_at")
    for_plain = ALL
    list_filter = (BY_TENANT,)
    ordering = ("-created_at",)
    actions = ("revoke", "erase")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Artifact]:
        ready = super().get_queryset(request).filter(status=Artifact.Status.READY).exclude(member=None)
        return ready.annotate(is_public=Exists(live_links().filter(artifact=OuterRef("pk"))))

    @admin.display(boolean=True, description="Public link", ordering="is_public")
    def public(self, file: Any) -> bool:
        return bool(file.is_public)

    @admin.action(description="Revoke its public links")
    def revoke(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for file in chosen:
            self.attempt(
                request, partial(links.revoke, file.member, file.pk), f"Revoked the public links to {file}."
            )

    @admin.action(description="Delete for good")
    def erase(self, request: HttpRequest, chosen: QuerySet[Any]) -> None:
        for file in chosen:
            self.attempt(request, partial(artifacts.delete, file.member, file.pk), f"Deleted {file}.")
