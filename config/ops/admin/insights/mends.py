"""Drafting a mend, trying it and saving it."""

import uuid
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from agents.insights.mending import actions
from agents.insights.mending.drafting import draft
from agents.insights.mending.kinds import (
    KINDS,
    DefinitionKind,
    LabelKind,
    MetricKind,
    VerifiedKind,
    as_yaml,
    kind_of,
)
from agents.insights.models import Mend, Observation
from agents.insights.subjects import Subject, comment_on
from agents.insights.trying import trials
from config.ops.admin.base import YamlField, with_code
from config.ops.admin.insights.base import mend_links, observation_of, page_of, shown, troubles_in
from config.ops.admin.insights.trials import tally
from datasources.stores.models import Source
from workspace.common.errors import Problem
from workspace.tenants.admin_editing import text_area
from workspace.tenants.models import Tenant

TEXT_CHARS = 20_000
SHOWN_QUESTIONS = 6
_HELP: dict[str, str] = {
    Mend.Kind.DEFINITION: "A short wiki page, in Markdown. Say what the term means in your tables and columns.",
    Mend.Kind.LABEL: "What a column's codes mean, for all tenants. A code that is left empty is left out.",
    Mend.Kind.METRIC: "A metric, as in descant.yaml. It is for all tenants that have its source.",
    Mend.Kind.VERIFIED: "A verified query, as in descant.yaml. It answers its question without a model.",
}


class MendForm(forms.Form):
    #: Chosen when the page is shown, so that a second click makes no second mend.
    id = forms.UUIDField(widget=forms.HiddenInput, required=False)
    name = forms.CharField(max_length=64, widget=forms.TextInput({"size": 40}))
    tenant = forms.ModelChoiceField(
        Tenant.objects.order_by("slug"),
        label="For",
        required=False,
        empty_label="All tenants",
        to_field_name="slug",
    )
    text = forms.CharField(max_length=TEXT_CHARS, widget=text_area(14))
    vouched = forms.BooleanField(
        label="These are my product's own words, and no tenant's data", required=False
    )
    questions = forms.IntegerField(
        label="Questions to replay", min_value=1, max_value=trials.MOST_QUESTIONS, required=False
    )
    limit = forms.DecimalField(
        label="Cost limit, in dollars",
        min_value=Decimal("0.01"),
        max_value=trials.MOST_USD,
        decimal_places=2,
        required=False,
    )


def new(request: HttpRequest, run_id: UUID, kind: str) -> HttpResponse:
    reach, shape = request.GET.get("for", Mend.Reach.RUN), request.GET.get("shape", "")
    if (
        kind not in KINDS
        or reach not in Mend.Reach.values
        or (shape and not (shape.isdecimal() and len(shape) < 20))
    ):
        raise Http404
    subject = Subject(observation_of(run_id), reach, int(shape) if shape else None)
    mend, note = Mend(kind=kind), ""
    if not request.POST:
        drafted = draft(kind, subject)
        mend.name, mend.text, mend.tenant, note = drafted.name, drafted.text, drafted.tenant, drafted.note
    return _editor(request, mend, subject, f"Draft a {mend.get_kind_display()}", note)


def existing(request: HttpRequest, mend_id: UUID) -> HttpResponse:
    mend = get_object_or_404(Mend.objects.select_related("about__run", "about__tenant", "tenant"), pk=mend_id)
    if "discard" in request.POST and not mend.saved_at:
        actions.discard(mend)
        messages.success(request, "The draft was discarded.")
        return redirect("insights:mends")
    return _editor(request, mend, Subject.of(mend), f"The {mend}")


def listing(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Mend.objects.select_related("tenant").order_by("-created_at"))
    rows = [
        {"it": mend, "standing": _standing(mend), "trial": tally(mend.trials.order_by("-started_at").first())}
        for mend in page
    ]
    return shown(request, "mends", "Mends", page=page, rows=rows)


def _editor(
    request: HttpRequest, mend: Mend, subject: Subject | None, title: str, note: str = ""
) -> HttpResponse:
    initial = {"id": uuid.uuid4(), "name": mend.name, "tenant": mend.tenant, "text": mend.text}
    initial |= {"questions": trials.USUAL_QUESTIONS, "limit": f"{trials.USUAL_USD:.2f}"}
    form, context = MendForm(request.POST or None, initial=initial), dict[str, Any]()
    form.fields["text"].label = mend.get_kind_display().capitalize()
    if not KINDS[mend.kind].has_tenant:
        del form.fields["tenant"]
    edited = mend
    if subject and form.is_valid():
        try:
            edited = _edited(request, mend, subject, form.cleaned_data)
            return _acted_on(request, edited, form.cleaned_data)
        except forms.ValidationError as error:
            form.add_error("text", error)
        except Problem as problem:
            context = {
                "refusal": with_code(str(problem)),
                "may_vouch": problem.code == actions.MAY_BE_PRIVATE,
            }
    if edited.change:
        declaration = kind_of(edited).declaration()
        context |= {"declaration": declaration and as_yaml(declaration), "home": _home(mend)}
    if is_stored := Mend.objects.filter(pk=mend.pk).exists():
        context |= {
            "standing": _standing(mend),
            "trials": [*map(tally, mend.trials.order_by("-started_at")[:10])],
        }
    if subject:
        context |= {
            "links": mend_links(subject.about.pk, subject.reach, subject.shape),
            "affected": subject.affected.count(),
            "rows": [
                {"it": each, "troubles": troubles_in(each), "comment": comment_on(each)}
                for each in _most_telling(subject)
            ],
        }
    about = {
        "mend": mend,
        "subject": subject,
        "is_stored": is_stored,
        "help": _HELP[mend.kind],
        "note": with_code(note),
    }
    return shown(request, "mend", title, section="mends", form=form, **about, **context)


def _most_telling(subject: Subject) -> list[Observation]:
    different = {(each.run.question, comment_on(each)): each for each in subject.latest}
    return sorted(different.values(), key=lambda each: not comment_on(each))[:SHOWN_QUESTIONS]


def _edited(request: HttpRequest, mend: Mend, subject: Subject, typed: dict[str, Any]) -> Mend:
    """What has been saved stays as it is, so a change to it is a new draft."""
    name, tenant, text = typed["name"], typed.get("tenant"), typed["text"].replace("\r\n", "\n")
    is_unchanged = (name, tenant, text) == (mend.name, mend.tenant, mend.text)
    if mend.saved_at and is_unchanged and kind_of(mend).is_in_use:
        return mend
    id = mend.pk if mend.change and not mend.saved_at else typed["id"] or uuid.uuid4()
    edited = Mend(
        id=id, kind=mend.kind, name=name, tenant=tenant, text=text, author=request.user.get_username()
    )
    written = text if mend.kind == Mend.Kind.DEFINITION else YamlField().clean(text)
    vouched = typed["vouched"] or (is_unchanged and bool(mend.change))
    actions.keep_draft(edited, subject, written, vouched=vouched)
    return edited


def _acted_on(request: HttpRequest, mend: Mend, typed: dict[str, Any]) -> HttpResponse:
    if "save" in request.POST:
        actions.put_in_use(mend)
        messages.success(request, f"The {mend} was saved, and real turns now use it.")
        return redirect("insights:mend", mend.pk)
    trial = trials.start(
        mend, typed["questions"] or trials.USUAL_QUESTIONS, typed["limit"] or trials.USUAL_USD
    )
    return redirect("insights:trial", trial.pk)


def _standing(mend: Mend) -> str:
    if not mend.saved_at:
        return "Draft"
    if not kind_of(mend).is_in_use:
        return "Replaced by descant.yaml" if mend.taken_over else "Changed or removed since"
    return "In use, and in descant.yaml" if mend.taken_over else "In use"


def _home(mend: Mend) -> str:
    """The admin's own page for what it saved."""
    with suppress(Source.DoesNotExist):
        match kind_of(mend) if mend.saved_at else None:
            case DefinitionKind(page=page) if page:
                return reverse("admin:knowledge_page_change", args=[page.pk])
            case MetricKind(row=row) | VerifiedKind(row=row) if row:
                return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])
            case LabelKind():
                return reverse(
                    "admin:stores_source_change", args=[Source.objects.get(name=mend.change["source"]).pk]
                )
    return ""
