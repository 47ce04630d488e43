"""What a share shows to one reader, at this moment."""

from collections.abc import Callable
from uuid import UUID

from django.db.models import Q

from agents.models import Run
from agents.sharing.models import Share
from workspace.artifacts import reading as artifacts
from workspace.artifacts.models import Artifact
from workspace.common.errors import NotFound
from workspace.tenants.models import Member


def get(reader: Member, share_id: UUID) -> Share:
    shares = Share.objects.filter(member__tenant=reader.tenant_id, member__active=True)
    if share := shares.select_related("member__tenant", "member__group").filter(pk=share_id).first():
        return share
    raise NotFound("This is no longer shared, or the link is not whole.")


def covers_of(reader: Member, share: Share) -> Callable[[str], bool]:
    """Its author sees what their own conversation would show them."""
    return reader.rights.covers if reader.pk == share.member_id else reader.rights.covers_now


def is_open_to(reader: Member, share: Share) -> bool:
    """All or nothing, since a later question may quote an earlier answer."""
    return all(
        map(covers_of(reader, share), share.runs.order_by().values_list("rights", flat=True).distinct())
    )


def get_open(reader: Member, share_id: UUID) -> Share:
    if not is_open_to(reader, share := get(reader, share_id)):
        raise NotFound("Your rights don't reach all that its author could see.")
    return share


def offered_question(share: Share) -> str | None:
    """Its first, if the author asked it. A model may have put rows into a schedule's."""
    first = share.runs.only("kind", "question").first()
    return first.question if first and first.kind == Run.Kind.CHAT else None


def files_of(reader: Member, share: Share, run: Run) -> list[Artifact]:
    """Those that the run made, and earlier ones that its answer links to."""
    made = artifacts.of_run(share.member, run.relays or run.pk)
    linked = artifacts.addressed_in(share.member, run.answer["answer"])
    covers = covers_of(reader, share)
    return [file for file in dict.fromkeys([*made, *linked]) if covers(file.rights)]


def shows(reader: Member, file: Artifact) -> bool:
    """Whether any share that is open to the reader holds the file."""
    holding = Q(conversation=file.conversation_id)
    if file.run_id:
        holding |= Q(
            conversation__in=Run.objects.filter(member=file.member_id, relays=file.run_id).values(
                "conversation"
            )
        )
    shares = Share.objects.filter(
        holding, member=file.member_id, member__tenant=reader.tenant_id, member__active=True
    )
    for share in shares.select_related("member__tenant", "member__group"):
        naming = (
            run
            for run in share.runs
            if file.run_id in (run.pk, run.relays) or file.token in run.answer["answer"]
        )
        if is_open_to(reader, share) and any(file in files_of(reader, share, run) for run in naming):
            return True
    return False
