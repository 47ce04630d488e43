"""Prints a drafted policy as YAML, with its reasons as comments."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from datasources.metrics.drafting import Proposal
from datasources.stores.drafting.draft import Draft, LeftOut, Topic
from datasources.stores.policy import TableRule
from workspace.common.text import listed, printable

WIDTH = 110
_TABLES = " " * 6
_KEY_ORDER = ("tenant", "tenant_list", "via", "any", "shared", "unowned", "where", "columns", "hidden")

_METRICS_HEADING = """\
# A draft from names and types alone. Read each definition: most need a `where`,
# such as one that leaves out drafts, and the name and synonyms that your customers use."""
_DECISIONS = {
    Topic.UNPROVED: "Nothing proves whose rows these hold, so no question can use them yet: {}. Read each one's comment.",
    Topic.STRAYS: (
        "Totals will be low in {}, where some rows have no tenant but their parents do. If those are the tenants' "
        "to see, put the `any` line in place of `tenant`."
    ),
    Topic.SEARCH: "Search by text is off until `embedding_model` names the model that made the vectors of {}.",
    Topic.DELETED: (
        "These mark rows as deleted: {}. A row that fails `where` doesn't exist, nor do those that reach their "
        "tenant through it. Check that your own reports count the same way."
    ),
    Topic.SHARED: "If these are the same for every tenant, uncomment their lines: {}.",
    Topic.UNOWNED: "These have rows without a tenant: {}. If those are built in for everyone, uncomment `unowned`.",
    Topic.HIDDEN: "Columns of {} are hidden. Show any that are harmless, and hide any other that tenants must not see.",
    Topic.FEW_COLUMNS: "Only a few plain columns of {} are listed. Add to `columns` what tenants may see.",
    Topic.LABELS: "These look like codes: {}. Say what they mean, as in `labels: {{status: {{1: open, 2: paid}}}}`.",
    Topic.SAMPLED: "Only a sample was read of {}, so a rare secret or stray row there may have been missed.",
}


def as_yaml(name: str, kind: str, url: str, draft: Draft, *, has_tenant: bool = False) -> str:
    lines = [
        *_comment(
            "A draft. It shows only what the data proves to be one tenant's. Decisions left to you are at the end."
        ),
        "sources:",
        f"  {_flow(name)}:",
        f"    kind: {kind}",
        f"    url: {_flow(url)}",
        *_source_keys(draft),
        "    tables:",
    ]
    for table, rule in draft.rules.items():
        lines += _rule(table, rule, draft)
    lines += _left_out(draft.left_out)
    lines += ["", "# Decisions left to you, the most important first:"]
    for number, decision in enumerate(
        open_decisions(draft) if has_tenant else _all_decisions(name, draft), 1
    ):
        lines += _comment(f"{number}. {decision}", hanging=3)
    return "\n".join(lines)


def metrics_as_yaml(proposals: Iterable[Proposal]) -> str:
    entries: dict[str, str] = {}
    for proposal in proposals:
        name = f"{proposal.name}_{len(entries)}" if proposal.name in entries else proposal.name
        text = yaml.safe_dump(
            {name: proposal.definition}, sort_keys=False, allow_unicode=True, width=200
        ).rstrip()
        if proposal.doubt:
            text = textwrap.indent(f"{' '.join(proposal.doubt.split())}\n{text}", "# ")
        entries[name] = textwrap.indent(text, "  ")
    return "\n".join([_METRICS_HEADING, "metrics:", *entries.values()])


def _source_keys(draft: Draft) -> Iterator[str]:
    if not draft.rules:
        yield "    # owner: TENANT"
    if draft.timestamps_reason:
        yield from _comment(f"Timestamps without a zone: {draft.timestamps_reason}.", " " * 4)
    if draft.timestamps or draft.timestamps_reason:
        yield f"    timestamps: {draft.timestamps}" if draft.timestamps else "    # timestamps: UTC"
    if draft.session:
        yield "    # The database's own row security reads this."
        yield f"    session: {_flow(draft.session)}"
    if draft.embedding_model:
        yield "    # This model gives the stored vectors from the stored text."
        yield f"    embedding_model: {_flow(draft.embedding_model)}"


def _rule(table: str, rule: TableRule, draft: Draft) -> Iterator[str]:
    for note in draft.notes[table]:
        yield from _comment(note, _TABLES)
    offers = ["unowned: shared"] if table in draft.subjects[Topic.UNOWNED] else []
    if ways := draft.wider_ways.get(table):
        offers.append(f"any: {_flow(_keys(TableRule(any=ways))['any'])}")
    line = f"{_TABLES}{_flow(table)}: {_flow(_keys(rule))}"
    if len(line) <= WIDTH and not offers:
        yield line
        return
    yield f"{_TABLES}{_flow(table)}:"
    for key, value in _keys(rule).items():
        if key == "any":
            yield f"{_TABLES}  any:"
            yield from (f"{_TABLES}    - {_flow(way)}" for way in value)
        else:
            yield f"{_TABLES}  {key}: {_flow(value)}"
    yield from (f"{_TABLES}  # {offer}" for offer in offers)


def _left_out(left_out: dict[str, LeftOut]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for table, left in sorted(left_out.items(), key=lambda item: (item[1].topic.value, item[0])):
        by_reason[left.reason].append((table, left.rule))
    for reason, tables in by_reason.items():
        yield ""
        yield from _comment(f"Left out, since {reason}:", _TABLES)
        for table, rule in tables:
            yield f"{_TABLES}# {_flow(table)}" + (f": {_flow(_keys(rule))}" if rule else "")


def _all_decisions(source: str, draft: Draft) -> Iterator[str]:
    if not draft.rules:
        yield "No column names a tenant. Name it with --tenant-column or, if it is all one tenant's, uncomment `owner`."
        return
    yield (
        f"A tenant's key is taken to be its {draft.tenant}; --tenant-column names another. Add your tenants, as in "
        f"`tenants: {{acme: {{name: Acme, timezone: Europe/London, sources: {{{source}: KEY}}}}}}`."
    )
    if draft.timestamps:
        yield f"Confirm that timestamps without a zone hold {draft.timestamps}. If they don't, every day and hour is off."
    yield from open_decisions(draft)


def open_decisions(draft: Draft) -> Iterator[str]:
    """Those that remain once the tenants and the zone are confirmed."""
    if draft.timestamps_reason and not draft.timestamps:
        yield (
            "Timestamps without a zone are hidden, so nothing can be asked by their dates. Set `timestamps` to UTC, "
            "another zone, or `local` for each tenant's wall clock, and then show them."
        )
    for topic, decision in _DECISIONS.items():
        kept = [
            each
            for each in draft.subjects[topic]
            if each in draft.rules or each.rpartition(".")[0] in draft.rules
        ]
        if subjects := kept + [table for table, left in draft.left_out.items() if left.topic is topic]:
            yield decision.format(listed(sorted(subjects)))


def _keys(rule: TableRule) -> dict[str, Any]:
    keys = rule.model_dump(mode="json", exclude_defaults=True)
    return {key: keys[key] for key in _KEY_ORDER if key in keys}


class _Dumper(yaml.SafeDumper):
    """Keeps each value on one line, where a comment can hold it."""


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = '"' if "'" in text or not text.isprintable() else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def _flow(value: Any) -> str:
    text: str = yaml.dump(
        [value], Dumper=_Dumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]


def _comment(text: str, indent: str = "", hanging: int = 0) -> list[str]:
    words = " ".join(printable(text).split())
    first = f"{indent}# "
    return textwrap.wrap(
        words,
        WIDTH,
        initial_indent=first,
        subsequent_indent=first + " " * hanging,
        break_on_hyphens=False,
        break_long_words=False,
    )
