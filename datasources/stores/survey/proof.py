"""Proves a policy against today's data, whoever wrote it."""

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.groups import Ties
from datasources.stores.policy import Policy, TableRule
from datasources.stores.survey.leaks import Concern, Leaks, can_follow, check_the_view
from datasources.stores.survey.owners import Owners
from datasources.stores.survey.paths import Paths, type_of
from datasources.stores.survey.protocol import Objection, Origin, Surveyed, View
from datasources.stores.survey.reader import Reader
from datasources.stores.survey.secrets import secrets_in
from datasources.stores.survey.tenancy import tenancy_of
from datasources.stores.visibility import with_children


@dataclass
class Proof:
    objections: list[Objection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: Tables whose keys were only sampled, and those whose values were.
    sampled: list[str] = field(default_factory=list)
    sampled_for_secrets: list[str] = field(default_factory=list)
    #: Tables that don't exist, or whose rules lead through a table or column that doesn't.
    misfits: list[str] = field(default_factory=list)
    #: Tables whose fields are only known from their rows.
    schemaless: set[str] = field(default_factory=set)
    #: The rest is by table. What each has now, hidden or not.
    columns: dict[str, list[str]] = field(default_factory=dict)
    #: What the rules would show, and looks like a secret. Each with the reason.
    secrets: dict[str, dict[str, str]] = field(default_factory=dict)
    #: Timestamps that the rules would show, and whose zone they don't give.
    unknown_zones: dict[str, list[str]] = field(default_factory=dict)
    ties: dict[str, Ties] = field(default_factory=dict)


def prove(policy: Policy, reader: Reader, paths: Paths | None = None, owners: Owners | None = None) -> Proof:
    """Raises Unavailable if the store can't be read. A caller that has `paths` and `owners` saves their reading."""
    proof, paths = Proof(reader.survey.objections()), paths or Paths(reader)
    tenancy = tenancy_of(policy, reader, paths)
    leaks = tenancy and Leaks(policy, tenancy, owners or Owners(reader))
    broken = {objection.path[1] for objection in proof.objections if objection.path[0] == "tables"}
    proof.misfits = [
        name for name in policy.tables if not policy.owner and not can_follow(policy, reader, name)
    ]
    broken = with_children(policy, {*broken, *proof.misfits})
    listed = [(table, rule) for table in reader.tables.values() if (rule := policy.rule(table.name))]
    for number, (table, rule) in enumerate(listed, 1):
        reader.progress(f"Proving {table.name} ({number} of {len(listed)})")
        proof.columns[table.name] = reader.survey.columns_to_admit(table.name)
        proof.ties[table.name] = _ties_of(table, proof.columns[table.name], policy, reader, paths)
        zoneless = [name for name in table.zoneless if rule.shows(name) and name not in rule.timestamps]
        if zoneless and not policy.timestamps:
            proof.unknown_zones[table.name] = zoneless
        concerns = list(_view_concerns(table, rule, policy)) if table.view else []
        if table.unreadable:
            concerns.append(Concern(f"it could not be proved: {table.unreadable}.", is_leak=False))
        with _tried(concerns):
            concerns += _misspellings(table, policy.tables.get(table.name, rule), reader)
        if not table.unreadable:
            with _tried(concerns):
                proof.secrets[table.name] = _shown_secrets(table, rule, reader)
        if not table.unreadable and table.name not in broken:
            with _tried(concerns):
                concerns += leaks.of(table.name) if leaks else ()
                concerns += _never_met(table, rule, reader)
        if refusal := next((each for each in concerns if each.is_leak), None):
            proof.objections.append(Objection(("tables", table.name), refusal.text))
        else:
            proof.warnings += dict.fromkeys(f"`{table.name}`: {each.text}" for each in concerns)
    proof.sampled = sorted(reader.sampled | {table.name for table, _ in listed if table.by_tenant})
    proof.sampled_for_secrets = sorted(reader.sampled_for_secrets)
    proof.schemaless = {table.name for table, _ in listed if table.is_schemaless}
    return proof


def _ties_of(table: Surveyed, admitted: list[str], policy: Policy, reader: Reader, paths: Paths) -> Ties:
    reads = {name: set(columns) for name, columns in table.view.reads.items()} if table.view else {}
    if table.is_schemaless:  # A view may pass on a field too rare for the sample that it was traced by.
        reads = {name: columns | set(admitted) for name, columns in reads.items()}
    # No group's rule can name a table that the policy leaves out, so its keys count as the view's own.
    unlisted = [reader.tables[name] for name in reads if name in reader.tables and not policy.rule(name)]
    points_at = {pair for each in (unlisted if table.view else [table]) for pair in _targets_of(each, paths)}
    for name in reader.tables.keys() & table.overlaps:
        reads.setdefault(name, set()).update(column.name for column in reader.tables[name].columns)
    return Ties(
        points_at=tuple(sorted(points_at)),
        reads={name: tuple(sorted(columns)) for name, columns in sorted(reads.items())},
        doubt=table.view.doubt if table.view else "",
    )


def _targets_of(table: Surveyed, paths: Paths) -> set[tuple[str, str]]:
    declared = {(column, key.table) for key in table.foreign_keys for column in key.columns}
    by_name = (via for via in paths.suggested_for(table) if (via.column, via.table) not in declared)
    return declared | {(via.column, via.table) for via in by_name if not paths.is_refuted(table, via)}


@contextmanager
def _tried(concerns: list[Concern]) -> Iterator[None]:
    """A check that fails spoils only itself."""
    try:
        yield
    except (QueryFailed, Refused) as error:
        concerns.append(Concern(f"it could not be proved: {str(error).removesuffix('.')}.", is_leak=False))


def _shown_secrets(table: Surveyed, rule: TableRule, reader: Reader) -> dict[str, str]:
    keys = {*key_columns(table), *(way.column for way in rule.ways)}
    found = {
        ".".join(path): why for path, why in secrets_in(table, reader.contents(table.name), keys).items()
    }
    return {path: why for path, why in found.items() if rule.shows(path)}


def key_columns(table: Surveyed) -> set[str]:
    return {name for key in table.foreign_keys for name in key.columns} | (
        {"id", "_id"} & set(table.primary_key)
    )


def _misspellings(table: Surveyed, rule: TableRule, reader: Reader) -> Iterator[Concern]:
    """A misspelt `hidden` hides nothing."""
    known = [column.name for column in table.columns]
    named = {
        "hidden": rule.hidden,
        "columns": rule.columns or (),
        "timestamps": rule.timestamps,
        "labels": rule.labels,
    }
    for key, path in ((key, path) for key, paths in named.items() for path in paths):
        is_inside = "." in path and not table.is_schemaless and path not in known
        if path in known or path in table.forbidden or table.unreadable:
            if key == "timestamps" and path not in table.zoneless and not table.unreadable:
                yield Concern(f"`timestamps` names `{path}`, which is not a timestamp without a zone.")
        elif is_inside and key in ("columns", "timestamps"):
            yield Concern(
                f"`{key}` takes whole columns, and `{path}` is not one. Use `hidden` for keys inside JSON."
            )
        elif reader.survey.has_field(table.name, path) is False:
            close = difflib.get_close_matches(path, known, n=1)
            hint = (
                f"Did you mean `{close[0]}`?"
                if close and not is_inside
                else "Correct its spelling, or remove it."
            )
            # Where columns are declared, the store refuses the table's queries until its `hidden` fits.
            fails_closed = (
                key == "hidden" and not table.is_schemaless and not type_of(table, path.partition(".")[0])
            )
            effect = ", so the table can't be queried" if fails_closed else ""
            yield Concern(
                f"`{key}` names `{path}`, which no row has{effect}. {hint}", is_leak=not fails_closed
            )


def _never_met(table: Surveyed, rule: TableRule, reader: Reader) -> Iterator[Concern]:
    """As `deleted_at = NULL` is, or a type in the wrong case. Answers would be zero, with no error."""
    if not rule.conditions or not table.columns or table.by_tenant:
        return
    column = [rule.ways[0].column if rule.ways else table.columns[0].name]
    if reader.survey.read(table.name, column, 1).rows:
        for where in rule.conditions.values():
            if not reader.survey.read(table.name, column, 1, [where]).rows:
                yield Concern(f"no row meets its condition `{where}`.", is_leak=False)


def _view_concerns(table: Surveyed, rule: TableRule, policy: Policy) -> Iterator[Concern]:
    view = table.view or View()
    tenant_columns = {way.tenant for way in rule.ways}
    for column, origins in view.origins.items():
        for origin in (
            sorted(origins, key=repr) if rule.shows(column) and column not in tenant_columns else ()
        ):
            if hidden := hidden_in(origin, column, rule, policy):
                yield Concern(
                    f"its column `{column}` is made from `{origin.table}.{hidden}`, which is hidden. Hide it here too."
                )
    if policy.owner:
        return
    not_shared = {name for name in view.reads if not (name in policy.tables and policy.tables[name].shared)}
    if rule.shared:
        if owned := sorted(not_shared & policy.tables.keys()):
            yield Concern(f"it shows every tenant what it makes of all tenants' `{owned[0]}`.", is_leak=False)
    elif mixed := sorted(view.mixes & not_shared):
        yield Concern(
            f"this view works out a rank or total over all tenants' rows of `{mixed[0]}`. Leave it out."
        )
    elif doubt := doubt_about(view, rule.tenant):
        yield check_the_view(doubt)


def doubt_about(view: View, tenant_column: str | None) -> str:
    is_ungrouped = view.grouped_by is not None and tenant_column not in view.grouped_by
    return view.doubt or ("it aggregates without grouping by the tenant" if is_ungrouped else "")


def hidden_in(origin: Origin, column: str, rule: TableRule, policy: Policy) -> str | None:
    """What a view's column would show of that which the table beneath it hides."""
    if not (beneath := policy.rule(origin.table)):
        return None
    if not beneath.shows(origin.column):
        return origin.column
    for path in beneath.hidden:
        if inside := path.removeprefix(origin.column + ".") if path.startswith(origin.column + ".") else "":
            takes_another_key = origin.key is not None and origin.key != inside.partition(".")[0]
            if not takes_another_key and not (origin.is_copy and not rule.shows(f"{column}.{inside}")):
                return path
    return None
