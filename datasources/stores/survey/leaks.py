"""Finds, in the data, the rules that let one tenant's rows reach another."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from datasources.stores.policy import Policy, Via, Where
from datasources.stores.survey import names
from datasources.stores.survey.owners import NOBODY, Owners, Route, Step, Tenants, When, column_of, routes
from datasources.stores.survey.paths import Path, identifier, type_of
from datasources.stores.survey.protocol import View
from datasources.stores.survey.reader import Reader, items_of
from datasources.stores.survey.tenancy import Tenancy
from datasources.stores.visibility import (
    AllOf,
    AnyOf,
    Condition,
    HasParent,
    HoldsKey,
    ListsKey,
    Passes,
    visible_rows,
)
from workspace.common.text import counted

#: How far a table without a rule is followed towards a tenant.
UNLISTED_STEPS = 3


@dataclass(frozen=True)
class Concern:
    text: str
    #: If not, it is only worth a warning.
    is_leak: bool = True


def check_the_view(doubt: str) -> Concern:
    return Concern(
        f"check that each row of this view draws on one tenant alone, since {doubt}.", is_leak=False
    )


class Leaks:
    def __init__(self, policy: Policy, tenancy: Tenancy, owners: Owners) -> None:
        self._policy, self._tenancy, self._owners = policy, tenancy, owners
        self._reader, self._paths = tenancy.reader, tenancy.paths

    def of(self, table: str) -> Iterator[Concern]:
        rule = self._policy.tables[table]
        where = [rule.where] if rule.where else []
        if rule.shared:
            yield from self._given_to_all(table, where, "`shared: true`")
        if rule.unowned and rule.tenant:
            unowned = self._reader.survey.is_unset(rule.tenant, flag=False)
            yield from self._given_to_all(table, [*where, unowned], "`unowned: shared`")
        ways = list(routes(visible_rows(self._policy, table, rule)))
        own = self._tenancy.own_column(table)
        # `any` that names the row's own column among others shares the row on purpose.
        names_own = any(isinstance(each.step, HoldsKey) and each.column == own for each in ways)
        for route in ways:
            if isinstance(route.step, HasParent):
                yield from self._through_parent(table, route, route.step.via, own)
            elif not names_own and isinstance(route.step, HoldsKey):
                yield from self._against_own_column(table, route, own)
                yield from self._against_other_paths(table, route)
        if (view := self._reader.tables[table].view) and ways and (doubt := self.across_joins(view)):
            yield check_the_view(doubt)

    def across_joins(self, view: View) -> str:
        """Where a view's joins bring rows of different tenants together. Empty if they don't."""
        arrivals = Counter((via.table, via.key) for _, via in view.joins)
        met: dict[tuple[str, str, str], Tenants] = defaultdict(frozenset)
        for table, via in view.joins:
            if self._reader.tables[table].unreadable or via.table not in self._reader.tables:
                continue
            keys = {key for (key,) in self._reader.rows(table, [via.column]) if isinstance(key, str)}
            children = self._owners.of(table, via.column, keys, self._rows_of(table))
            parents = self._owners.of(via.table, via.key, keys, self._rows_of(via.table))
            for key in keys:
                place, owners = (via.table, via.key, key), parents.get(key, NOBODY)
                met[place] |= children[key]
                # A row that is no one tenant's does harm only where it is joined from two sides.
                is_a_bridge = arrivals[via.table, via.key] > 1 and len(met[place]) > 1
                if is_a_bridge or (owners and children[key] - owners):
                    return f"its join on `{table}.{via.column}` brings rows of different tenants together"
        return ""

    def _through_parent(self, table: str, route: Route, via: Via, own: str | None) -> Iterator[Concern]:
        if via in self._tenancy.links_to(table):
            return
        yield from self._against_own_column(table, route, own)
        if not self._points_back(table, via):
            yield from self._repeated_keys(via)
            yield from self._against_other_paths(table, route)
            yield from self._shown_to_several(table, route, via)

    def _shown_to_several(self, table: str, route: Route, via: Via) -> Iterator[Concern]:
        """A user's notifications may each concern one of their accounts, though no column says which."""
        if not self._tenancy.is_people(via.table) or self._tenancy.is_people(table):
            return
        [seeing] = self._owners.by_row(table, route.where, [(route.step, None)])
        if count := sum(len(seers) > 1 for seers in seeing):
            yield Concern(
                f"its rule runs through `{via.table}`, which tenants share, and shows {counted(count, 'row')} "
                "to several. Check that none of them concerns just one.",
                is_leak=False,
            )

    def _given_to_all(self, table: str, where: list[Where], rule: str) -> Iterator[Concern]:
        steps: list[tuple[Step, When]] = []
        if own := self._tenancy.own_column(table):
            steps.append((HoldsKey(own), None))
        for path in self._paths.of(table):
            if (
                path.is_sure
                and not self._tenancy.is_people(path.via.table)
                and (parent := self._step_of(path))
            ):
                steps.append((parent, path.when))
        for step, when in steps:
            if count := sum(map(bool, self._owners.by_row(table, where, [(step, when)])[0])):
                yield Concern(
                    f"{rule} shows every tenant {counted(count, 'row')} that `{column_of(step)}` gives to one."
                )
                return

    def _against_own_column(self, table: str, route: Route, own: str | None) -> Iterator[Concern]:
        if not own:
            return
        seeing, owning = self._owners.by_row(table, route.where, [(route.step, None), (HoldsKey(own), None)])
        if count := sum(bool(owner and seers - owner) for seers, owner in zip(seeing, owning, strict=True)):
            yield Concern(
                f"its rule through `{route.column}` shows {counted(count, 'row')} to another tenant than "
                f"the row's own `{own}` names. Use `tenant: {own}`."
            )

    def _repeated_keys(self, via: Via) -> Iterator[Concern]:
        parent = self._reader.tables[via.table]
        if (via.key,) in parent.unique or parent.unreadable:
            return
        keys = {key for (cell,) in self._reader.rows(via.table, [via.key]) for key in items_of(cell)}
        rows = self._reader.rows_among(via.table, [via.key], (), keys)
        repeated = [
            key
            for key, count in Counter(key for (cell,) in rows for key in items_of(cell)).items()
            if count > 1
        ]
        owners = self._owners.of(via.table, via.key, repeated, self._rows_of(via.table))
        if count := sum(len(owners.get(key, NOBODY)) > 1 for key in repeated):
            yield Concern(
                f"`{via.table}.{via.key}` has {counted(count, 'value')} that several tenants use, so each of "
                "them sees the rows that match. Go through a key that is unique."
            )
        elif not parent.view:
            text = f"`{via.table}.{via.key}` has no unique index. A value that two tenants come to use would leak."
            yield Concern(text, is_leak=False)

    def _against_other_paths(self, table: str, route: Route) -> Iterator[Concern]:
        step = route.step
        followed = step.via if isinstance(step, HasParent) else None
        others = [
            (other, path)
            for path in self._paths.of(table)
            if path.via != followed and path.via.table != table and (other := self._step_of(path))
            if followed or path.via.table != self._tenancy.table
        ]
        if not others:
            return
        widened = [(self._widened(other), path.when) for other, path in others]
        seeing, sharing, *by_path = self._owners.by_row(
            table, route.where, [(step, None), (self._widened(step), None), *widened]
        )
        for (_, path), owning in zip(others, by_path, strict=True):
            crossing = [
                len(sharers) > 1
                for seers, sharers, owner in zip(seeing, sharing, owning, strict=True)
                if len(owner) == 1 and seers - owner
            ]
            way = f"`{path.via.column}` and `{path.via.table}`"
            if any(crossing):
                yield Concern(
                    f"its rule runs through `{followed.table if followed else route.column}`, which tenants share, "
                    f"and shows {counted(sum(crossing), 'row')} to another tenant than {way} give. "
                    "Follow that path instead."
                )
            elif crossing and path.via.column == route.column and path.is_sure:
                only = f" where `{path.when[0]}` says so" if path.when else ""
                yield Concern(
                    f"`{route.column}` points at `{path.via.table}`{only}, so its rule shows "
                    f"{counted(len(crossing), 'row')} to the wrong tenant."
                )
            elif crossing:
                yield Concern(
                    f"{way} would give {counted(len(crossing), 'row')} another owner than its rule does.",
                    is_leak=False,
                )

    def _points_back(self, table: str, via: Via) -> bool:
        """Whether the parent's key refers to this row, as a link table's does."""
        if refers := self._paths.of(via.table):
            targets = {(each.via.table, each.via.key) for each in refers if each.via.column == via.key}
            if targets:
                return (table, via.column) in targets
        return via.column == identifier(self._reader.tables[table]) and names.stem_of(via.key).endswith(
            names.noun_of(table)
        )

    def _step_of(self, path: Path, steps_left: int = UNLISTED_STEPS) -> HasParent | None:
        parent = self._rows_of(path.via.table, steps_left)
        return HasParent(path.via, parent) if any(routes(parent)) else None

    def _rows_of(self, table: str, steps_left: int = UNLISTED_STEPS) -> Condition:
        """By its rule, or by what the schema says if it has none."""
        if table in self._policy.tables and can_follow(self._policy, self._reader, table):
            return visible_rows(self._policy, table)
        if own := self._tenancy.own_column(table):
            return HoldsKey(own)
        paths = self._paths.of(table) if steps_left else []
        steps = (
            self._step_of(path, steps_left - 1)
            for path in paths
            if not path.when and not self._tenancy.is_people(path.via.table)
        )
        return next(filter(None, steps), AnyOf(()))

    def _widened(self, step: Step) -> Step:
        """Leads to every tenant that something on the way belongs to, whatever the policy makes of it."""
        if not isinstance(step, HasParent):
            return step
        table = step.via.table
        parts: list[Condition] = [
            AllOf((self._widened(route.step), *map(Passes, route.where))) for route in routes(step.parent)
        ]
        parts += [
            HasParent(link, HoldsKey(self._tenancy.tenant_column_of_link(link.table) or ""))
            for link in self._tenancy.links_to(table)
        ]
        if listed := self._tenancy.own_list(table):
            parts.append(ListsKey(listed))
        return HasParent(step.via, AnyOf(tuple(parts)))


def can_follow(policy: Policy, reader: Reader, name: str) -> bool:
    """Whether the tables and columns that a rule leads through exist. The store itself says which don't."""

    def has(table: str, column: str) -> bool:
        found = reader.tables.get(table)
        return bool(found and (found.is_schemaless or type_of(found, column)))

    rule = policy.tables[name]
    return (
        name in reader.tables
        and all(has(name, way.column) for way in rule.ways)
        and all(has(via.table, via.key) and can_follow(policy, reader, via.table) for via in rule.vias)
    )
