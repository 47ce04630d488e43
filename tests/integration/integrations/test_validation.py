import pytest

from datasources.integrations.email.integration import SCHEMA as EMAIL
from datasources.integrations.executor import validate
from datasources.integrations.slack.integration import SCHEMA as SLACK
from datasources.integrations.sms.integration import SCHEMA as SMS
from tests.support.mcp_servers import mcp_server
from workspace.common.errors import Problem

GOOD = {"to": "o'neil+x@acme.example", "subject": "Hi", "body": "Text"}


@pytest.mark.parametrize(
    ("schema", "arguments", "told"),
    [
        (EMAIL, GOOD | {"to": "ana"}, "`to`.*bare address"),
        (EMAIL, GOOD | {"to": "a@b.example\n"}, "`to`"),
        (EMAIL, GOOD | {"to": "a@b.example, c@d.example"}, "`to`"),
        (EMAIL, GOOD | {"to": "=?utf-8?q?boss?=@b.example"}, "`to`"),
        (EMAIL, GOOD | {"to": ["a@b.example", "c"]}, "`to.1`"),
        (EMAIL, GOOD | {"to": ["a@b.example"] * 2}, "twice"),
        (EMAIL, GOOD | {"to": []}, "`to`"),
        (EMAIL, GOOD | {"subject": "Hi\r\nBcc: a@b.example"}, "One line"),
        (EMAIL, GOOD | {"subject": "Hi\u2028there"}, "One line"),
        (EMAIL, GOOD | {"body": "x" * 100_001}, "limit is 100,000"),
        (EMAIL, GOOD | {"bcc": "a@b.example"}, "Unknown key `bcc`"),
        (SMS, {"to": "07700 900123", "body": "x"}, "country code"),
        (SMS, {"to": "+447700900123", "body": "x" * 1601}, "1,600"),
        (SLACK, {}, "'text' is a required"),
        ({}, [], "JSON object"),
        ({}, {"n": float("nan")}, "finite"),
        ({}, {"n": "x" * 300_000}, "limit"),
        ({"$ref": "#"}, {}, "too complex"),
    ],
)
def test_refusals_say_what_to_mend(schema, arguments, told):
    validate(EMAIL, GOOD)
    with pytest.raises(Problem, match=told):
        validate(schema, arguments)


def test_slow_patterns_end():
    slow, text = "^(a+)+$", "a" * 100 + "!"
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": {"text": {"pattern": slow}, "inner": {"$ref": "#"}},
        "patternProperties": {slow: {}},
        "additionalProperties": False,
        "unevaluatedProperties": False,
    }
    with pytest.raises(Problem, match=r"does not match.*Unknown key"):
        validate(schema, {"inner": {"text": text, text: 1}})


def test_references_that_multiply_end():
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    with pytest.raises(Problem, match="too complex"):
        validate({"$defs": levels | {"d40": {}}, "$ref": "#/$defs/d0"}, {})


def test_what_cannot_be_checked_is_left_to_the_server():
    with mcp_server([]) as server:
        odd = [{"$ref": server.url}, {"type": "text"}, {"pattern": "(?=a)"}, {"minLength": "x"}, 7]
        schema = {"properties": dict(zip("abcde", odd, strict=True)), "required": ["z"]}
        validate(schema, dict.fromkeys("abcdez", "\ud800"))
        with pytest.raises(Problem, match="'z' is a required"):
            validate(schema, dict.fromkeys("abcde", "x"))
        assert server.requests == 0
