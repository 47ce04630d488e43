"""After a restore, actions and deliveries from before it wait for the operator: they may have happened since."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from zoneinfo import ZoneInfo

from django.db import transaction

from approvals import holds as approvals
from scheduler import holds as deliveries
from workspace.common.text import shorten


@dataclass(frozen=True)
class Held:
    id: str
    tenant: str
    what: str
    release: Callable[[], None]
    discard: Callable[[], None]


@transaction.atomic
def hold_all() -> None:
    approvals.note_restore()
    deliveries.hold_earlier()


def held() -> list[Held]:
    found = [
        Held(
            str(each.pk),
            each.member.tenant.slug,
            f"{each.tool}, for {each.member}: {shorten(each.summary or str(each.arguments), 120)}",
            partial(approvals.release, each),
            partial(approvals.discard, each),
        )
        for each in approvals.held()
    ]
    for delivery in deliveries.held():
        tenant = delivery.sender.member.tenant
        due = f"{delivery.due_at.astimezone(ZoneInfo(tenant.timezone)):%Y-%m-%d %H:%M %Z}"
        what = f"delivery by {delivery.channel}, due {due}: {delivery.sender}"
        decisions = partial(deliveries.release, delivery), partial(deliveries.discard, delivery)
        found.append(Held(f"delivery-{delivery.pk}", tenant.slug, what, *decisions))
    return found
