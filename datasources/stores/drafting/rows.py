"""Drafts whose each table's rows are, by trying every path to a tenant against the data."""

from contextlib import suppress
from dataclasses import dataclass

from datasources.stores.drafting.draft import Draft, LeftOut, Topic
from datasources.stores.errors import QueryFailed
from datasources.stores.policy import MAX_WAYS, TableRule, Via, Way
from datasources.stores.survey import names
from datasources.stores.survey.owners import Owners, Step, Tenants, When
from datasources.stores.survey.paths import Path, identifier, is_list, polymorphic_pairs
from datasources.stores.survey.protocol import Surveyed
from datasources.stores.survey.tenancy import Tenancy
from datasources.stores.visibility import HasParent, HoldsKey, visible_rows, with_children
from workspace.common.text import counted

#: With fewer, it may be chance that no two tenants use the same row.
FEWEST_ROWS_OF_THEIR_OWN = 20


@dataclass(frozen=True)
class _Candidate:
    """One column's paths: a single one, or one for each type of a polymorphic parent."""

    paths: list[Path]
    #: For each row.
    owners: list[Tenants]

    @property
    def column(self) -> str:
        return self.paths[0].via.column

    @property
    def owned(self) -> set[int]:
        return {place for place, tenants in enumerate(self.owners) if tenants}


class RowDrafter:
    def __init__(self, draft: Draft, tenancy: Tenancy, owners: Owners) -> None:
        self._draft, self._tenancy, self._owners = draft, tenancy, owners
        self._reader, self._paths = tenancy.reader, tenancy.paths
        #: Drafted tables whose rows may belong to several tenants. No path runs through them.
        self.shared_rows: set[str] = set()
        #: By table, how many rows have nothing in the tenant column.
        self._unowned: dict[str, int] = {}

    def run(self) -> None:
        waiting = {name: table for name, table in self._reader.tables.items() if not table.view}
        total = len(waiting)
        while waiting:
            # Parents first, so that a table is tried on all its paths. In a circle, any one has to start.
            ready = [name for name in waiting if not self._parents(name) & waiting.keys()]
            for name in ready or [min(waiting, key=lambda name: len(self._parents(name) & waiting.keys()))]:
                self._reader.progress(f"Drafting {name} ({total - len(waiting) + 1} of {total})")
                self._settle(waiting.pop(name))
        for name in filter(self._is_for_all, list(self._draft.left_out)):
            with suppress(QueryFailed):
                self._question_sharing(name)
        for name in filter(self._draft.rules.__contains__, self._unowned):
            self._explain_unowned(name)

    def _parents(self, name: str) -> set[str]:
        if self._tenancy.is_people(name):
            return {link.table for link in self._tenancy.links_to(name)}
        if self._tenancy.own_column(name) or self._is_membership(name):
            return set()
        return {path.via.table for path in self._paths.of(name)} - {name}

    def _settle(self, table: Surveyed) -> None:
        try:
            found = self._rule_for(table)
        except QueryFailed as error:
            found = LeftOut(f"it could not be checked: {error}")
        if reason := names.why_not_for_tenants(
            table.name, [column.name for column in table.columns], self._tenancy.stem
        ):
            found = LeftOut(reason, found if isinstance(found, TableRule) else None, Topic.SETTLED)
        elif table.unreadable:
            found = LeftOut(table.unreadable, found if isinstance(found, TableRule) else None)
        self._draft.settle(table.name, found)

    def _rule_for(self, table: Surveyed) -> TableRule | LeftOut:
        name, tenancy = table.name, self._tenancy
        own = tenancy.own_column(name)
        if tenancy.is_people(name) and (rule := self._for_people(table, own)):
            return rule
        if own:
            return self._by_own_column(table, own)
        if listed := tenancy.own_list(name):
            self.shared_rows.add(name)
            return TableRule(tenant_list=listed)
        references = tenancy.references(name)
        if len(references) == 1 and self._is_membership(name):
            return TableRule(tenant=references[0])
        found = self._by_paths(table)
        if isinstance(found, LeftOut) and references:
            rule = TableRule(tenant=references[0])
            if len(references) == 1 and names.names_the_owner(references[0]):
                return rule
            return LeftOut(f"`{references[0]}` names a tenant, but perhaps not the row's owner", rule)
        return found

    def _is_membership(self, name: str) -> bool:
        people = filter(self._tenancy.is_people, (path.via.table for path in self._paths.of(name)))
        return any(link.table == name for each in people for link in self._tenancy.links_to(each))

    def _for_people(self, table: Surveyed, own: str | None) -> TableRule | None:
        """A person belongs to each tenant that they are a member of."""
        links = [link for link in self._tenancy.links_to(table.name) if link.table in self._draft.rules]
        ways = [
            Way(via=link) for link in sorted(links, key=lambda link: not names.is_membership(link.table))[:1]
        ]
        if not ways and (listed := self._tenancy.own_list(table.name)):
            ways = [Way(tenant_list=listed)]
        if not ways:
            return None
        self.shared_rows.add(table.name)
        if own and (link := ways[0].via) and not table.unreadable:
            steps: list[tuple[Step, When]] = [(self._step(link), None), (HoldsKey(own), None)]
            # Such a column may only say where the person last was. It counts if some have nothing else.
            if any(
                home and not joined
                for joined, home in zip(*self._owners.by_row(table.name, (), steps), strict=True)
            ):
                ways.append(Way(tenant=own))
        return _rule_of(ways)

    def _by_own_column(self, table: Surveyed, own: str) -> TableRule | LeftOut:
        rule, tenancy = TableRule(tenant=own), self._tenancy
        if table.unreadable or table.name == tenancy.table:
            return rule
        values = [value for (value,) in self._reader.rows(table.name, [own])]
        if not self._are_tenants_keys(table, own, {value for value in values if isinstance(value, str)}):
            by_paths = self._by_paths(table)
            doubt = LeftOut(f"most values of its `{own}` are not in `{tenancy.table}`", rule)
            return doubt if isinstance(by_paths, LeftOut) else by_paths
        if unowned := values.count(None):
            self._unowned[table.name] = unowned
        return rule

    def _explain_unowned(self, name: str) -> None:
        """They may be built in for everyone, or older than the column and still some tenant's."""
        own, count = self._draft.rules[name].column, self._unowned[name]
        text = f"{counted(count, 'row')} without `{own}` {'belongs' if count == 1 else 'belong'} to nobody."
        is_unset = self._reader.survey.is_unset(own, flag=False)
        beneath = with_children(self._draft.policy, [name])
        vias = [
            path.via
            for path in self._paths.of(name)
            if self._is_usable(path) and not path.when and path.via.table not in beneath
            if not self._tenancy.is_people(path.via.table)
        ]
        found = {}
        with suppress(QueryFailed):
            by_via = (
                self._owners.by_row(name, [is_unset], [(self._step(via), None) for via in vias])
                if vias
                else []
            )
            found = {via: sum(map(bool, owners)) for via, owners in zip(vias, by_via, strict=True)}
        if not any(found.values()):
            # People without a tenant are the vendor's staff, or have yet to join one.
            self._draft.note(name, text, None if self._tenancy.is_people(name) else Topic.UNOWNED)
            return
        via = max(found, key=found.__getitem__)
        self._draft.note(
            name, f"{text} Yet `{via.column}` leads {found[via]:,} of them to a tenant.", Topic.STRAYS
        )
        self._draft.wider_ways[name] = (Way(tenant=own), Way(via=via, where=is_unset))

    def _are_tenants_keys(self, table: Surveyed, column: str, values: set[str]) -> bool:
        """An `account_id` may as well be a bank's, or a ledger's."""
        tenants, key = self._reader.tables.get(self._tenancy.table or ""), self._tenancy.key
        if not (tenants and key) or tenants.unreadable or tenants.by_tenant:
            return True
        if any(column in each.columns for each in table.foreign_keys):
            return True
        known = {found for (found,) in self._reader.rows_among(tenants.name, [key], (), values)}
        return len(values & known) >= len(values) / 2

    def _by_paths(self, table: Surveyed) -> TableRule | LeftOut:
        paths = [path for path in self._paths.of(table.name) if path.via.table != table.name]
        paths = [path for path in paths if not is_list(table, path.via.column)]
        usable = [path for path in paths if self._is_usable(path)]
        through_things = [path for path in usable if not self._tenancy.is_people(path.via.table)]
        # Whoever wrote a note needn't own what it is about.
        is_about_something = any(polymorphic_pairs(table)) or any(
            not self._is_for_all(path.via.table) for path in paths if path not in usable
        )
        usable = through_things or ([] if is_about_something else usable)
        if not usable:
            return self._without_a_path(table, paths)
        candidates = self._tried(table, usable)
        best = min(candidates, key=lambda each: (-len(each.owned), *self._preference(table, each)))
        rule = _rule_of(self._ways([best]))
        if doubt := _doubt(best, candidates):
            return LeftOut(doubt, rule)

        chosen, owned = [best], best.owned
        for candidate in candidates:
            # As where a comment has either a task or a project.
            is_either = not best.owners and table.required.isdisjoint({best.column, candidate.column})
            if candidate is not best and (
                candidate.owned - owned or (is_either and candidate.paths[0].is_sure)
            ):
                chosen.append(candidate)
                owned |= candidate.owned
        if len(chosen) > 1 and not best.owners:
            return LeftOut(
                "it has several optional parents, and no row yet to try them on", _rule_of(self._ways(chosen))
            )
        if lost := len(best.owners) - len(owned):
            self._draft.note(
                table.name, f"No path leads from {counted(lost, 'row')} to a tenant, so nobody sees them."
            )
        return _rule_of(self._ways(chosen))

    def _is_usable(self, path: Path) -> bool:
        parent = path.via.table
        # A vendor's own notes and tags are often attached to a tenant, or to a person.
        is_vendors = parent == self._tenancy.table or (path.when and self._tenancy.is_people(parent))
        return parent in self._draft.rules and parent not in self.shared_rows and not is_vendors

    def _is_for_all(self, table: str) -> bool:
        return table in self._draft.left_out and self._draft.left_out[table].topic is Topic.SHARED

    def _tried(self, table: Surveyed, paths: list[Path]) -> list[_Candidate]:
        steps = [(self._step(path.via), path.when) for path in paths]
        found = self._owners.by_row(table.name, (), steps) if not table.unreadable else [[] for _ in paths]
        candidates = []
        for column in dict.fromkeys(path.via.column for path in paths):
            own = [
                (path, owners) for path, owners in zip(paths, found, strict=True) if path.via.column == column
            ]
            by_row = zip(*(owners for _, owners in own), strict=True)
            candidates.append(_Candidate([path for path, _ in own], [max(row, key=len) for row in by_row]))
        return candidates

    def _preference(self, table: Surveyed, candidate: _Candidate) -> tuple[bool, ...]:
        """The parent that contains the row comes first, since its deletion then hides the row too."""
        [path, *_] = candidate.paths
        is_container = names.noun_of(table.name).startswith(names.noun_of(path.via.table))
        return (candidate.column not in table.required, not path.is_sure, bool(path.when), not is_container)

    def _without_a_path(self, table: Surveyed, paths: list[Path]) -> LeftOut:
        for path in paths:
            parent = path.via.table
            if parent in self.shared_rows and not path.when:
                return LeftOut(
                    f"its only path runs through `{parent}`, whose rows several tenants may share",
                    TableRule(via=path.via),
                )
        for path in paths:
            left = self._draft.left_out.get(path.via.table)
            if left and left.topic is not Topic.SHARED and not path.when:
                return LeftOut(
                    f"its path runs through `{path.via.table}`, which is left out",
                    TableRule(via=path.via),
                    left.topic,
                )
        if any(polymorphic_pairs(table)):
            return LeftOut("its rows name their parents' types, and none of those leads to a tenant")
        known = {identifier(table), *(path.via.column for path in self._paths.of(table.name))}
        if loose := next(
            (each.name for each in table.columns if names.may_refer(each.name) and each.name not in known),
            None,
        ):
            return LeftOut(f"its `{loose}` may point at tenants' rows, but no key of theirs could be matched")
        reason = "no path leads from it to a tenant. If it is the same for all, as a list of countries is, share it"
        return LeftOut(reason, TableRule(shared=True), Topic.SHARED)

    def _question_sharing(self, name: str) -> None:
        """A table such as `addresses` leads to no tenant, and yet each of its rows is one tenant's."""
        users = [
            Via(column=path.via.key, table=other, key=path.via.column)
            for other in self._draft.rules
            for path in self._paths.of(other)
            if path.via.table == name and not path.when and other not in self.shared_rows
        ]
        if not users or self._reader.tables[name].unreadable:
            return
        by_user = self._owners.by_row(name, (), [(self._step(via), None) for via in users])
        counts = [len(frozenset().union(*row)) for row in zip(*by_user, strict=True)]
        if max(counts, default=0) == 1 and sum(counts) >= FEWEST_ROWS_OF_THEIR_OWN:
            reason = "only other tables' rows lead to it, each of one tenant, so it may be the tenants' own"
            self._draft.settle(name, LeftOut(reason, _rule_of([Way(via=via) for via in users[:MAX_WAYS]])))

    def _ways(self, candidates: list[_Candidate]) -> list[Way]:
        paths = [path for candidate in candidates for path in candidate.paths][:MAX_WAYS]
        return [
            Way(via=path.via, where=path.when and self._reader.survey.equals(*path.when)) for path in paths
        ]

    def _step(self, via: Via) -> HasParent:
        return HasParent(via, visible_rows(self._draft.policy, via.table, self._draft.rules[via.table]))


def _doubt(best: _Candidate, candidates: list[_Candidate]) -> str:
    for position, first in enumerate(candidates):
        if count := sum(len(tenants) > 1 for tenants in first.owners):
            return f"`{first.column}` gives {counted(count, 'row')} to several tenants"
        for second in candidates[:position]:
            if count := sum(
                bool(a and b and a != b) for a, b in zip(first.owners, second.owners, strict=True)
            ):
                return f"`{second.column}` and `{first.column}` give {counted(count, 'row')} to different tenants"
    if not best.paths[0].is_sure and not best.owned:
        return f"only its name says that `{best.column}` leads to a tenant, and no row bears that out"
    return ""


def _rule_of(ways: list[Way]) -> TableRule:
    if len(ways) > 1 or ways[0].where:
        return TableRule(any=tuple(ways))
    return TableRule(tenant=ways[0].tenant, tenant_list=ways[0].tenant_list, via=ways[0].via)
