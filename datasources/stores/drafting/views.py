"""Drafts a rule for a view, where its definition shows that each row is one tenant's and agrees with the tables."""

from collections.abc import Collection

from datasources.stores.drafting.deletions import deletion_mark
from datasources.stores.drafting.draft import Draft, LeftOut, Topic
from datasources.stores.errors import QueryFailed
from datasources.stores.policy import TableRule
from datasources.stores.survey.leaks import Leaks
from datasources.stores.survey.proof import doubt_about, hidden_in
from datasources.stores.survey.protocol import Surveyed, View
from datasources.stores.survey.tenancy import Tenancy


def rule_for_view(
    table: Surveyed, view: View, draft: Draft, tenancy: Tenancy, leaks: Leaks, shared_rows: Collection[str]
) -> TableRule | LeftOut:
    tables = tenancy.reader.tables
    beneath = sorted(name for name in view.reads if name not in tables or not tables[name].view)
    if view.mixes:
        return LeftOut("it works out a rank or total over all tenants' rows", None, Topic.SETTLED)
    tenant_columns = (
        column
        for column, origins in view.origins.items()
        for origin in origins
        if origin.is_copy
        and origin.table in draft.rules
        and draft.rules[origin.table].tenant == origin.column
    )
    if not (tenant := next(tenant_columns, None)):
        return LeftOut("it is a view that passes on no table's tenant column", None, Topic.SETTLED)
    rule = TableRule(tenant=tenant)
    hidden = [
        column
        for column, origins in view.origins.items()
        if column != tenant and any(hidden_in(origin, column, rule, draft.policy) for origin in origins)
    ]
    rule = rule.model_copy(update={"hidden": tuple(hidden)})

    if doubt := table.unreadable or doubt_about(view, tenant) or _doubt_from_data(view, leaks):
        return LeftOut(f"a row of this view may draw on several tenants ({doubt})", rule)
    for name in beneath:
        if name not in draft.rules or name in shared_rows:
            return LeftOut(f"this view reads `{name}`, which is left out or shared between tenants", rule)
        if (
            draft.rules[name].where
            and (mark := deletion_mark(tables[name]))
            and mark.name not in view.reads[name]
        ):
            return LeftOut(f"this view counts the deleted rows of `{name}`", rule)
    for column, origins in view.origins.items():
        if any(
            not each.is_copy and each.table in tables and each.column in tables[each.table].zoneless
            for each in origins
        ):
            return LeftOut(
                f"this view works out `{column}` from a timestamp, but not in the tenant's zone", rule
            )
    return rule


def _doubt_from_data(view: View, leaks: Leaks) -> str:
    try:
        return leaks.across_joins(view)
    except QueryFailed as error:
        return f"its joins could not be checked: {error}"
