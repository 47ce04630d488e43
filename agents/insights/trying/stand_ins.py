"""A member with an asker's rights and memory, who lasts for one trial. All that a replay makes is the stand-in's."""

import secrets
from typing import Any
from uuid import uuid4

from agents import actions
from agents.insights.models import Mend, Trial
from agents.wiki.rendering import listed, one_line, path_of
from datasources.stores.scopes import scopes_of
from workspace.files import actions as files
from workspace.files.models import File, Version
from workspace.files.reading import SHARED, Files
from workspace.knowledge import recall
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.passages import Passage, passages_of
from workspace.tenants.actions import erase_member
from workspace.tenants.models import Member, StandIn


def make(trial: Trial, asker: Member, *, with_mend: bool) -> Member:
    """Call in a transaction."""
    member = Member.objects.create(
        tenant=asker.tenant,
        email=f"{Member.STAND_IN}{secrets.token_hex(6)}.invalid",
        group=asker.group,
        attributes=asker.attributes,
        outgrown=asker.outgrown,
    )
    kind, change = trial.mend.kind, trial.change if with_mend else None
    if change and not asker.rights.covers(change.get("rights", "")):
        change = None  # Once it is saved, they won't be shown it either.
    mend = {kind: change} if change else {}
    StandIn.objects.create(
        member=member, asker=asker.email, trial_id=trial.pk, limit_usd=trial.limit_usd, mend=mend
    )
    _copy_memory(asker, member)
    if change and kind == Mend.Kind.DEFINITION:
        _show(member, change["path"], change["text"])
    elif change and kind == Mend.Kind.LABEL:
        _show_labels(member, change)
    return member


def erase(stand_in: StandIn) -> None:
    """If it is interrupted, call it again."""
    member = stand_in.member
    for conversation in member.conversations.all():
        actions.delete_conversation(conversation)
    files.erase_own(member)
    Page.objects.filter(stamp=stand_in.stamp).delete()
    erase_member(member)


def _copy_memory(asker: Member, member: Member) -> None:
    """Their notes and standing wishes. Not their earlier answers, which would tell the model the bad one."""
    for file in Files(asker).lasting().exclude(owner=SHARED):
        versions = list(
            Files(asker).versions_of(file).values("number", "content", "author", "run_id", "rights")
        )
        kept = {
            name: getattr(file, name)
            for name in ("tenant_id", "path", "version", "content", "size", "rights")
        }
        copy = File.objects.create(owner=Files(member).owner_of(file.path), **kept)
        Version.objects.bulk_create(Version(file=copy, **each) for each in versions)
    wishes = asker.recalled.filter(basis=recall.STANDING).order_by("-pk")[: recall.MAX_STANDING]
    for page in reversed(wishes):
        said, path = f"User: {recall.question_of(page)}", recall.path_of(uuid4(), uuid4())
        passages = [Passage("", said, said)]
        save_page(
            member.tenant_id, path, Page.Layer.RECALL, said, passages, member=member, basis=recall.STANDING
        )


def _show_labels(member: Member, change: dict[str, Any]) -> None:
    source, table = change["source"], change["table"]
    rule = next((each.policy.rule(table) for each in scopes_of(member) if each.source.name == source), None)
    lines = [
        f"- {one_line(name)}: {listed([int(code) if code.isdecimal() else code for code in codes], codes)}"
        + " (in place of the labels above)" * bool(codes.keys() & rule.labels.get(name, {}).keys())
        for name, codes in change["labels"].items()
        if rule and rule.shows(name)
    ]
    if lines:
        _show(member, path_of(source, table), "\n".join(lines), source=source, table=table)


def _show(member: Member, path: str, text: str, **where: str) -> None:
    """Under a stamp that no other reader has, and in a layer that no rebuild opens to them."""
    stamp, title = member.stand_in.stamp, path.rpartition("/")[2].removesuffix(".md")
    own = {"stamp": stamp, "variant": stamp}
    save_page(member.tenant_id, path, Page.Layer.DESCRIPTION, text, passages_of(title, text), **own, **where)
