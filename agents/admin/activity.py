"""Runs and the audit log."""

import json
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from agents import actions
from agents.api.plain import events, objects
from agents.api.plain.shapes import Quoted, pick, prose
from agents.api.rendering import render
from agents.api.routes.accounts import AuditDetail
from agents.harness.events import EventType
from agents.models import Rating, Run, StoredResult
from agents.runs.answer.withheld import as_shown, shown_data
from workspace.common.text import counted, shorten
from workspace.tenants.actions import detail_for
from workspace.tenants.admin_pages import (
    BY_TENANT,
    OWN_TENANT,
    PrivateRowsAdmin,
    ScopedAdmin,
    covered,
    is_plain,
)
from workspace.tenants.models import AuditEntry, Member
from workspace.tenants.rights import Rights

MOST_LINES, LINE_CHARS = 500, 20_000
MOST_RESULTS, MOST_ROWS = 40, 20
_NOT_IN_TIMELINE = (EventType.TEXT, EventType.THINKING, EventType.RESET, EventType.USAGE, EventType.FINALIZE)


@admin.register(Run)
class RunAdmin(PrivateRowsAdmin):
    list_display = ("__str__", "status", "answered_by", "seconds", "cost", "member", "tenant", "created_at")
    list_filter = ("status", "rating__score", "engine", "kind", BY_TENANT)
    search_fields = ("question", "member__email")
    ordering = ("-created_at",)
    show_full_result_count = False
    fields = (
        "question",
        "outcome",
        "rated",
        "status",
        "answered_by",
        "seconds",
        "cost",
        "member",
        "tenant",
        "created_at",
    )
    for_plain = (
        "__str__",
        "question",
        "outcome",
        "status",
        "answered_by",
        "seconds",
        "member",
        "tenant",
        "created_at",
    )
    actions = ("cancel",)

    @staticmethod
    def within_rights(member: Member) -> Q:
        """A run's question stays its asker's. `get_object` and the timeline withhold the rest."""
        return Q()

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Run | None:
        run = super().get_object(request, *args, **kwargs)
        return run and as_shown(run, self.reader(request.user, run.tenant).rights)

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        has_cause = request.user.is_superuser and obj and obj.brain_error
        return [*super().get_fields(request, obj), *["cause"] * bool(has_cause)]

    @admin.display(description="Cause of the failure")
    def cause(self, run: Run) -> str:
        return str(run.brain_error["message"])

    def outcome(self, run: Run) -> str | None:
        return answer_as_html(run) if run.answer else run.error and run.error["message"]

    @admin.display(description="Rating")
    def rated(self, run: Run) -> str | None:
        rating = Rating.objects.filter(run=run).first()
        return f"{rating.get_score_display()}. {rating.comment}" if rating else None

    @admin.display(description="Outcome")
    def plain_outcome(self, run: Run) -> Any:
        quoted = Quoted(run.pk)
        return (
            prose(run.answer["answer"], quoted)
            if run.answer
            else run.error and objects.error(run.error, quoted)["message"]
        )

    def answered_by(self, run: Run) -> str:
        return str((run.answer or {}).get("engine", run.engine))

    def seconds(self, run: Run) -> str | None:
        return f"{(run.finished_at - run.created_at).total_seconds():.1f}" if run.finished_at else None

    def cost(self, run: Run) -> str:
        if run.calls.filter(cost_usd=None).exists():
            return "unknown"
        return f"${run.calls.aggregate(usd=Sum('cost_usd', default=0))['usd']:.4f}"

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        run = kwargs["obj"]
        reader, plain = self.reader(request.user, run.tenant), is_plain(request.user)
        context["timeline"] = _timeline(run, reader.rights, plain=plain)
        context["results"] = [] if plain else _results(run, reader)
        return super().render_change_form(request, context, *args, **kwargs)

    @admin.action(description="Cancel")
    def cancel(self, request: HttpRequest, runs: QuerySet[Run]) -> None:
        for run in runs.filter(finished_at=None):
            self.attempt(request, partial(actions.cancel, run.conversation_id, run.pk), f"Cancelled {run}")


def answer_as_html(run: Run) -> str:
    return format_html('<div class="answer">{}</div>', mark_safe(render(run.answer)))  # `render` cleans it.


def _results(run: Run, reader: Member) -> list[dict[str, Any]]:
    """Its own, and earlier ones that its answer cites."""
    cited = [int(each["id"].removeprefix("r")) for each in (run.answer or {}).get("citations", [])]
    stored = StoredResult.objects.filter(Q(run=run) | Q(number__in=cited), conversation=run.conversation_id)
    return [
        {
            "title": f"r{each.number}, from {each.source}: {counted(len(each.rows), 'row')}",
            "query": each.query
            if isinstance(each.query, str)
            else json.dumps(each.query, ensure_ascii=False),
            "columns": each.columns,
            "rows": [[shorten(str(cell), 300) for cell in row] for row in each.rows[:MOST_ROWS]],
            "is_cut": len(each.rows) > MOST_ROWS,
        }
        for each in stored.order_by("number")[:MOST_RESULTS]
        if reader.is_operator or reader.rights.covers_now(each.rights)
    ]


def _timeline(run: Run, rights: Rights, *, plain: bool) -> list[dict[str, Any]]:
    lines, quoted = [], Quoted(run.pk)
    for event in run.events.exclude(type__in=_NOT_IN_TIMELINE).order_by("seq")[:MOST_LINES]:
        if not (shown := shown_data(run, rights, event.seq, event.type, event.data)) and event.data:
            lines.append((event.at, "", event.type, "Withheld, because your rights have changed since."))
            continue
        event.data = shown
        data = events.event(vars(event), quoted)["data"] if plain else event.data
        who = f"clone {clone}" if (clone := data.get("clone")) else ""
        said = {
            key: value
            for key, value in data.items()
            if value and key not in ("clone", "id", "schema", "files")
        }
        text = "; ".join(
            f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for key, value in said.items()
        )
        lines.append((event.at, who, event.type, shorten(text, LINE_CHARS)))
    for call in () if plain else run.calls.all()[:MOST_LINES]:
        fresh = call.input_tokens + call.cache_write_tokens
        tokens = f"{fresh:,} in, {call.cache_read_tokens:,} cached, {call.output_tokens:,} out"
        lines.append((call.at, call.purpose, "model call", f"{call.model}, {call.ms:,} ms, {tokens}"))
    return [
        {"seconds": max(0, (at - run.created_at).total_seconds()), "who": who, "what": what, "detail": detail}
        for at, who, what, detail in sorted(lines, key=lambda line: line[0])
    ]


@admin.register(AuditEntry)
class AuditAdmin(ScopedAdmin):
    list_display = ("at", "tenant", "actor", "action", "target", "outcome")
    list_filter = ("outcome", "action", OWN_TENANT)
    search_fields = ("actor", "target")
    ordering = ("-id",)
    show_full_result_count = False
    fields = (*list_display, "run_id", "details")
    for_plain = ("at", "tenant", "actor", "action", "target", "outcome", "run_id", "details")
    within_rights = staticmethod(covered)

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> AuditEntry | None:
        entry: AuditEntry | None = super().get_object(request, *args, **kwargs)
        if entry:
            entry.detail = detail_for(self.reader(request.user, entry.tenant), entry)
        return entry

    def details(self, entry: AuditEntry) -> str:
        return _lines(entry.detail)

    @admin.display(description="Details")
    def plain_details(self, entry: AuditEntry) -> str:
        return _lines(pick(AuditDetail, entry.detail, Quoted(entry.run_id)))


def _lines(detail: dict[str, Any]) -> str:
    return "\n".join(f"{key}: {value}" for key, value in detail.items())
