"""Gets each recipe worked out once for all the viewers of one scope.

A viewer asks for a reading by its key. Whoever inserts or renews the row sends the task, and everybody reads the
row. A lost task or a dead worker leaves a row that has waited too long, and the next viewer renews that.
"""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from celery import current_app
from django.conf import settings
from django.utils import timezone

from agents.boards.models import Reading
from agents.boards.outcomes import FORBIDDING, Outcome
from agents.boards.recipes import Recipe
from agents.boards.replaying import longest_seconds, replay
from agents.runs.durability.queue import publish
from datasources.metrics.library import library_of
from datasources.stores.scopes import scopes_of
from workspace.common.text import digest, storable_json
from workspace.db.statements import execute
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

Status = Reading.Status

TASK = "descant.read_tile"
#: Nothing is worked out again sooner than this, however often it is refreshed or however it failed.
LEAST_SECONDS = 5
#: For one tenant. Further tiles stay `loading` until there is room.
MOST_UNFINISHED = 60
KEPT = timedelta(hours=1)

_WANT = f"""
    INSERT INTO {Reading._meta.db_table} AS reading (key, tenant_id, member_id, recipe, status, at, era)
    SELECT key, %(tenant)s, %(member)s, recipe, 'wanted', %(now)s, %(era)s
    FROM unnest(%(keys)s::text[], %(recipes)s::text[]) AS wanted (key, recipe) ORDER BY key
    ON CONFLICT (key) DO UPDATE
    SET member_id = excluded.member_id, status = 'wanted', at = excluded.at, era = excluded.era, outcome = NULL
    WHERE reading.at < %(unless_since)s
    RETURNING id
"""


class Viewpoint:
    """All that a tile's rows depend on, other than its recipe and the data."""

    def __init__(self, member: Member) -> None:
        scopes = scopes_of(member)
        self.member = scopes[0].member if scopes else member
        self.library = library_of(scopes)
        tenant = self.member.tenant
        self.today = timezone.now().astimezone(ZoneInfo(tenant.timezone)).date()
        seen = [(each.source.name, each.source.version, each.stamp, each.has_group) for each in scopes]
        self._stamp = digest(tenant.pk, tenant.timezone, self.today, self.library.version, seen)

    def key_for(self, recipe: Recipe) -> str:
        return digest(self._stamp, recipe.stored())


def outcomes_for(
    viewpoint: Viewpoint, recipes: Mapping[str, Recipe], asked_at: datetime, max_age: float
) -> dict[str, Outcome]:
    """By key, for those that are ready. The others are set going. `asked_at` is when the viewer began to wait."""
    now, tenant = timezone.now(), viewpoint.member.tenant
    ready, unneeded = {}, set()
    for reading in Reading.objects.filter(key__in=recipes).defer("recipe"):
        if reading.status in Reading.UNFINISHED:
            patience = LEAST_SECONDS + longest_seconds() * (reading.status == Status.RUNNING)
            if (now - reading.at).total_seconds() < patience:
                unneeded.add(reading.key)
            continue
        lasts = max_age if reading.status != Status.FAILED and reading.era >= tenant.era else 0
        if (asked_at - reading.at).total_seconds() < max(lasts, LEAST_SECONDS):
            ready[reading.key] = Outcome.model_validate(reading.outcome)
    if wanted := [key for key in recipes if key not in ready and key not in unneeded]:
        _want(viewpoint.member, {key: recipes[key] for key in wanted}, now)
    return ready


def _want(member: Member, recipes: Mapping[str, Recipe], now: datetime) -> None:
    lately = now - timedelta(seconds=LEAST_SECONDS + longest_seconds())
    busy = Reading.objects.filter(tenant=member.tenant_id, status__in=Reading.UNFINISHED, at__gt=lately)
    keys = list(recipes)[: max(0, MOST_UNFINISHED - busy.exclude(key__in=recipes).count())]
    values = {
        "tenant": member.tenant_id,
        "member": member.pk,
        "now": now,
        "era": member.tenant.era,
        "keys": keys,
        "recipes": [json.dumps(recipes[key].stored()) for key in keys],
        "unless_since": now - timedelta(seconds=LEAST_SECONDS),
    }
    for (reading_id,) in execute(_WANT, values):
        if not publish(current_app.signature(TASK, args=(reading_id,)), ignore_result=True):
            return


def work_out(reading_id: int) -> None:
    """In a worker."""
    claimed_at = timezone.now()
    if not Reading.objects.filter(pk=reading_id, status=Status.WANTED).update(
        status=Status.RUNNING, at=claimed_at
    ):
        return
    ours = Reading.objects.filter(pk=reading_id, status=Status.RUNNING, at=claimed_at)
    if not (reading := ours.select_related("member__tenant", "member__group").first()):
        return
    recipe, member = Recipe.model_validate(reading.recipe), reading.member

    def has_its_scope() -> bool:
        return Viewpoint(member).key_for(recipe) == reading.key

    # Others will read these rows by their key, so it must name the rights that they were read under.
    outcome = replay(recipe, member, Stop()) if has_its_scope() else None
    if not (outcome and has_its_scope()):
        ours.delete()
        return
    status = (
        Status.FORBIDDEN if outcome.reason in FORBIDDING else Status.FAILED if outcome.reason else Status.OK
    )
    ours.update(status=status, at=timezone.now(), outcome=storable_json(outcome.model_dump(mode="json")))


def expire() -> None:
    Reading.objects.filter(
        at__lt=timezone.now() - max(KEPT, timedelta(seconds=settings.DESCANT_BOARD_SECONDS))
    ).delete()
