"""Every change to mends."""

from typing import Any
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from agents.insights.mending.kinds import as_yaml, check_name, kind_of
from agents.insights.mending.privacy import Privacy
from agents.insights.models import Mend
from agents.insights.subjects import Subject
from workspace.common.errors import Conflict, Problem
from workspace.common.text import listed, shorten
from workspace.db.statements import lock
from workspace.tenants.actions import audit, operator_of
from workspace.tenants.rights import FOR_EVERYONE

#: The code of a refusal that the operator may overrule.
MAY_BE_PRIVATE = "may_be_private"


def keep_draft(mend: Mend, subject: Subject, written: Any, *, vouched: bool = False) -> None:
    """`written` is the mend's text, parsed. With `vouched`, words that may be one tenant's are the product's own."""
    check_name(mend.name)
    mend.change = kind_of(mend).checked(written)
    _refuse_leaks(mend, subject, vouched)
    if mend.kind == Mend.Kind.VERIFIED:
        # One that quotes rows goes only to those who may see them, as a promoted answer does.
        quotes_rows = mend.tenant and Privacy(Subject(subject.about, Mend.Reach.RUN)).leaks_in(mend.text)
        mend.change["rights"] = subject.about.run.rights if quotes_rows else FOR_EVERYONE
    mend.about = mend.draft_of = subject.about
    mend.reach, mend.shape = subject.reach, subject.shape
    with transaction.atomic():
        lock("mend", mend.pk)
        stored = Mend.objects.filter(pk=mend.pk).first()
        if stored and not stored.saved_at:
            mend.created_at = stored.created_at
            mend.save(force_update=True)
        elif stored and (stored.name, stored.tenant_id, stored.text) == (
            mend.name,
            mend.tenant_id,
            mend.text,
        ):
            mend.refresh_from_db()  # A second click must not make it a draft again.
        else:
            mend.pk = uuid4() if stored else mend.pk
            mend.save()


@transaction.atomic
def put_in_use(mend: Mend) -> None:
    lock("apply")
    mend.refresh_from_db()
    if mend.saved_at:
        return
    kind = kind_of(mend)
    earlier = kind.stored()
    kind.save()
    mend.replaced = "" if earlier is None else earlier if isinstance(earlier, str) else as_yaml(earlier)
    mend.saved_at, mend.draft_of = timezone.now(), None
    mend.save()
    if mend.tenant:
        audit(operator_of(mend.tenant), "mend.save", str(mend), actor=mend.author)


def discard(mend: Mend) -> None:
    if mend.saved_at:
        raise Conflict("It has been saved. Remove it on the page where it lives.")
    mend.delete()


def _refuse_leaks(mend: Mend, subject: Subject, vouched: bool) -> None:
    # Parsed too, since YAML can fold a value over lines or spell it with escapes.
    leaks = Privacy(subject).leaks_in(f"{mend.name}\n{mend.text}\n{as_yaml(kind_of(mend).content)}")
    leaks = [each for each in leaks if not mend.tenant or each.tenant != mend.tenant.slug]
    certain = [each for each in leaks if each.is_certain]
    if not (found := certain or ([] if vouched else leaks)):
        return
    what = listed([f"“{shorten(each.value, 60)}” ({each.tenant})" for each in found], 5)
    rule = "A mend for all tenants can't carry one tenant's data"
    if mend.tenant:
        rule = f"A mend for `{mend.tenant}` can't carry another tenant's data"
    instead = ", or make the mend for that tenant alone" if kind_of(mend).has_tenant else ""
    if certain:
        raise Problem(f"{rule}: {what}. Take that out{instead}.")
    raise Problem(
        f"{rule}, and only one tenant has {what}. Take that out{instead}. "
        "If these are your product's own words, say so below.",
        code=MAY_BE_PRIVATE,
    )
