"""Milvus's bench."""

import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from datasources.stores.errors import StoreError
from datasources.stores.milvus.source import MilvusStore
from datasources.stores.milvus.survey import MilvusSurvey
from datasources.stores.policy import Policy
from datasources.stores.protocol import Store
from tests.support import toy_milvus
from tests.support.group_benches.members import STRAYING, AsMember, Trials, links_in, rule_of, ties_of
from tests.support.random_queries import milvus
from tests.support.toy_groups import Comparison, Member, Row, ToyTable, without

_MILVUS_COMPARABLE = {
    "faqs": ["id", "category", "hits", "internal_note"],
    "units": ["id", "name", "vacant", "tags", "door_code", "stars"],
    "answers": ["id", "faq_id"],
    "campaigns": ["id", "remark_codes"],
    "labels": ["id", "name"],
    "remarks": ["kind", "about", "code"],
    "countries": ["id", "name"],
}
_copies = count()


@dataclass
class MilvusBench:
    url: str
    client: Any
    #: None for a source with an `owner`.
    tenant: str | None
    needed: tuple[str, ...] = ("id", "vec")
    _made: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.key = self.tenant
        self.policy = toy_milvus.toy_policy() if self.tenant else Policy(owner="acme")
        self.store: Store = MilvusStore(self.url, self.policy)
        self._shown = toy_milvus.kept_for(self.tenant) if self.tenant else toy_milvus.toy_rows()
        # Milvus Lite itself fails on some values of the rows that belong to neither tenant.
        names = [name for name in self._shown if self.tenant or name != "units"]
        self.toy = {name: self._table(name) for name in names}
        ties = ties_of(MilvusSurvey(self.url, self.policy), self.policy)
        self.ties = {name: ties[name] for name in names}

    def _table(self, name: str) -> ToyTable:
        ids = [row["id"] for row in self._shown[name]]
        return ToyTable(
            rule_of(self.policy, name),
            [row for row in toy_milvus.toy_rows()[name] if row["id"] in ids],
            list(dict.fromkeys(column for row in self._shown[name] for column in row)),
            _MILVUS_COMPARABLE[name],
            ["details.floor", "details.view.side"] if name == "units" else [],
            links_in("answers.faq_id faqs.id", name),
        )

    def written(self, where: Comparison) -> str:
        return f"{where.column} {'==' if where.symbol == '=' else where.symbol} {json.dumps(where.value)}"

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        asking: Any = AsMember(store, member)
        copies = {name: self._copy(name, member) for name in member.rules}
        for query in self._queries(member, seed):
            if self._strays(query, member):
                with suppress(StoreError):
                    toy_milvus.ask(asking, query, self.key)
                yield asking.verdict(query, None, "no collection|no field|can't be filtered on")
            else:
                prefix = copies[query["collection"]]
                yield asking.verdict(
                    query, toy_milvus.difference(asking, self.client, query, self.key, prefix)
                )

    def _copy(self, name: str, member: Member) -> str:
        """Gives the prefix of the copy's name. Making a collection is slow, so equal copies are shared."""
        ids, columns = [row["id"] for row in member.rows(name)], member.columns(name)
        hidden = [*(set(self.toy[name].columns) - set(columns)), *member.hidden_keys(name)]
        fields = {each: options for each, options in toy_milvus.FIELDS[name].items() if each in columns}
        if (shape := repr((name, list(fields)))) not in self._made:
            self._made[shape] = f"copy{next(_copies)}"
            toy_milvus.create(self.client, f"{self._made[shape]}_{name}", fields, [], dynamic=name == "units")
        rows: list[Row] = [without(row, hidden) for row in self._shown[name] if row["id"] in ids]
        self.client.delete(f"{self._made[shape]}_{name}", filter="id >= 0")
        if rows:
            self.client.insert(f"{self._made[shape]}_{name}", rows)
        return self._made[shape]

    def _strays(self, query: dict[str, Any], member: Member) -> bool:
        if (name := query["collection"]) not in member.rules:
            return True
        hidden = {*self.toy[name].columns} - {*member.columns(name)}
        hidden |= {"absent"} if "columns" in member.rules[name] else set()
        hidden |= {path.rpartition(".")[2] for path in member.hidden_keys(name)}
        # The one value in the filters that is also a field's name.
        filter = query.get("filter", "").replace('"rent"', "")
        return bool(hidden & {*re.findall(r"\w+", filter), *query.get("fields", ())})

    def _queries(self, member: Member, seed: int) -> Iterator[dict[str, Any]]:
        yield from ({"collection": name} for name in member.rules)
        generator, chance = milvus.Generator(seed), random.Random(seed)
        while True:
            query = generator.query()
            if query["collection"] in self.toy and (
                not self._strays(query, member) or chance.random() < STRAYING
            ):
                yield query
