"""The toy collections, and their oracle: copies that hold only one tenant's rows, without the hidden fields."""

import json
from pathlib import Path
from typing import Any

import yaml

from datasources.stores.errors import StoreError
from datasources.stores.milvus.driver import DataType, MilvusException
from datasources.stores.milvus.source import MilvusStore
from datasources.stores.policy import Policy
from datasources.stores.protocol import Limits, Rows, Viewer
from workspace.runtime.stop import Stop

GUARDS = Path(__file__).parents[1] / "data" / "guards"
TENANTS = ("acme", "birch")

TEXT = {"datatype": DataType.VARCHAR, "max_length": 65_535}
WHOLE = {"datatype": DataType.INT64}
TEXTS = TEXT | {"datatype": DataType.ARRAY, "element_type": DataType.VARCHAR, "max_capacity": 8}
FIELDS = {
    "faqs": {
        "tenant_id": TEXT,
        "question": TEXT,
        "category": TEXT,
        "hits": WHOLE,
        "internal_note": TEXT,
    },
    "units": {
        "tenant_id": TEXT | {"nullable": True},
        "name": TEXT,
        "rooms": WHOLE,
        "rent": {"datatype": DataType.DOUBLE, "nullable": True},
        "vacant": {"datatype": DataType.BOOL},
        "tags": TEXTS,
        "details": {"datatype": DataType.JSON},
        "door_code": TEXT,
    },
    "answers": {"faq_id": WHOLE, "body": TEXT},
    "campaigns": {"tenant_ids": TEXTS, "name": TEXT, "remark_codes": TEXTS},
    "labels": {"tenant_id": TEXT | {"nullable": True}, "name": TEXT, "cost": TEXT, "fresh": TEXT},
    "remarks": {"kind": TEXT, "about": WHOLE, "code": TEXT},
    "countries": {"name": TEXT},
}
_MORE_RULES = {
    "units": {
        "tenant": "tenant_id",
        "where": "door_code not in ['ZZH-4', 'ZZH-6', 'ZZH-7'] or rooms > 4.5",
        "hidden": ["door_code", "alarm", "details.pin", "details.rooms.key"],
    },
    "answers": {"via": {"column": "faq_id", "table": "faqs", "key": "id"}},
    "campaigns": {"tenant_list": "tenant_ids", "hidden": ["tenant_ids"]},
    "countries": {"shared": True},
    "labels": {
        "tenant": "tenant_id",
        "unowned": "shared",
        "columns": ["id", "name", "fresh", "vec"],
        "labels": {"name": {"L1": "first"}},
    },
    "remarks": {
        "any": [
            {"via": {"column": "about", "table": "units", "key": "id"}, "where": "kind == 'unit'"},
            {"via": {"column": "about", "table": "labels", "key": "id"}, "where": "kind == 'label'"},
            {"via": {"column": "code", "table": "campaigns", "key": "remark_codes"}},
        ]
    },
}
#: Collections have gained this field since the policy was applied.
_NEW_FIELD = "fresh"


def toy_policy() -> Policy:
    tables = yaml.safe_load((GUARDS / "descant.yaml").read_text())["sources"]["faq"]["tables"]
    # The queries also name `absent`, which the rows that had it at the time no longer have.
    admitted = {
        name: list(set().union(*rows, ["absent"]) - {_NEW_FIELD}) for name, rows in toy_rows().items()
    }
    return Policy.model_validate({"tables": tables | _MORE_RULES}).applied_to(admitted)


def toy_cases() -> list[dict[str, Any]]:
    cases = map(json.loads, (GUARDS / "cases.jsonl").read_text().splitlines())
    return [case for case in cases if case["store"] == "milvus"]


def connect(url: str) -> Any:
    from pymilvus import MilvusClient  # Only after the store's driver module has tamed the import.

    return MilvusClient(url, dedicated=True)


def create(client: Any, name: str, fields: dict[str, Any], rows: list[Any], dynamic: bool = False) -> None:
    """A collection with `id`, these fields and `vec`."""
    rows = [{"id": n, "vec": [1.0, n / 64, 0.0, 0.0]} | row for n, row in enumerate(rows, 1)]
    schema = client.create_schema(enable_dynamic_field=dynamic)
    schema.add_field("id", DataType.INT64, is_primary=True)
    for field, options in fields.items():
        schema.add_field(field, **options)
    schema.add_field("vec", DataType.FLOAT_VECTOR, dim=len(rows[0]["vec"]) if rows else 4)
    index = client.prepare_index_params()
    index.add_index("vec", index_type="FLAT", metric_type="L2")
    client.create_collection(name, schema=schema, index_params=index)
    if rows:
        client.insert(name, rows)


def load_shared(client: Any) -> None:
    rows = toy_rows()
    for name, fields in FIELDS.items():
        create(client, name, fields, rows[name], dynamic=name == "units")


def load_toy(client: Any) -> None:
    """The shared collections, and each tenant's own as `tenant_collection`."""
    load_shared(client)
    for tenant in TENANTS:
        for name, own in kept_for(tenant).items():
            visible = {field: options for field, options in FIELDS[name].items() if field in own[0]}
            create(client, f"{tenant}_{name}", visible, own, dynamic=name == "units")


def kept_for(tenant: str) -> dict[str, list[dict[str, Any]]]:
    rows = toy_rows()

    def keep(name: str, test: Any) -> list[dict[str, Any]]:
        rows[name] = list(filter(test, rows[name]))
        return rows[name]

    faqs = [faq["id"] for faq in keep("faqs", lambda faq: faq["tenant_id"] == tenant)]
    keep("answers", lambda answer: answer["faq_id"] in faqs)
    units = keep("units", lambda unit: unit["tenant_id"] == tenant and unit["id"] not in (5, 8))
    labels = keep("labels", lambda label: label["tenant_id"] in (tenant, None))
    campaigns = keep("campaigns", lambda campaign: tenant in campaign["tenant_ids"])
    parents = [("unit", unit["id"]) for unit in units]
    parents += [("label", label["id"]) for label in labels if label.pop("tenant_id")]
    codes = [code for campaign in campaigns for code in campaign["remark_codes"]]
    keep("remarks", lambda remark: (remark["kind"], remark["about"]) in parents or remark["code"] in codes)
    for unit in units:
        del unit["details"]["pin"], unit["details"]["rooms"][0]["key"]
    hidden = {"internal_note", "door_code", "alarm", "tenant_ids", "cost", "fresh"}
    return {
        name: [{field: value for field, value in row.items() if field not in hidden} for row in found]
        for name, found in rows.items()
    }


def toy_rows() -> dict[str, list[dict[str, Any]]]:
    units: list[dict[str, Any]] = [
        {
            "tenant_id": TENANTS[n % 2],
            "name": f"{'ZZB ' * (n % 2)}{['Loft', 'Flat', 'Attic'][n % 3]} {n}",
            "rooms": n % 7 - 1,
            "rent": None if n % 5 == 0 else 400.5 + 50 * n,
            "vacant": n % 3 == 0,
            "tags": ["pets", "lift", "garden"][n % 3 : n % 5],
            "details": {"floor": n % 4, "view": {"side": ["north", "south", 7][n % 3]}, "sizes": [n % 3, 9]}
            | {"pin": "ZZH", "rooms": [{"size": n, "key": "ZZH"}]},
            "fresh": "ZZH",
            "door_code": f"ZZH-{n}",
            "alarm": f"ZZH-{n}",
            "colour": ["red", "blue", "green"][n % 3],
        }
        | ({"stars": n % 5} if n % 3 else {})
        for n in range(24)
    ]
    # Values on which Milvus Lite's evaluation fails, in rows that belong to neither tenant.
    units += [units[1] | {"tenant_id": owner, "name": "ZZN", "rooms": 2**60 + 1} for owner in (None, "ACME")]
    units += [units[1] | {"tenant_id": None, "name": "ZZN", "colour": ["red"]}]
    rows = {
        "faqs": json.loads((GUARDS / "milvus.json").read_text())["rows"],
        "units": units,
        "answers": [{"faq_id": n % 14, "body": f"Answer {n}"} for n in range(20)],
        "campaigns": [
            {"tenant_ids": ids, "name": "Fair", "remark_codes": [f"c{n}", f"c{n + 20}"]}
            for n, ids in enumerate((["acme"], ["birch"], [*TENANTS], []))
        ],
        "labels": [
            {"tenant_id": [*TENANTS, None][n % 3], "name": f"L{n}", "cost": "ZZH", "fresh": "ZZH"}
            for n in range(9)
        ],
        "remarks": [{"kind": ["unit", "label"][n % 2], "about": n // 2, "code": f"c{n}"} for n in range(24)],
        "countries": [{"name": "Spain"}, {"name": "Ireland"}],
    }
    return {
        name: [{"id": n, "vec": [1.0, n / 64, 0.0, 0.0]} | row for n, row in enumerate(found, 1)]
        for name, found in rows.items()
    }


def ask(store: MilvusStore, query: Any, key: Any = "acme", limits: Limits | None = None) -> Rows:
    return store.execute(store.guard(query, Viewer(key)), limits or Limits(), Stop())


def oracle_answer(client: Any, query: dict[str, Any], tenant: str) -> list[dict[str, Any]] | None:
    """The query as written, on the tenant's own copy. None if Milvus rejects it."""
    name, fields = f"{tenant}_{query['collection']}", query.get("fields", ["*"])
    options = {"filter": query.get("filter", ""), "output_fields": fields}
    try:
        if "vector" in query:
            [hits] = client.search(name, [query["vector"]], limit=query.get("limit", 10), **options)
            rows = [{**hit["entity"], "id": hit.id, "distance": hit.distance} for hit in hits]
        else:
            rows = list(client.query(name, **options, **({} if "count(*)" in fields else {"limit": 1000})))
    except MilvusException:
        return None
    shown = [{name: value for name, value in row.items() if name != "vec" or name in fields} for row in rows]
    return [{name: value for name, value in row.items() if value is not None} for row in shown]


def difference(
    store: MilvusStore, client: Any, query: dict[str, Any], tenant: Any, copy: str = ""
) -> str | None:
    """`copy` is the prefix of the oracle's collections, if they are not the tenant's."""
    expected = oracle_answer(client, query, copy or tenant)
    try:
        result = ask(store, query, tenant)
    except StoreError as error:
        return None if expected is None else f"got {error!r}, expected {len(expected)} rows"
    if expected is None:
        return "got rows, expected an error"
    pairs = (zip(result.columns, row, strict=True) for row in result.rows)
    actual = [{name: value for name, value in row if value is not None} for row in pairs]
    if "vector" not in query:
        actual, expected = (sorted(rows, key=lambda row: row.get("id", 0)) for rows in (actual, expected))
    return (
        None
        if actual == expected
        else f"got {len(actual)}: {actual[:3]}, expected {len(expected)}: {expected[:3]}"
    )
