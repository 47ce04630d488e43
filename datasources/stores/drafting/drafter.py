"""From a database to a draft: tenants, then rows, then columns, then the same proof that `apply` makes."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any

from datasources.stores.drafting.clock import zone_of_timestamps
from datasources.stores.drafting.columns import ColumnDrafter
from datasources.stores.drafting.draft import Draft, LeftOut, Topic
from datasources.stores.drafting.rows import RowDrafter
from datasources.stores.drafting.staff import Staff
from datasources.stores.drafting.tenants import find_tenancy
from datasources.stores.drafting.views import rule_for_view
from datasources.stores.errors import QueryFailed
from datasources.stores.policy import TENANT_KEY, Policy
from datasources.stores.survey import names
from datasources.stores.survey.leaks import Leaks
from datasources.stores.survey.owners import Owners
from datasources.stores.survey.paths import Paths
from datasources.stores.survey.proof import prove
from datasources.stores.survey.protocol import Survey
from datasources.stores.survey.reader import Progress, Reader
from datasources.stores.survey.tenancy import Tenancy
from datasources.stores.visibility import with_children
from workspace.common.errors import Problem

OpenSurvey = Callable[[Policy, Sequence[Any]], Survey]

_EVERYTHING = Policy(owner="operator")
#: How many tenants' keys are gathered, for tables that show rows to one at a time.
_SOME_KEYS = 100


def draft_policy(
    open_survey: OpenSurvey, tenant_column: str | None, progress: Progress, timestamps: str | None = None
) -> Draft:
    """`timestamps` is their zone, if the operator has said. Raises a StoreError, or a Problem."""
    draft = Draft(timestamps=timestamps)
    with ExitStack() as stack:

        def find(policy: Policy, keys: Sequence[str]) -> tuple[Reader, Tenancy | None]:
            reader = Reader(stack.enter_context(closing(open_survey(policy, keys))), progress)
            _check(reader, tenant_column)
            return reader, find_tenancy(reader, Paths(reader), tenant_column)

        reader, tenancy = find(_EVERYTHING, ())
        if tenancy and (session := _session_for(tenancy)):
            draft.session = session
            reader, tenancy = find(_EVERYTHING.model_copy(update={"session": session}), _some_keys(tenancy))
        if tenancy:
            _fill(draft, tenancy)
        else:
            draft.left_out = dict.fromkeys(reader.tables, LeftOut("nothing in it names a tenant"))
    return draft


def _check(reader: Reader, tenant_column: str | None) -> None:
    if not reader.tables:
        raise Problem("The database has no table or collection that these credentials can see.")
    columns = {names.phrase(column.name) for table in reader.tables.values() for column in table.columns}
    if tenant_column and names.phrase(tenant_column) not in columns:
        raise Problem(f"No table has a column `{tenant_column}`.")


def _session_for(tenancy: Tenancy) -> dict[str, str]:
    """The settings that row security compares with a tenant column."""
    return {
        setting: TENANT_KEY
        for table in tenancy.reader.tables.values()
        if table.unreadable and (setting := table.row_settings.get(tenancy.own_column(table.name) or ""))
    }


def _some_keys(tenancy: Tenancy) -> list[str]:
    reader = tenancy.reader
    for table in sorted(reader.tables.values(), key=lambda table: table.name != tenancy.table):
        if not table.unreadable and not table.view and (column := tenancy.own_column(table.name)):
            keys = dict.fromkeys(key for (key,) in reader.rows(table.name, [column]) if isinstance(key, str))
            if keys:
                return list(keys)[:_SOME_KEYS]
    return []


def _fill(draft: Draft, tenancy: Tenancy) -> None:
    reader, owners = tenancy.reader, Owners(tenancy.reader)
    if not draft.timestamps and any(table.zoneless for table in reader.tables.values()):
        draft.timestamps, draft.timestamps_reason = zone_of_timestamps(reader)
    rows, columns = RowDrafter(draft, tenancy, owners), ColumnDrafter(draft, tenancy)
    rows.run()
    _without_staffs(draft, tenancy, Staff(draft, tenancy, owners))
    _narrow(draft, columns, reader, [*draft.rules, *draft.left_out])

    views = [(table, table.view) for table in reader.tables.values() if table.view]
    leaks = Leaks(draft.policy, tenancy, owners)
    for table, view in views:
        draft.settle(table.name, rule_for_view(table, view, draft, tenancy, leaks, rows.shared_rows))
    _narrow(draft, columns, reader, [table.name for table, _ in views])

    while draft.rules and (objections := prove(draft.policy, reader, tenancy.paths, owners).objections):
        for objection in objections:
            _leave_out(draft, objection.path[1], objection.text.removesuffix("."))
    draft.rules = {name: draft.rules[name] for name in reader.tables if name in draft.rules}

    used = [rule.tenant for name, rule in draft.rules.items() if rule.tenant and name != tenancy.table]
    commonest = max(dict.fromkeys(used), key=used.count, default=tenancy.stem)
    draft.tenant = f"{tenancy.table}.{tenancy.key}" if tenancy.table else commonest
    with_keys = [(name, rule.tenant) for name, rule in draft.rules.items() if rule.tenant]
    draft.keys_in = min(with_keys, key=lambda each: each[0] != tenancy.table, default=None)
    if any(reader.tables[name].vectors for name in draft.rules):
        draft.embedding_model = reader.survey.guess_embedding_model()
        draft.subjects[Topic.SEARCH] = [] if draft.embedding_model else list(draft.rules)
    draft.subjects[Topic.SAMPLED] = sorted(reader.sampled | reader.sampled_for_secrets)


def _without_staffs(draft: Draft, tenancy: Tenancy, staff: Staff) -> None:
    """A table that others hang from is the product's own, whoever fills it in."""
    parents = {via.table for rule in draft.rules.values() for via in rule.vias} | {tenancy.table}
    for name in [name for name in draft.rules if name not in parents and not tenancy.is_people(name)]:
        with suppress(QueryFailed):
            if column := staff.column_of(name):
                reason = f"its `{column}` always names one of your own staff, who belong to no tenant"
                draft.settle(name, LeftOut(reason, draft.rules[name]))


def _narrow(draft: Draft, columns: ColumnDrafter, reader: Reader, tables: list[str]) -> None:
    """A line that is only a comment gets its `hidden` too, so that uncommenting it shows no secret."""
    for number, name in enumerate(tables, 1):
        reader.progress(f"Looking for secrets in {name} ({number} of {len(tables)})")
        try:
            if name in draft.rules:
                draft.rules[name] = columns.narrowed(reader.tables[name], draft.rules[name])
            elif rule := (left := draft.left_out[name]).rule:
                draft.left_out[name] = replace(left, rule=columns.narrowed(reader.tables[name], rule))
        except QueryFailed as error:
            _leave_out(draft, name, f"it could not be checked for secrets: {error}")


def _leave_out(draft: Draft, table: str, reason: str) -> None:
    for child in with_children(draft.policy, [table]) - {table}:
        draft.settle(
            child, LeftOut(f"its path runs through `{table}`, which is left out", draft.rules[child])
        )
    draft.settle(table, LeftOut(reason))
