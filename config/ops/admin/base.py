"""Pages whose forms save through a package's actions, so that they obey the same rules as descant.yaml."""

from collections.abc import Callable
from functools import partial
from typing import Any

import yaml
from django import forms
from django.contrib import messages
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import redirect

from config.ops.errors import SetupError
from config.ops.manifest.document import Document
from workspace.common.errors import Problem
from workspace.tenants.admin_pages import ScopedAdmin, administered_by
from workspace.tenants.models import Tenant


def text_area(rows: int = 16) -> forms.Textarea:
    return forms.Textarea(
        {"rows": rows, "cols": 90, "spellcheck": "false", "style": "font-family: monospace"}
    )


class _Typed(Document):
    TOP_LEVEL = "`key: value` lines"


class YamlField(forms.CharField):
    def __init__(self, *, write_only: bool = False, rows: int = 16, **options: Any) -> None:
        super().__init__(widget=text_area(rows), max_length=500_000, strip=False, **options)
        self._write_only = write_only

    def prepare_value(self, value: Any) -> str:
        if self._write_only or not value:
            return ""
        return value if isinstance(value, str) else yaml.safe_dump(value, sort_keys=False, allow_unicode=True)

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)).strip():
            return {}
        try:
            return _Typed("This field", text.encode(), variables=False).data
        except SetupError as error:
            raise forms.ValidationError(str(error)) from None


class EditingAdmin(ScopedAdmin):
    #: Whether a tenant's admins may change its rows, as well as superusers.
    tenants_edit = False
    #: Fields that name a row, and so can't change.
    identity: tuple[str, ...] = ()

    def save(self, request: HttpRequest, row: Any, data: dict[str, Any]) -> Model:
        """Raises a Problem or a SetupError. `row` is unsaved if it is being added."""
        raise NotImplementedError

    def remove(self, request: HttpRequest, row: Any) -> None:
        raise NotImplementedError

    def has_add_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser or (self.tenants_edit and self.has_view_permission(request))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_add_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        page, base = self, super().get_form(request, obj, change, **options)

        class Form(base):  # type: ignore[misc,valid-type]
            instance: Model

            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                for name in self.fields.keys() & set(page.identity if obj else ()):
                    self.fields[name].disabled = True

            def _post_clean(self) -> None:
                """Saves here, so that a refusal is shown beside what was typed."""
                if self.errors:
                    return
                try:
                    with transaction.atomic():
                        before = (rows := page.get_queryset(request)).count()
                        saved = page.save(request, self.instance, self.cleaned_data)
                        # The actions update a row of the same name, as descant.yaml needs.
                        if not obj and rows.count() == before:
                            raise Problem("That one already exists. Open it from the list to change it.")
                        self.instance = saved
                except (Problem, SetupError) as error:
                    self.add_error(None, str(error))

        return Form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.related_model is Tenant:
            options |= {"queryset": administered_by(request.user).order_by("slug")}
            if db_field.null:
                options |= {"required": not request.user.is_superuser}
                options |= {"empty_label": "Every tenant"} if request.user.is_superuser else {}
        return super().formfield_for_foreignkey(db_field, request, **options)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """The form has saved it."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [str(row) for row in objs], {}, set(), []

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        # Past Django's transaction: the actions bring their own.
        return _or_why_not(self, request, partial(self._delete_view, request, object_id, extra_context))  # type: ignore[attr-defined]

    def response_action(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        return _or_why_not(self, request, partial(super().response_action, request, *args, **options))

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.remove(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.remove(request, row)


def _or_why_not(page: EditingAdmin, request: HttpRequest, view: Callable[[], Any]) -> Any:
    try:
        return view()
    except Problem as problem:
        page.message_user(request, str(problem), messages.ERROR)
        return redirect(f"admin:{page.opts.app_label}_{page.opts.model_name}_changelist")
