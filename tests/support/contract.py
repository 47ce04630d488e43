"""Holds the API to its OpenAPI document. The test clients check every JSON reply with `HOOKS`."""

import os
from functools import cache

from jsonschema import Draft202012Validator, FormatChecker


def check_reply(response):
    # Benchmarks share the clients, and must not be timed with this.
    if "PYTEST_CURRENT_TEST" not in os.environ or not (operation := operation_of(response.request)):
        return
    method, path = operation
    replies = _document()["paths"][path][method]["responses"]
    status = str(response.status_code) if response.is_success else "default"
    assert status in replies, f"{method} {path} doesn't declare {status}"
    if response.headers.get("Content-Type") == "application/json":
        response.read()
        faults = _validator(method, path, status).iter_errors(response.json())
        faults = [f"{fault.json_path}: {fault.message[:300]}" for fault in faults]
        assert not faults, f"{method} {path} doesn't fit the document: {faults}"
    elif response.is_success:
        assert "application/json" not in replies[status].get("content", {}), f"{method} {path} sent no JSON"


HOOKS = {"response": [check_reply]}


def operation_of(request):
    """The method and the document's path, or None for what isn't a route."""
    from django.urls import Resolver404, resolve

    try:
        return _operations().get((request.method.lower(), resolve(request.url.path).route))
    except Resolver404:
        return None


@cache
def _operations():
    from config.http.openapi import PREFIX, routes

    return {(method, PREFIX + pattern): (method, f"/{PREFIX}{path}") for method, path, pattern, _ in routes()}


@cache
def _document():
    from config.http.openapi import document

    return document()


@cache
def _validator(method, path, status):
    reply = _document()["paths"][path][method]["responses"][status]["content"]["application/json"]["schema"]
    # The document leaves room for later fields. Here, one that isn't declared is a fault.
    schemas = {
        name: {"additionalProperties": False, **each}
        for name, each in _document()["components"]["schemas"].items()
    }
    return Draft202012Validator(
        reply | {"components": {"schemas": schemas}}, format_checker=FormatChecker(["uuid"])
    )


def outline(document):
    """By operation: its credential, parameters, statuses and fields, as words."""

    def fields(schema, prefix):
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for name, each in schema.get("properties", {}).items():
            yield f"{prefix}.{name}"
            yield from fields(each, f"{prefix}.{name}")
        for each in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
            yield from fields(each, prefix)

    def words(operation):
        yield from (
            f"auth:{name}" for each in operation.get("security", document.get("security")) for name in each
        )
        yield from (
            f"{each['in']}:{each['name']}{'' if each['required'] else '?'}"
            for each in operation["parameters"]
        )
        for name, part in {"body": operation.get("requestBody"), **operation["responses"]}.items():
            if part and name != "default":
                yield name
                for each in part.get("content", {}).values():
                    yield from fields(each["schema"], name)

    return {
        f"{method} {path}": sorted(set(words(operation)))
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
    }
