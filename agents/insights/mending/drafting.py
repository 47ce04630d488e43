"""A first text for each kind of mend, by code and from what the runs hold. One for all tenants quotes none."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from agents.insights.mending.kinds import as_yaml
from agents.insights.mending.metric_drafts import metric_from
from agents.insights.mending.privacy import Privacy
from agents.insights.models import Mend
from agents.insights.subjects import Subject, comment_on
from agents.insights.topics import names_in, topic_words
from agents.insights.troubles import data_cited
from agents.verified.drafting import draft as verified_draft
from agents.verified.models import VerifiedQuery
from datasources.metrics.models import Metric
from datasources.stores.models import Source
from workspace.common.errors import Problem
from workspace.common.text import rough_stems, shorten, text_or_json, words_of
from workspace.knowledge.models import Page
from workspace.tenants.models import Tenant

_OF_ANY_FIGURE = frozenset("average count highest lowest mean median most sum top".split())


@dataclass(frozen=True)
class Draft:
    name: str
    text: str
    tenant: Tenant | None = None
    #: What the operator should know of it.
    note: str = ""


def draft(kind: str, subject: Subject) -> Draft:
    drafter = _Drafter(subject)
    return {
        Mend.Kind.DEFINITION: drafter.definition,
        Mend.Kind.LABEL: drafter.label,
        Mend.Kind.METRIC: drafter.metric,
        Mend.Kind.VERIFIED: drafter.verified,
    }[Mend.Kind(kind)]()


class _Drafter:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._about, self._privacy = subject, subject.about, Privacy(subject)
        self._sources = {
            each.name: each for each in Source.objects.filter(accesses__tenant=self._about.tenant_id)
        }
        self._results = [each for each in subject.results if each["source"] in self._sources]
        self._term = self._commonest_term()

    def definition(self) -> Draft:
        is_shared = len({each.tenant_id for each in self._subject.latest}) > 1
        tenant = None if is_shared else self._about.tenant
        text = f"# Definition: {self._term}\n\nHow to answer a question about {self._term}:\n"
        # Only this run's, since the draft goes when this run does.
        if tenant and (comment := comment_on(self._about)):
            text += f"{comment}\n"
        paths = Page.objects.filter(tenant=tenant, path__startswith="definitions/").values_list(
            "path", flat=True
        )
        taken = {path.removeprefix("definitions/").removesuffix(".md") for path in paths}
        return Draft(_free(self._term, "-", taken), text, tenant)

    def label(self) -> Draft:
        source, table, column, codes = self._likeliest_codes()
        labels = {column: {int(code) if code.isdecimal() else code: text for code, text in codes.items()}}
        text = as_yaml({"source": source, "table": table, "labels": labels}).replace(": null\n", ":\n")
        return Draft(_free(f"{table} {column}", "-", set()), text)

    def metric(self) -> Draft:
        used = [
            each["name"]
            for result in self._subject.results
            for each in result["provenance"].get("metrics", ())
        ]
        if self._subject.reach != Mend.Reach.QUERY and (
            row := Metric.objects.filter(name__in=used[:1]).first()
        ):
            return Draft(
                row.name, as_yaml(row.definition), note="These answers used this metric, as it is now."
            )
        name, definition, note = metric_from(self._subject, self._sources, self._privacy)
        if definition.get("table") == "":
            definition["source"], definition["table"], *_ = self._likeliest_codes()
        name = name if name and not self._privacy.leaks_in(name) else self._term
        taken = set(Metric.objects.values_list("name", flat=True))
        described = {"description": f"{' '.join(words_of(name)).capitalize()}.", **definition}
        return Draft(_free(name, "_", taken), as_yaml(described), note=note)

    def verified(self) -> Draft:
        run, tenant = self._about.run, self._about.tenant
        rows = VerifiedQuery.objects.filter(name=(run.answer or {}).get("verified_query") or "")
        if row := rows.filter(tenant=tenant).first() or rows.filter(tenant=None).first():
            return Draft(
                row.name, as_yaml(row.definition), row.tenant, "This verified query gave the answer."
            )
        cited = [each for each in data_cited(run.answer) if each["source"] in self._sources]
        cited = [each for each in cited if each.get("basis") != "metric"]
        note = "Its query is the one that the model wrote. Correct it, and add other wordings under `paraphrases`."
        entry = None
        try:
            entry = verified_draft(run.question, cited, run.created_at, tenant.timezone) if cited else None
        except Problem:
            note = (
                "Its query holds a date that will go stale. Use `{period.start}` and `{period.end}` instead."
            )
        if not entry:
            queries = [{"source": each["source"], "query": each["query"]} for each in cited]
            blank = {"source": self._likeliest_codes()[0], "query": ""}
            question = shorten(run.question.replace("{", "(").replace("}", ")"), 300)
            entry = {"question": question, "queries": {"found": (queries or [blank])[0]}, "answer": "{found}"}
            note = (
                note if cited else "The answer rested on no query, so write the one that it should have run."
            )
        taken = set(VerifiedQuery.objects.values_list("name", flat=True))
        return Draft(_free(self._term, "-", taken), as_yaml(entry), tenant, note)

    def _commonest_term(self) -> str:
        """One or two words that most of the questions have, and that are nobody's name."""
        counts = Counter[str]()
        for each in self._subject.latest:
            names = {word for name in names_in(each.run.question) for word in name.split()}
            words = [word.lower() for word in topic_words(each.run.question) if word not in names]
            words = [word for word in words if word not in _OF_ANY_FIGURE]
            counts.update([*dict.fromkeys([*map(" ".join, pairwise(words)), *words])])
        ranked = sorted(counts, key=lambda term: -counts[term] * (1.3 if " " in term else 1))
        return next((term for term in ranked[:10] if not self._privacy.leaks_in(term)), "this term")

    def _likeliest_codes(self) -> tuple[str, str, str, dict[str, str | None]]:
        """Of the columns that may hold codes, the one that the queries and questions point to most."""
        queries = " ".join(text_or_json(each["query"]) for each in self._results)
        asked = rough_stems(
            " ".join(f"{each.run.question} {comment_on(each)}" for each in self._subject.latest)
        )
        named, scores = set(re.findall(r"\w+", queries)), defaultdict[tuple[str, str, str], float](float)
        catalog = Page.objects.filter(layer=Page.Layer.CATALOG, variant="", source__in=list(self._sources))
        for source, table, plan in catalog.order_by("path").values_list("source", "table", "plan"):
            of_table = 4 * (table.rpartition(".")[2] in named) + bool(rough_stems(table) & asked)
            for place, column in enumerate(_code_columns(plan)):
                of_column = 2 * (column in named) + bool(rough_stems(column) & asked)
                scores[source, table, column] = of_table + of_column - place / 100
        if not scores:
            return next(iter(self._sources), ""), "", "status", {"1": None}
        source, table, column = max(scores, key=scores.__getitem__)
        known = (
            self._sources[source].policy.get("tables", {}).get(table, {}).get("labels", {}).get(column, {})
        )
        samples = Page.objects.filter(
            layer=Page.Layer.SAMPLE, source=source, table=table, tenant=self._about.tenant
        )
        line = re.search(
            rf"^- {re.escape(column)}\b.*?: (.*)", "\n".join(each.text for each in samples), re.M
        )
        found = line[1].split(", ") if line else []
        found += re.findall(rf"\b{re.escape(column)}\"?\s*[=:]\s*(\d{{1,3}})\b", queries)
        # Small numbers and letters are the product's codes. A longer value may be a tenant's own.
        codes = sorted({code.strip('"') for code in found if re.fullmatch(r'\d{1,3}|"\w{1,2}"', code)})
        return source, table, column, dict.fromkeys(codes or ([] if known else ["1"])) | known


def _code_columns(plan: dict[str, Any]) -> list[str]:
    return [".".join(field["path"]) for field in plan.get("fields", ())]


def _free(words: str, joint: str, taken: set[str]) -> str:
    base = joint.join(re.findall(r"[a-z][a-z0-9]*", words.lower()))[:56] or "mend"
    names = (base, *(f"{base}{joint}{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
