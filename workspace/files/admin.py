from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from workspace.common.errors import Conflict, Problem
from workspace.files import actions as files
from workspace.files.models import File
from workspace.files.reading import SHARED, Files
from workspace.tenants.admin_editing import EditingAdmin, text_area
from workspace.tenants.admin_pages import ALL, OWN_TENANT, covered
from workspace.tenants.logins import acting_as


class FileForm(forms.ModelForm):
    content = forms.CharField(widget=text_area(), strip=False)
    version = forms.IntegerField(widget=forms.HiddenInput, required=False)


@admin.register(File)
class FileAdmin(EditingAdmin):
    """Only shared files can be changed here. A member's own are theirs, and only a superuser sees them."""

    form, tenants_edit, identity = FileForm, True, ("tenant", "path")
    list_display = ("path", "tenant", "owner", "version", "size", "updated_at")
    list_filter = (OWN_TENANT,)
    search_fields = ("path",)
    ordering = ("tenant", "path")
    fields = ("tenant", "path", "content", "version")
    for_plain, edited_text = ALL, "content"
    within_rights = staticmethod(covered)

    def get_queryset(self, request: HttpRequest) -> QuerySet[File]:
        shown = Q() if request.user.is_superuser else Q(path__startswith=f"{SHARED}/")
        return super().get_queryset(request).filter(shown).exclude(content=None)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and (not obj or obj.path.startswith(f"{SHARED}/"))

    def save(self, request: HttpRequest, row: File, data: dict[str, Any]) -> File:
        if not Files.spell(data["path"]).startswith(f"{SHARED}/"):
            raise Problem(f"The path must start with {SHARED}/.")
        content = data["content"].replace("\r\n", "\n")
        if row.pk and data["version"] not in (None, row.version):
            raise Conflict("It has been changed since you opened it. Copy your text, and reload the page.")
        return files.write(
            Files(acting_as(request.user, data["tenant"])), data["path"], content, version=row.version
        )

    def remove(self, request: HttpRequest, row: File) -> None:
        files.erase(Files(acting_as(request.user, row.tenant)), row.path)
