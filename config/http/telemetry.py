"""Read from PostgreSQL and Redis at each scrape, so that any web process speaks for the whole installation."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from statistics import quantiles
from typing import Any

from django.conf import settings
from django.db.models import Count, F, Max, Min, QuerySet, Sum
from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from agents.api.live.wakeups import wakeups
from agents.harness.events import EventType
from agents.llm import limiter
from agents.models import Event, Run, Spend, Step
from agents.models.states import HOLDING_A_PLACE, WANTING_A_PLACE, State
from agents.runs.durability import workers
from agents.runs.durability.leases import claimable, lease_time
from approvals.models import Approval
from datasources.integrations.models import ToolUsage
from datasources.stores.models import Circuit
from scheduler.models import Alert, Schedule

RECENT = timedelta(minutes=5)
_TOKENS = ("input", "cache_read", "cache_write", "output")


class Figures:
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        recent = Run.objects.filter(finished_at__gte=now - RECENT)
        yield _gauge(
            "runs",
            "Unfinished runs.",
            "status",
            _by_status(Run.objects.filter(finished_at=None), "queued running awaiting_approval"),
        )
        yield _gauge(
            "recent_runs",
            "Runs that ended in the last five minutes.",
            "status",
            _by_status(recent, "done failed cancelled"),
        )
        unbroken = (
            recent.filter(paused_at=None)
            .exclude(kind__in=Run.SCHEDULED_KINDS)
            .annotate(took=F("finished_at") - F("created_at"))
        )
        if (
            len(
                seconds := [took.total_seconds() for took in unbroken.values_list("took", flat=True)[:10_000]]
            )
            > 1
        ):
            cuts = quantiles(seconds, n=20, method="inclusive")
            yield _gauge(
                "recent_run_seconds",
                "Of those chat turns that did not pause.",
                "share",
                {"0.5": cuts[9], "0.95": cuts[18]},
            )
        for name, help, oldest in (
            (
                "waiting_run_seconds",
                "The longest that a chat turn has now been waiting for a place or a worker.",
                {"at": min(_waiting_since(), default=None)},
            ),
            (
                "schedule_lag_seconds",
                "How overdue the next schedule is.",
                Schedule.objects.aggregate(at=Min("next_due_at")),
            ),
            (
                "alert_lag_seconds",
                "How overdue the next alert is.",
                Alert.objects.aggregate(at=Min("next_due_at")),
            ),
        ):
            yield GaugeMetricFamily(
                f"descant_{name}", help, max(0, (now - (oldest["at"] or now)).total_seconds())
            )
        yield _gauge(
            "steps", "Steps for or in a worker.", "status", _by_status(Step.objects.all(), "ready running")
        )
        yield from _capacity()
        yield GaugeMetricFamily(
            "descant_pending_approvals",
            "Waiting for a person.",
            Approval.objects.filter(status="pending").count(),
        )
        yield GaugeMetricFamily(
            "descant_open_circuits", "Paused tables.", Circuit.objects.exclude(retry_at=None).count()
        )
        yield GaugeMetricFamily(
            "descant_listeners", "Sockets and event streams on this web process.", wakeups.count()
        )
        yield from _spending()
        yield _providers()
        calls = CounterMetricFamily(
            "descant_integration_calls", "Calls of integrations' tools.", labels=["outcome"]
        )
        for outcome, count in ToolUsage.objects.values_list("outcome").annotate(Sum("calls")):
            calls.add_metric([outcome], count)
        yield calls


def _waiting_since() -> Iterator[datetime]:
    chat = Run.objects.filter(finished_at=None).exclude(kind__in=Run.SCHEDULED_KINDS)
    steps = Step.objects.filter(run__in=chat.filter(state=State.RUNNING))
    at_work = steps.filter(status=Step.Status.RUNNING).exclude(claimable(lease_time()))
    stalled = chat.filter(pk__in=steps.filter(claimable(lease_time())).values("run"))
    decided = Event.objects.filter(run__in=chat.filter(state=State.RESUMING), type=EventType.DECISION)
    for times in (
        chat.filter(state__in=[State.WAITING, State.ADMITTED]).annotate(since=F("created_at")),
        decided.values("run").annotate(since=Max("at")),
        stalled.exclude(pk__in=at_work.values("run")).annotate(since=Max("steps__seen_at")),
    ):
        yield from filter(None, times.order_by("since").values_list("since", flat=True)[:1])


def _capacity() -> Iterator[Metric]:
    live, chat = workers.capacity(), Run.objects.exclude(kind__in=Run.SCHEDULED_KINDS)
    yield GaugeMetricFamily("descant_workers", "Workers that are alive.", live.workers)
    places = {
        "all": min(live.places, settings.DESCANT_RUNS),
        "taken": chat.filter(state__in=HOLDING_A_PLACE).count(),
        "wanted": chat.filter(state__in=WANTING_A_PLACE).count(),
    }
    yield _gauge("places", "Places for chat turns, and the turns that wait for one.", "kind", places)


def _providers() -> Metric:
    help = "Calls that are running and waiting, and the limit that has been learnt."
    gauge = GaugeMetricFamily("descant_provider_calls", help, labels=["provider", "kind"])
    for provider, figures in limiter.figures().items():
        for kind, value in figures.items():
            gauge.add_metric([provider, kind], value)
    return gauge


def _spending() -> Iterator[Metric]:
    calls = CounterMetricFamily("descant_model_calls", "Model calls.", labels=["model"])
    cost = CounterMetricFamily("descant_model_usd", "Their cost, where the price is known.", labels=["model"])
    tokens = CounterMetricFamily("descant_model_tokens", "Their tokens.", labels=["model", "kind"])
    sums = (Sum(name) for name in ("calls", "cost_usd", *(f"{kind}_tokens" for kind in _TOKENS)))
    for model, count, usd, *amounts in Spend.objects.values_list("model").annotate(*sums):
        calls.add_metric([model], count)
        cost.add_metric([model], float(usd))
        for kind, amount in zip(_TOKENS, amounts, strict=True):
            tokens.add_metric([model, kind], amount)
    yield from (calls, cost, tokens)


def _by_status(rows: QuerySet[Any], statuses: str) -> dict[str, int]:
    counts = rows.filter(status__in=statuses.split()).values_list("status").annotate(Count("pk"))
    return dict.fromkeys(statuses.split(), 0) | dict(counts)


def _gauge(name: str, help: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"descant_{name}", help, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
