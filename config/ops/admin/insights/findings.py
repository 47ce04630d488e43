"""The plots, the groups of questions that went badly, and the queries that the model keeps writing."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from agents.insights import summaries
from agents.insights.mending.kinds import kind_of
from agents.insights.models import Mend, Observation
from agents.insights.subjects import comment_on
from agents.insights.summaries import Selection
from agents.insights.troubles import WORDING, refusals_in
from config.ops.admin.insights import plots
from config.ops.admin.insights.base import Filters, mend_links, page_of, shown, troubles_in
from workspace.common.text import text_or_json
from workspace.tenants.models import Tenant

FIRST_GROUPS, FIRST_QUERIES, MOST_QUERIES = 10, 5, 100
PLOTTED_TENANTS, LISTED_TENANTS = 5, 25


def overview(request: HttpRequest) -> HttpResponse:
    selection = (filters := Filters(request.GET)).selection
    tenants = summaries.by_tenant(selection)
    slugs = dict(
        Tenant.objects.filter(pk__in=[row["tenant_id"] for row in tenants[:LISTED_TENANTS]]).values_list(
            "pk", "slug"
        )
    )
    listed: list[dict[str, Any]] = [
        row | {"name": slugs.get(row["tenant_id"], "")} for row in tenants[:LISTED_TENANTS]
    ]
    names: dict[int, Any] = {row["tenant_id"]: row["name"] for row in listed[:PLOTTED_TENANTS]}
    weekly = summaries.by_week(selection.observations, list(names)) if tenants else []
    names |= {summaries.OTHERS: "Other tenants"} if any(row["series"] not in names for row in weekly) else {}
    weeks = _weeks(selection, weekly)
    for row in weekly:
        row["name"] = names[row["series"]]
    return shown(
        request,
        "overview",
        "Insights",
        filters=filters,
        totals={
            key: sum(row[key] for row in tenants) for key in ("questions", "went_badly_count", "unpriced")
        },
        legend=list(names.values()),
        plots=[plots.plot(figure, weekly, weeks, names) for figure in plots.FIGURES] if weekly else [],
        tenants=listed,
        unlisted=len(tenants) - len(listed),
        weekly=[row for row in reversed(weekly) if row["week"] >= weeks[0]],
        groups=_described(selection, list(summaries.groups(selection)[:FIRST_GROUPS])),
        ungrouped=selection.observations.filter(went_badly=True, cluster=None).count(),
        queries=_queries(selection, FIRST_QUERIES),
    )


def groups(request: HttpRequest) -> HttpResponse:
    selection = (filters := Filters(request.GET)).selection
    page = page_of(request, summaries.groups(selection))
    rows = _described(selection, list(page), page.start_index())
    return shown(request, "groups", "Questions that went badly", filters=filters, page=page, groups=rows)


def group(request: HttpRequest, cluster_id: int) -> HttpResponse:
    selection = (filters := Filters(request.GET)).selection
    if not (typical := summaries.most_typical(selection, [cluster_id]).get(cluster_id)):
        messages.info(request, "That group has no questions here. It may have been joined to another.")
        return redirect("insights:groups")
    members = selection.observations.filter(cluster=cluster_id)
    page = page_of(request, members.select_related("run__rating", "member", "tenant").order_by("-at", "pk"))
    refusals = refusals_in([each.pk for each in page if each.refused])
    harm = members.aggregate(**summaries.harm(), tenants=Count("tenant", distinct=True))
    return shown(
        request,
        "group",
        "A group of questions that went badly",
        section="groups",
        filters=filters,
        typical=typical,
        harm=harm,
        troubles=_troubles(harm),
        links=mend_links(typical.pk, Mend.Reach.GROUP),
        mends=_mends([cluster_id]).get(cluster_id, []),
        page=page,
        rows=[
            {
                "it": each,
                "troubles": troubles_in(each),
                "comment": comment_on(each),
                "refusal": refusals.get(each.pk),
            }
            for each in page
        ],
    )


def queries(request: HttpRequest) -> HttpResponse:
    selection = (filters := Filters(request.GET)).selection
    rows = _queries(selection, MOST_QUERIES)
    return shown(request, "queries", "Queries that the model keeps writing", filters=filters, queries=rows)


def _weeks(selection: Selection, weekly: Sequence[dict[str, Any]]) -> list[Any]:
    today = timezone.now().date()
    monday = today - timedelta(days=today.weekday())
    if selection.since or not weekly:
        return plots.weeks_until(monday, selection.since or monday)
    return plots.weeks_until(weekly[-1]["week"], weekly[0]["week"])


def _described(selection: Selection, rows: list[dict[str, Any]], first_rank: int = 1) -> list[dict[str, Any]]:
    ids = [row["cluster"] for row in rows]
    typical, mends = summaries.most_typical(selection, ids), _mends(ids)
    return [
        row
        | {"rank": rank, "typical": typical[row["cluster"]], "troubles": _troubles(row)}
        | {"mend": next(iter(mends.get(row["cluster"], ())), None)}
        for rank, row in enumerate(rows, first_rank)
        if row["cluster"] in typical
    ]


def _troubles(harm: dict[str, Any]) -> list[tuple[str, int]]:
    return [(words, count) for name, words in WORDING.items() if (count := harm[f"{name}_count"])]


def _mends(cluster_ids: list[int]) -> dict[int | None, list[dict[str, Any]]]:
    """Those in use first, each with how many of the group's questions have gone badly since."""
    found: dict[int | None, list[dict[str, Any]]] = {}
    mends = Mend.objects.filter(about__cluster__in=cluster_ids).select_related("about", "tenant")
    for mend in mends.order_by("-created_at"):
        assert mend.about
        row: dict[str, Any] = {"it": mend, "is_in_use": kind_of(mend).is_in_use}
        if row["is_in_use"]:
            later = Observation.objects.filter(cluster=mend.about.cluster_id, at__gt=mend.saved_at)
            row["since"] = later.filter(Selection(mend.tenant_id).condition).count()
        found.setdefault(mend.about.cluster_id, []).append(row)
    return {pk: sorted(rows, key=lambda row: not row["is_in_use"]) for pk, rows in found.items()}


def _queries(selection: Selection, limit: int) -> list[dict[str, Any]]:
    rows = summaries.repeated_queries(selection, limit)
    saved = Mend.objects.filter(shape__in=[row["shape"] for row in rows], saved_at__isnull=False)
    mends = {mend.shape: mend for mend in saved if kind_of(mend).is_in_use}
    for row in rows:
        links = {link["kind"]: link for link in mend_links(row["run"], Mend.Reach.QUERY, row["shape"])}
        row |= {
            "text": text_or_json(row["query"]),
            "link": links[Mend.Kind.METRIC],
            "mend": mends.get(row["shape"]),
        }
    return rows
