"""What `descant doctor` says about a Milvus source."""

from collections.abc import Iterator

from datasources.stores.milvus.catalog import Catalog
from datasources.stores.milvus.guard import vector_fields
from datasources.stores.milvus.schema import INTEGERS, TEXTS, UNTYPED, Schema
from datasources.stores.policy import Policy, TableRule
from datasources.stores.protocol import Finding
from workspace.knowledge import embedding

_KEY_TYPES = INTEGERS | TEXTS | {UNTYPED}


def diagnose(catalog: Catalog, policy: Policy, user: str) -> list[Finding]:
    existing = catalog.existing()
    schemas = {name: catalog.schema(name) for name in catalog.visible() if name in existing}
    mismatches = [
        finding
        for name, rule in policy.tables.items()
        for finding in (
            _check_fields(name, rule, schemas)
            if name in schemas
            else [Finding("problem", f"There is no collection `{name}`.")]
        )
    ]
    rights = (
        f"Check that `{user}` has only CollectionReadOnly."
        if user
        else "The connection may be able to write."
    )
    return [
        *(mismatches or [Finding("ok", "The policy matches the collections.")]),
        *_check_model(policy.embedding_model or embedding.DEFAULT_MODEL, schemas),
        Finding(
            "warning",
            f"{rights} Descant only searches and queries, but a read-only user is a second defence.",
        ),
    ]


def _check_fields(name: str, rule: TableRule, schemas: dict[str, Schema]) -> Iterator[Finding]:
    owning = [(name, rule.tenant or rule.tenant_list)]
    if rule.via:
        owning = [(name, rule.via.column), (rule.via.table, rule.via.key)]
    for collection, column in owning:
        if not column or collection not in schemas:
            continue
        if not (field := schemas[collection].find(column)):
            yield Finding("problem", f"`{collection}` has no field `{column}`.")
        elif field.type not in ({"array", UNTYPED} if rule.tenant_list else _KEY_TYPES):
            yield Finding(
                "problem", f"`{collection}.{column}` has the type {field.type}, which its rule can't use."
            )
        elif field not in schemas[collection].fields:
            yield Finding(
                "warning", f"`{collection}.{column}` is not declared, so it is read as a dynamic field."
            )
    for column in rule.hidden:
        if not schemas[name].find(column):
            yield Finding("problem", f"`{name}` has no field `{column}` to hide. Is it spelt right?")
    if rule.tenant_list and rule.tenant_list not in rule.hidden:
        yield Finding("warning", f"`{name}.{rule.tenant_list}` names other tenants. Add it to `hidden`.")


def _check_model(model: str, schemas: dict[str, Schema]) -> Iterator[Finding]:
    try:
        dimension = len(embedding.embed(model, ["dimension"])[0])
    except embedding.EmbeddingError as error:
        yield Finding("warning", f"Search by text is unavailable. {error}")
        return
    for name, schema in schemas.items():
        stored = [field.dimension for field in vector_fields(schema)]
        if stored and dimension not in stored:
            yield Finding(
                "warning",
                f"`{name}` can't be searched by text: {model} gives {dimension} dimensions, and its vectors "
                f"have {stored[0]}. Set `embedding_model` to the model that made them.",
            )
