"""Every change to groups, and each group's view of a source."""

import json
import uuid
from collections.abc import Iterator, Mapping
from functools import lru_cache

from django.db import transaction

from datasources.integrations.kinds import BUILT_IN
from datasources.integrations.models import Integration
from datasources.stores.errors import StoreError, Unavailable
from datasources.stores.group_checks import check_rules
from datasources.stores.groups import Definition, Resolution, Ties, resolve
from datasources.stores.kinds import policy_of, url_of
from datasources.stores.models import Source
from datasources.stores.policy import GroupRule, Policy, PolicyError
from datasources.stores.visibility import visible_rows
from workspace.common.errors import Conflict
from workspace.common.text import counted, digest
from workspace.tenants.models import Group


def definition_of(group: Group) -> Definition:
    return _parsed(json.dumps(group.definition))


@lru_cache(256)
def _parsed(text: str) -> Definition:
    return Definition.model_validate_json(text)


def resolution_of(definition: Definition, source: Source) -> Resolution:
    ties = {name: Ties.model_validate(each) for name, each in (source.proof or {}).get("ties", {}).items()}
    return resolve(policy_of(source), definition.sources.get(source.name, {}), ties)


def narrowed_policy(definition: Definition, source: Source) -> Policy:
    return policy_of(source).narrowed_to(resolution_of(definition, source).tables)


def view_stamp(source: Source, policy: Policy) -> str:
    """Names the tables and columns that a policy shows, for pages that hold no rows."""
    if policy.group is None:
        return source.epoch.hex
    return digest(source.epoch, {name: rule.model_dump() for name, rule in sorted(policy.group.items())})


def narrowed_policies(source: Source) -> Iterator[Policy]:
    """Of each group that sees any of the source."""
    for group in Group.objects.order_by("name"):
        if (policy := narrowed_policy(definition_of(group), source)).group:
            yield policy


def check(definition: Definition, stored: Definition | None = None) -> list[str]:
    """Raises PolicyError. Returns a line for each table that `*` leaves out.

    A source that can't be read passes only if the group's rules for it are those that are `stored` already.
    """
    notes = []
    for name, written in definition.sources.items():
        if not (source := Source.objects.filter(name=name).first()):
            known = ", ".join(Source.objects.order_by("name").values_list("name", flat=True)[:20])
            raise PolicyError(f"there is no such source. Sources: {known or 'none'}", "sources", name)
        found = resolution_of(definition, source)
        narrowing = {table: rule for table, rule in found.tables.items() if rule != GroupRule()}
        try:
            if source.proof is None and policy_of(source).owner:
                raise Unavailable("it has not been reached yet, so its tables are not known.")
            if found.mistakes:
                raise found.mistakes[0]
            if narrowing:
                check_rules(source.kind, url_of(source), policy_of(source), narrowing)
        except PolicyError as error:
            raise PolicyError(str(error), "sources", name, *error.path) from None
        except StoreError as error:
            if not (stored and stored.sources.get(name) == written):
                message = f"the source can't be read now, so these rules can't be checked: {error}"
                raise PolicyError(message, "sources", name) from None
        notes += [f"`*` leaves out `{name}.{table}`: {why}." for table, why in found.left_out.items()]
    return notes


def outdated(source: Source, ties: Mapping[str, Ties]) -> Iterator[str]:
    """A line for each table that a group's `*` stands for, and would leave out by these newer ties."""
    for group in Group.objects.order_by("name"):
        definition = definition_of(group)
        in_force = resolution_of(definition, source).tables
        today = resolve(policy_of(source), definition.sources.get(source.name, {}), ties)
        for table, why in today.left_out.items():
            if table in in_force:
                yield f"The group `{group}` has `{table}` through `*`, but {why}. Run `descant apply` again."


def members_lacking(group: Group) -> dict[str, list[str]]:
    """By attribute that the group's rules need: its members who don't have it, each after their tenant."""
    definition = definition_of(group)
    sources = Source.objects.filter(name__in=definition.sources)
    lacking: dict[str, list[str]] = {}
    for source in sources:
        # A tenant without a key for the source has no use for its attributes.
        members = group.members.filter(active=True, tenant__in=source.accesses.values("tenant"))
        found = members.values_list("tenant__slug", "email", "attributes")
        for name in narrowed_policy(definition, source).attributes:
            if named := [f"{slug}/{email}" for slug, email, attributes in found if name not in attributes]:
                lacking[name] = sorted({*lacking.get(name, ()), *named})
    return lacking


@transaction.atomic
def save(name: str, definition: Definition) -> Group:
    """Call `check` first. If the group now sees less, what its members made before is withheld from them."""
    group = Group.objects.select_for_update().filter(name=name).first() or Group(name=name)
    written = definition.model_dump(mode="json", exclude_defaults=True)
    if not group.pk or written != group.definition:
        if group.pk and not _shows_all_of(definition, definition_of(group)):
            group.epoch = uuid.uuid4()
        group.definition = written
        group.save()
    return group


@transaction.atomic
def make_default(group: Group | None) -> None:
    chosen = [group.pk] if group else []
    Group.objects.filter(is_default=True).exclude(pk__in=chosen).update(is_default=False)
    Group.objects.filter(pk__in=chosen, is_default=False).update(is_default=True)


@transaction.atomic
def remove(group: Group) -> None:
    """Its members would otherwise see all that their tenant sees."""
    Group.objects.select_for_update().filter(pk=group.pk).first()
    if count := group.members.filter(active=True).count():
        raise Conflict(f"The group `{group}` has {counted(count, 'member')}. Give them another one first.")
    group.members.filter(active=False).update(group=None)
    group.delete()


def _keeps_tools_of(new: Definition, old: Definition) -> bool:
    """The built-in integrations don't count, since their replies hold none of the tenant's data."""
    by_default = list(Integration.objects.filter(identity=True).values_list("name", flat=True))
    had, has = (by_default if each.tools is None else each.tools for each in (old, new))
    for tool in had:
        integration = tool.partition(".")[0]
        if integration not in BUILT_IN and {tool, integration, f"{integration}.*"}.isdisjoint(has):
            return False
    return True


def _shows_all_of(new: Definition, old: Definition) -> bool:
    if not _keeps_tools_of(new, old):
        return False
    for source in Source.objects.filter(name__in=old.sources):
        before, now = narrowed_policy(old, source), narrowed_policy(new, source)
        for table in before.group or ():
            earlier, rule = before.rule(table), now.rule(table)
            if not (earlier and rule and rule.shows_columns_of(earlier)):
                return False
            if visible_rows(now, table) not in (
                visible_rows(before, table),
                visible_rows(policy_of(source), table),
            ):
                return False
    return True
