"""What the pages share."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django import forms
from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone

from agents.insights import observing
from agents.insights.models import Mend, Observation
from agents.insights.summaries import Selection
from agents.insights.troubles import WORDING
from workspace.tenants.models import Tenant

PAGE_ROWS = 25


class Filters(forms.Form):
    tenant = forms.ModelChoiceField(
        Tenant.objects.order_by("slug"), required=False, empty_label="All tenants", to_field_name="slug"
    )
    weeks = forms.TypedChoiceField(
        label="Period",
        required=False,
        coerce=int,
        choices=[("", "All time"), (1, "This week"), *((each, f"Last {each} weeks") for each in (4, 12, 52))],
    )

    @property
    def selection(self) -> Selection:
        self.is_valid()
        tenant, weeks = self.cleaned_data.get("tenant"), self.cleaned_data.get("weeks")
        today = timezone.now().date()
        since = today - timedelta(days=today.weekday(), weeks=weeks - 1) if weeks else None
        return Selection(tenant.pk if tenant else None, since)

    @property
    def query(self) -> str:
        """For links that keep the choice."""
        chosen = {name: self.data[name] for name in self.fields if self.data.get(name)}
        return f"?{urlencode(chosen)}" if chosen else ""


def shown(request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
    context = admin.site.each_context(request) | {"title": title, "section": template} | context
    return TemplateResponse(request, f"admin/insights/{template}.html", context)


def page_of(request: HttpRequest, rows: Any) -> Page[Any]:
    return Paginator(rows, PAGE_ROWS).get_page(request.GET.get("page"))


def observation_of(run_id: UUID) -> Observation:
    """A run that has only just ended may not have been observed yet."""
    found = Observation.objects.filter(run__in=observing.observable().filter(pk=run_id))
    if not found.exists():
        observing.observe([run_id])
    if not (observation := found.select_related("run", "tenant", "member").first()):
        raise Http404("That run has gone, has not ended, or was not a person's question.")
    return observation


def mend_links(run_id: UUID, reach: str, shape: int | None = None) -> list[dict[str, str]]:
    query = urlencode({"for": reach, **({"shape": shape} if shape else {})})
    links = [
        {
            "kind": kind,
            "text": f"Draft a {label}",
            "url": f"{reverse('insights:new_mend', args=[run_id, kind])}?{query}",
        }
        for kind, label in Mend.Kind.choices
    ]
    return [
        *links,
        {"kind": "exam", "text": "Draft an exam item", "url": reverse("insights:exam_item", args=[run_id])},
    ]


def troubles_in(observation: Observation) -> list[str]:
    return [words for name, words in WORDING.items() if getattr(observation, name)]
