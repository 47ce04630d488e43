"""What `descant doctor` says about a Milvus source."""

from collections.abc import Iterator

from datasources.stores.errors import Refused
from datasources.stores.milvus import likeness
from datasources.stores.milvus.catalog import Catalog
from datasources.stores.milvus.connection import Connection
from datasources.stores.milvus.guard import vector_fields
from datasources.stores.milvus.rules import filter_of
from datasources.stores.milvus.schema import INTEGERS, TEXTS, UNTYPED, Schema
from datasources.stores.policy import Policy, Way
from datasources.stores.protocol import Finding
from workspace.knowledge import embedding

_KEY_TYPES = INTEGERS | TEXTS | {UNTYPED}
_LIST_TYPES = frozenset({"array", UNTYPED})


def diagnose(connection: Connection, policy: Policy) -> list[Finding]:
    catalog = Catalog(connection, policy)
    existing = catalog.existing()
    schemas = {name: catalog.whole_schema(name) for name in catalog.visible() if name in existing}
    mismatches = [
        Finding("problem", f"There is no collection `{name}`.")
        for name in policy.tables
        if name not in schemas
    ]
    for name, rule in policy.tables.items():
        mismatches += [finding for way in rule.ways for finding in _check_way(name, way, schemas)]
    mismatches += _check_conditions(policy, schemas)
    user = connection.user
    rights = (
        f"Check that `{user}` has only CollectionReadOnly."
        if user
        else "The connection may be able to write."
    )
    searchable = [schema for schema in schemas.values() if vector_fields(schema)]
    return [
        *(mismatches or [Finding("ok", "The policy matches the collections.")]),
        *(_check_model(connection, policy.embedding_model, searchable) if searchable else ()),
        Finding(
            "warning",
            f"{rights} Descant only searches and queries, but a read-only user is a second defence.",
        ),
    ]


def how_to_turn_on(model: str) -> str:
    return (
        "To turn it on, the operator names the model that made the vectors in the source's entry, as in "
        f"`embedding_model: {model}`."
    )


def _check_way(name: str, way: Way, schemas: dict[str, Schema]) -> Iterator[Finding]:
    owning = [(name, way.column, _LIST_TYPES if way.tenant_list else _KEY_TYPES)]
    if way.via:
        owning.append((way.via.table, way.via.key, _KEY_TYPES | _LIST_TYPES))
    for collection, column, types in owning:
        if collection not in schemas:
            continue
        if not (field := schemas[collection].find(column)):
            yield Finding("problem", f"`{collection}` has no field `{column}`.")
        elif field.type not in types:
            yield Finding(
                "problem", f"`{collection}.{column}` has the type {field.type}, which its rule can't use."
            )
        elif field not in schemas[collection].fields:
            yield Finding(
                "warning", f"`{collection}.{column}` is not declared, so it is read as a dynamic field."
            )


def _check_conditions(policy: Policy, schemas: dict[str, Schema]) -> Iterator[Finding]:
    for (_, name, *_), where in policy.conditions:
        try:
            if name in schemas:
                filter_of(where, schemas[name])
        except Refused as error:
            yield Finding("problem", f"The `where` of `{name}` can't run: {error}")


def _check_model(connection: Connection, model: str | None, schemas: list[Schema]) -> Iterator[Finding]:
    if not model:
        guess = likeness.guess_model(connection, schemas)
        found = " That one gives the stored vectors." if guess else ""
        yield Finding("warning", f"Search by text is off. {how_to_turn_on(guess or 'NAME')}{found}")
        return
    try:
        dimension, scores = likeness.dimension_of(model), likeness.likenesses(connection, schemas, model)
    except embedding.EmbeddingError as error:
        yield Finding("warning", f"Search by text is unavailable. {error}")
        return
    sizes = {schema.name: [field.dimension for field in vector_fields(schema)] for schema in schemas}
    fits_some = any(dimension in stored for stored in sizes.values())
    advice = "Set `embedding_model` to the model that made them."
    for name, stored in sizes.items():
        if dimension not in stored:
            yield Finding(
                "warning" if fits_some else "problem",
                f"`{name}` can't be searched by text: {model} gives {dimension} dimensions, and its vectors "
                f"have {stored[0]}. {advice}",
            )
        elif name not in scores:
            yield Finding("warning", f"`{name}` has no stored text on which to try {model}.")
        elif scores[name] >= likeness.SAME:
            yield Finding("ok", f"{model} gives the vectors of `{name}` from its text.")
        elif scores[name] >= likeness.UNRELATED:
            yield Finding(
                "warning",
                f"{model} gives vectors like those of `{name}`, but not the same (cosine {scores[name]:.2f}). "
                "They were made from other wording, or by a related model.",
            )
        else:
            yield Finding(
                "problem",
                f"{model} does not give the vectors of `{name}` from its text (cosine {scores[name]:.2f}), so a "
                f"search by text would find arbitrary rows. {advice}",
            )
