"""Documents as frameworks write them, and as people spoil them."""

import json
from copy import deepcopy
from pathlib import Path

import pytest

from agents.tools.integration_listing import listing
from config.ops.errors import SetupError
from datasources.integrations import entries, executor
from datasources.integrations.models import Integration
from datasources.integrations.openapi import document, reading
from datasources.integrations.openapi.operations import FORM
from tests.support import many_operations
from tests.support.job_host import MONDAY, Host
from workspace.common.errors import Problem
from workspace.common.schemas import validate
from workspace.runtime.stop import Stop
from workspace.tenants.actions import operator_of

DATA = Path(__file__).parents[2] / "data" / "openapi"
GENERATED = {
    "FastAPI": json.dumps(Host().app.openapi()).encode(),
    "drf-spectacular": (DATA / "drf_spectacular.yaml").read_bytes(),
    "NestJS": (DATA / "nestjs.json").read_bytes(),
}
JOB = {"title": "Boiler", "starts_at": MONDAY}
PLAIN = {
    "openapi": "3.0.3",
    "info": {"title": "Jobs", "version": "1"},
    "paths": {
        "/jobs/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
            "get": {"operationId": "getJob"},
            "put": {
                "operationId": "saveJob",
                "requestBody": {
                    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Job"}}}
                },
            },
        }
    },
    "components": {"schemas": {"Job": {"type": "object"}}},
}


def read(content, **risks):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    entry = entries.Api(openapi="x", url="https://app.example", risks=risks)
    return reading.read(document.parse(content), entry).operations


def with_job(schema, **others):
    return PLAIN | {"components": {"schemas": {"Job": schema, **others}}}


def fits(operation, **arguments):
    try:
        validate(operation.arguments, arguments)
    except Problem:
        return False
    return True


@pytest.mark.parametrize("framework", GENERATED)
def test_a_frameworks_document_checks_what_the_framework_would(framework):
    route = "POST /jobs/" if framework == "drf-spectacular" else "POST /jobs"
    [create] = read(GENERATED[framework], **{route: "medium"}).values()
    deep = [{"name": "a", "steps": [{"name": "b", "steps": [{"name": "c", "steps": []}]}]}]
    for good in (
        {},
        {"starts_at": None, "priority": None, "site": None},
        {"site": {"town": "Leeds"}, "steps": deep},
    ):
        assert fits(create, body=JOB | good), good
    too_deep = json.loads(json.dumps(deep).replace('"c"', "3"))
    for bad in (
        {"title": None},
        {"title": "x" * 81},
        {"priority": "soon"},
        {"site": {}},
        {"steps": too_deep},
        {"starts_at": "next Wednesday"},
        {"starts_at": "2027-03-01T09:00:00"},
    ):
        assert not fits(create, body=JOB | bad), bad
    assert list(create.arguments["properties"]) == ["body"] and not fits(create)
    assert "id" not in create.arguments["properties"]["body"]["properties"]


def test_an_operation_without_an_id_is_named_by_its_route():
    nameless = deepcopy(PLAIN)
    del nameless["paths"]["/jobs/{id}"]["get"]["operationId"]
    for key in ("GET /jobs/{id}", "get /jobs/{id}", "get_jobs_id"):
        assert list(read(nameless, **{key: "read"})) == ["get_jobs_id"]


def test_all_of_becomes_one_form_and_old_bounds_keep_their_meaning():
    base = {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer", "readOnly": True}}}
    hours = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
    job = {
        "allOf": [
            {"$ref": "#/components/schemas/Base"},
            {"required": ["hours"], "properties": {"hours": hours}},
        ]
    }
    body = read(with_job(job, Base=base), saveJob="high")["saveJob"].arguments["properties"]["body"]
    hours = {"type": "number", "exclusiveMinimum": 0}
    assert body == {"type": "object", "required": ["hours"], "properties": {"hours": hours}}


def test_schemas_that_all_refer_to_each_other_stay_small():
    links = {f"to_{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(12)}
    mesh = {f"S{n}": {"type": "object", "properties": links} for n in range(12)}
    save = read(with_job(mesh["S0"], **mesh), saveJob="high")["saveJob"]
    assert fits(save, id="a", body={"to_3": {"to_4": {"to_3": {}}}})
    assert not fits(save, id="a", body={"to_11": {"to_4": {"to_11": 7}}})


def test_yaml_is_read_as_version_1_2_however_it_was_saved():
    text = """
openapi: 3.0.0
paths:
  /a:
    get:
      operationId: a
      parameters:
        - {name: on, in: query, schema: {enum: [no, 10:30, 2026-01-01, 010, 1.5, 7, true]}}
      responses: {200: {description: Fine.}}
"""
    for content in (
        text.encode(),
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        text.encode("utf-16"),
    ):
        choices = read(content, a="read")["a"].arguments["properties"]["on"]["enum"]
        assert choices == ["no", "10:30", "2026-01-01", "010", 1.5, 7, True]


@pytest.mark.parametrize(
    ("declared", "value", "query"),
    [
        ({}, [1, True, "a&b=c"], "f=1&f=true&f=a%26b%3Dc"),
        ({"explode": False}, ["a", "b"], "f=a%2Cb"),
        ({"style": "pipeDelimited"}, ["a", "b"], "f=a%7Cb"),
        ({"style": "deepObject", "explode": True}, {"town": "Köln"}, "f%5Btown%5D=K%C3%B6ln"),
        ({"content": {"application/json": {}}}, {"a": 1}, "f=%7B%22a%22%3A%201%7D"),
    ],
)
def test_a_query_is_written_in_its_style(declared, value, query):
    paths = {"/a": {"get": {"operationId": "a", "parameters": [{"name": "f", "in": "query", **declared}]}}}
    operation = read(PLAIN | {"paths": paths}, a="read")["a"]
    assert operation.url("https://app.example/v1/", {"f": value}) == f"https://app.example/v1/a?{query}"


TOWN = {"type": "object", "properties": {"town": {"type": "string"}}}


@pytest.mark.parametrize(
    "schema",
    [TOWN, {"anyOf": [TOWN, {"type": "null"}]}, {"nullable": True, "allOf": [TOWN]}, {}, {"minLength": 1}],
)
def test_an_object_in_a_query_adds_only_parameters_that_the_document_names(schema):
    parameter = {"name": "f", "in": "query", "schema": schema}
    paths = {"/a": {"get": {"operationId": "a", "parameters": [parameter]}}}
    operation = read(PLAIN | {"paths": paths}, a="read")["a"]
    stray = {"_method": "DELETE"}
    assert not fits(operation, f=stray) or operation.url("", {"f": stray}).startswith("/a?f=")
    if "town" in str(schema):
        assert (
            fits(operation, f={"town": "Ely"}) and operation.url("", {"f": {"town": "Ely"}}) == "/a?town=Ely"
        )


@pytest.mark.parametrize(
    ("offered", "declared", "sent_as", "content"),
    [
        ("*/*", {}, "application/json", b'{"a": {"b": [1]}}'),
        (FORM, {}, FORM, b"a=%7B%22b%22%3A+%5B1%5D%7D"),
        (FORM, {"encoding": {"a": {"style": "deepObject"}}}, FORM, b"a%5Bb%5D%5B0%5D=1"),
    ],
)
def test_a_body_is_written_as_the_document_asks(offered, declared, sent_as, content):
    post = {"operationId": "a", "requestBody": {"required": True, "content": {offered: declared}}}
    operation = read(PLAIN | {"paths": {"/a": {"post": post}}}, a="high")["a"]
    arguments = {"body": {"a": {"b": [1]}}}
    assert operation.headers(arguments) == {"Content-Type": sent_as}
    assert operation.body(arguments) == {"content": content}


SPOILT = {
    '{"openapi": "3.1.0",\n "paths": {,}}': "at line 2: not valid JSON",
    "openapi: 3.1.0\npaths:\n  - a\n b: [": "at line 4: not valid YAML",
    "<html></html>": "at line 1: expected an OpenAPI document",
    '{"swagger": "2.0"}': "at #/openapi: expected version 3.0 or 3.1",
    '{"openapi": "3.1.0", "paths": []}': "at #/paths: expected keys and values",
    json.dumps(with_job({"$ref": "http://127.0.0.1:9/job.json"})): r"at #/components/schemas/Job/\$ref: only",
    json.dumps(with_job({"$ref": "other.yaml#/Job"})): r"at #/components/schemas/Job/\$ref: only",
    json.dumps(with_job({"$ref": "#/nothing"})): "the document has no `#/nothing`",
    json.dumps(
        with_job({"properties": {"a": {"type": "text"}}})
    ): "at #/components/schemas/Job/properties/a/type",
    json.dumps(PLAIN).replace('"in": "path"', '"in": "url"'): "at #/paths/~1jobs~1{id}/parameters/0/in",
    json.dumps(PLAIN).replace('"name": "id"', '"name": "key"'): "no parameter of that name",
    json.dumps(PLAIN).replace("getJob", "saveJob"): "several operations are called `saveJob`",
    json.dumps(PLAIN).replace("/jobs/", "/../jobs/"): "has no `.` or `..`",
    json.dumps(PLAIN).replace(
        "saveJob", "saveJobs"
    ): r"risks.saveJob: .* no such operation. Nearest: saveJobs",
}


@pytest.mark.parametrize("content", SPOILT, ids=list(SPOILT.values()))
def test_a_bad_document_names_its_place_and_changes_nothing(configure, tmp_path, content):
    (path := tmp_path / "openapi").write_text(json.dumps(PLAIN))
    declared = {"openapi": str(path), "url": "https://app.example", "risks": {"saveJob": "high"}}
    configure({"app": declared | {"description": "Before."}})
    path.write_text(content)
    with pytest.raises(SetupError, match=f"line 1: integrations.app.*{SPOILT[content]}"):
        configure({"app": declared | {"description": "After."}})
    assert Integration.objects.get().description == "Before."


@pytest.mark.parametrize(
    ("listed", "told"),
    [
        ({"risks": {}}, "list the operations"),
        ({"risks": {"saveJob": "read"}}, "a PUT can't be `read`"),
        ({"risks": {"saveJob": "high"}, "shows": {"saveJob": "getJob"}}, "list both under `risks`"),
        ({"risks": {"getJob": "read"}, "openapi": "missing.json"}, "can't be read from missing.json"),
    ],
)
def test_a_bad_listing_is_refused(configure, tmp_path, listed, told):
    (path := tmp_path / "openapi.json").write_text(json.dumps(PLAIN))
    with pytest.raises(SetupError, match=told):
        configure({"app": {"openapi": str(path), "url": "https://app.example", **listed}})


def test_of_a_thousand_operations_those_that_fit_are_shown(configure, tmp_path, settings):
    settings.DESCANT_EMBEDDING_MODEL = "none"  # benchmarks/tool_choice.py scores it with the embedder.
    acme = configure({"app": many_operations.declaration(tmp_path)}, {"app": {}})
    tools = executor.tools_of(operator_of(acme), "app", Stop())
    text, holds = listing("app", tools, "Please void invoice 12")
    assert len(tools) == 1000 and len(text) < 10_000 and holds == {}
    assert text.splitlines()[2].startswith("app.voidInvoice (needs approval): Void")
