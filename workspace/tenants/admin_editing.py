"""Pages whose forms save through a package's actions, so that they obey the same rules as descant.yaml."""

from collections.abc import Callable
from copy import copy, deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import unquote
from django.db.models import Model, QuerySet
from django.forms.models import ModelFormOptions
from django.http import HttpRequest
from django.shortcuts import redirect

from workspace.common.errors import Problem
from workspace.tenants.admin_pages import ScopedAdmin
from workspace.tenants.models import Tenant

EXISTS = "That one already exists. Open it from the list to change it."


def text_area(rows: int = 16) -> forms.Textarea:
    return forms.Textarea(
        {"rows": rows, "cols": 90, "spellcheck": "false", "style": "font-family: monospace"}
    )


class ActionForm(forms.Form):
    """Checks each field and leaves its row alone. A ModelForm would copy the fields into the row as it validates."""

    model: type[Model]
    #: Why the action refused what was typed.
    refusal = ""
    #: What a field starts with, where that isn't the row's own value.
    shown: dict[str, Any] = {}

    def __init__(self, *args: Any, instance: Model | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.instance = instance or self.model()
        # The admin looks here for the labels of read-only fields.
        self._meta: Any = ModelFormOptions(SimpleNamespace(model=self.model))  # type: ignore[arg-type]
        if instance:
            self.initial = forms.model_to_dict(instance, list(self.fields)) | self.shown

    def clean(self) -> None:
        if self.refusal:
            raise forms.ValidationError(self.refusal)


class EditingAdmin(ScopedAdmin):
    #: Whether a tenant's admins may change its rows, as well as superusers.
    tenants_edit = False
    #: Fields that name a row, and so can't change.
    identity: tuple[str, ...] = ()
    #: The errors of `save` that are shown in the form.
    refusals: tuple[type[Exception], ...] = (Problem,)

    def save(self, request: HttpRequest, row: Any, data: dict[str, Any]) -> Model:
        """Raises one of `refusals`. `row` is as it was stored, or empty if it is being added."""
        raise NotImplementedError

    def remove(self, request: HttpRequest, row: Any) -> None:
        raise NotImplementedError

    def has_add_permission(self, request: HttpRequest) -> bool:
        may_edit = (
            self.tenants_edit and self.has_view_permission(request) and not self.only_reads(request.user)
        )
        return request.user.is_superuser or may_edit

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_add_permission(request) and not self.only_reads(request.user, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        model_form = super().get_form(request, obj, change, **options)
        if change and not self.has_change_permission(request, obj):
            return model_form  # It is only shown.
        fields = deepcopy(model_form.base_fields)
        for name in fields.keys() & set(self.identity if obj else ()):
            fields[name].disabled = True
        return type(
            "Form", (ActionForm,), {**fields, "model": self.model, "refusal": getattr(request, "refusal", "")}
        )

    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        try:
            return super().changeform_view(request, *args, **options)
        except self.refusals as refusal:
            # Django has rolled the save back. This time the form fails, and shows why beside what was typed.
            request.refusal = str(refusal)  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **options)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.related_model is Tenant:
            options |= {"queryset": self.tenants_of(request.user).order_by("slug")}
            if db_field.null:
                options |= {"required": not request.user.is_superuser}
                options |= {"empty_label": "Every tenant"} if request.user.is_superuser else {}
        return super().formfield_for_foreignkey(db_field, request, **options)

    def existing(self, request: HttpRequest) -> QuerySet[Any]:
        """The rows that can't be added again."""
        return self.get_queryset(request)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> Any:
        return form.instance

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        before = self.existing(request).count()
        obj.pk = self.save(request, obj, form.cleaned_data).pk
        # An action updates a row of the same name, as descant.yaml needs. Adding one here must not.
        if not change and self.existing(request).count() == before:
            raise Problem(EXISTS)
        obj.refresh_from_db()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        """The action has saved all that there is."""

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        return [str(row) for row in objs], {}, set(), []

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> Any:
        """Django would delete inside one transaction, but erasing a tenant has to commit as it goes."""
        row = self.get_object(request, unquote(object_id)) if request.POST else None
        if not (row and self.has_delete_permission(request, row)):
            return super().delete_view(request, object_id, extra_context)

        def delete() -> Any:
            shown = copy(row)  # Deleting a row clears its key.
            self.remove(request, row)
            self.log_deletions(request, [shown])  # type: ignore[arg-type]
            return self.response_delete(request, str(shown), shown.pk)

        return _or_why_not(self, request, delete)

    def response_action(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        return _or_why_not(self, request, partial(super().response_action, request, *args, **options))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        for row in queryset:
            self.remove(request, row)


def _or_why_not(page: EditingAdmin, request: HttpRequest, view: Callable[[], Any]) -> Any:
    try:
        return view()
    except Problem as problem:
        page.message_user(request, str(problem), messages.ERROR)
        return redirect(f"admin:{page.opts.app_label}_{page.opts.model_name}_changelist")
