"""Metrics hold for every tenant, so only a superuser has these pages."""

from typing import Any, get_args

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html

from agents.harness.results import unpadded
from agents.metrics.replies import query_metrics
from agents.metrics.requests import MetricQuery
from agents.metrics.results import shown
from config.ops.admin.base import ManifestAdmin, YamlField, with_code
from config.ops.errors import SetupError
from config.ops.manifest.schema import checked
from datasources.metrics import actions
from datasources.metrics.definitions import Definition
from datasources.metrics.library import library_of
from datasources.metrics.models import Metric
from datasources.stores.aggregates import Grain
from datasources.stores.errors import StoreError
from datasources.stores.policy import PolicyError
from datasources.stores.scopes import scopes_of
from workspace.common.errors import Problem
from workspace.tenants import actions as tenants
from workspace.tenants.admin_editing import EXISTS

SHOWN_ROWS = 200


class MetricForm(forms.ModelForm):
    definition = YamlField(
        rows=20, help_text="`source`, `table`, `sum`, `time`, `by` and the rest, as in descant.yaml."
    )


class PreviewForm(forms.Form):
    tenant = forms.CharField(max_length=64, help_text="Its slug.")
    member = forms.CharField(
        required=False, max_length=254, help_text="An address. Empty for all that the tenant sees."
    )
    period = forms.CharField(required=False, max_length=100, help_text="Such as “last month” or “Q1 2026”.")
    grain = forms.ChoiceField(required=False, choices=[(each, each) for each in ("", *get_args(Grain))])
    by = forms.ChoiceField(required=False)


@admin.register(Metric)
class MetricAdmin(ManifestAdmin):
    form, tenant_path, identity = MetricForm, None, ("name",)
    list_display = ("name", "meaning", "source", "declared", "try_it")
    search_fields = ("name",)
    ordering = ("name",)
    fields = ("name", "definition")

    def meaning(self, row: Metric) -> str:
        return str(row.definition.get("description") or row.definition.get("formula", ""))

    def source(self, row: Metric) -> str:
        return str(row.definition.get("source", ""))

    @admin.display(description="")
    def try_it(self, row: Metric) -> str:
        return format_html('<a href="{}">Preview</a>', reverse("admin:metrics_metric_preview", args=[row.pk]))

    def save(self, request: HttpRequest, row: Metric, data: dict[str, Any]) -> Metric:
        name, definition = data["name"], checked(Definition, data["definition"])
        if not row.pk and Metric.objects.filter(name=name).exists():
            raise Problem(EXISTS)
        try:
            plans = actions.check({name: definition})
        except PolicyError as error:
            raise Problem(f"{'.'.join(map(str, error.path))}: {error}") from None
        return actions.save(name, definition, plans[name], declared=row.declared)

    def remove(self, request: HttpRequest, row: Metric) -> None:
        actions.remove(row)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.preview)
        return [path("<int:pk>/preview/", view, name="metrics_metric_preview"), *super().get_urls()]

    def preview(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied
        if not (metric := Metric.objects.filter(pk=pk).first()):
            raise Http404
        form = PreviewForm(request.GET or None, initial={"period": "last month"})
        form.fields["by"].choices = [(each, each) for each in ("", *_dimensions_of(metric))]  # type: ignore[attr-defined]
        context = {"opts": self.opts, "title": f"Preview {metric}", "metric": metric, "form": form}
        context["meaning"] = self.meaning(metric)
        try:
            if form.is_valid():
                context |= _worked_out(metric, form.cleaned_data, request.user.get_username())
        except (Problem, SetupError, StoreError) as error:
            context["trouble"] = with_code(str(error))
        return TemplateResponse(
            request, "admin/metrics/metric/preview.html", self.admin_site.each_context(request) | context
        )


def _dimensions_of(metric: Metric) -> list[str]:
    definitions = actions.stored_definitions()
    first, *others = (definitions[name].by for name in actions.parts_of([metric.name], definitions))
    return [name for name in first if all(name in each for each in others)]


def _worked_out(metric: Metric, chosen: dict[str, str], actor: str) -> dict[str, Any]:
    tenant = tenants.get_tenant(chosen["tenant"])
    member = tenants.get_member(tenant, chosen["member"]) if chosen["member"] else tenants.operator_of(tenant)
    if metric.name not in library_of(scopes_of(member)).metrics:
        raise Problem(
            "They don't have this metric, since it reads a source, table or column that they can't see."
        )
    body = {key: chosen[key] for key in ("period", "grain") if chosen[key]}
    asked = checked(MetricQuery, body | {"metrics": [metric.name], "by": [*filter(None, [chosen["by"]])]})
    found = query_metrics(member, asked, actor)
    rows = [[shown(unpadded(cell)) for cell in row] for row in found["rows"][:SHOWN_ROWS]]
    return {"columns": found["columns"], "rows": rows, "count": len(found["rows"])}
