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
from workspace.common.text import digest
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

# A board runs these for each of its tiles, and building querysets would take longer than most tiles' queries.
_TABLE = Reading._meta.db_table
_STANDING = f"SELECT key, status, extract(epoch FROM at)::float, era, outcome FROM {_TABLE} WHERE key = ANY(%s::text[])"
_CLAIM = f"""
    UPDATE {_TABLE} SET status = 'running', at = %s WHERE id = %s AND status = 'wanted' RETURNING key, member_id, recipe
"""
_FINISH = (
    f"UPDATE {_TABLE} SET status = %s, at = %s, outcome = %s WHERE id = %s AND status = 'running' AND at = %s"
)
_WANT = f"""
    INSERT INTO {_TABLE} AS reading (key, tenant_id, member_id, recipe, status, at, era)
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
        self.member = (
            scopes[0].member if scopes else Member.objects.select_related("tenant").get(pk=member.pk)
        )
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
    for key, status, since, era, outcome in execute(_STANDING, [list(recipes)]):
        if status in Reading.UNFINISHED:
            if now.timestamp() - since < LEAST_SECONDS + longest_seconds() * (status == Status.RUNNING):
                unneeded.add(key)
            continue
        lasts = max_age if status != Status.FAILED and era >= tenant.era else 0
        if asked_at.timestamp() - since < max(lasts, LEAST_SECONDS):
            ready[key] = Outcome.model_validate_json(outcome)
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
        task = current_app.signature(TASK, args=(reading_id,), headers={"tenant": member.tenant_id})
        if not publish(task, ignore_result=True):
            return


def work_out(reading_id: int) -> None:
    """In a worker."""
    claimed_at = timezone.now()
    if not (claimed := execute(_CLAIM, [claimed_at, reading_id])):
        return
    [(key, member_id, stored)] = claimed
    recipe = Recipe.model_validate_json(stored)

    def viewer_in_scope() -> Member | None:
        viewpoint = Viewpoint(Member(pk=member_id))
        return viewpoint.member if viewpoint.key_for(recipe) == key else None

    # Others will read these rows by their key, so it must name the rights that they were read under.
    viewer = viewer_in_scope()
    outcome = replay(recipe, viewer, Stop()) if viewer else None
    if not (outcome and viewer_in_scope()):
        Reading.objects.filter(pk=reading_id, at=claimed_at).delete()
        return
    status = (
        Status.FORBIDDEN if outcome.reason in FORBIDDING else Status.FAILED if outcome.reason else Status.OK
    )
    execute(_FINISH, [status.value, timezone.now(), outcome.model_dump_json(), reading_id, claimed_at])


def expire() -> None:
    Reading.objects.filter(
        at__lt=timezone.now() - max(KEPT, timedelta(seconds=settings.DESCANT_BOARD_SECONDS))
    ).delete()
