"""What the acceptance tests of the middleware can't reach through a real tool."""

import pytest

from agents.harness.coercion import coerced
from agents.harness.middleware import Context, wrapped
from agents.harness.results import Found
from agents.harness.tools import Arguments, Tool, Toolbox, ToolCall, ToolReply
from workspace.runtime.stop import Stop, Stopped


class Write(Tool):
    name, description, arguments = "write", "", Arguments

    def __init__(self, outcome=None):
        self.runs, self.outcome = 0, outcome or ToolReply("Done.")

    def run(self, arguments, call):
        self.runs += 1
        return self.outcome


class Read(Write):
    name, only_reads = "read", True


def runner(*tools, stop=None):
    context = Context(Toolbox(tools), stop or Stop(), list, frozenset(), 1000)
    run_tool, _ = wrapped(context, None)
    return lambda name: run_tool(ToolCall("1", name, {}))


def test_writes_always_run_and_make_reads_run_again():
    run = runner(read := Read(), write := Write())
    for name in ("read", "read", "write", "write", "read"):
        run(name)
    assert (read.runs, write.runs) == (2, 2)


def test_nothing_starts_after_a_cancel():
    (stop := Stop()).set("cancelled")
    with pytest.raises(Stopped):
        runner(write := Write(), stop=stop)("write")
    assert write.runs == 0


def test_replies_are_bounded_and_storable():
    text = runner(Write(ToolReply("\x00" * 50_000)))("write").text
    assert text == "\ufffd" * 21_000 + "\n[Cut: 29,000 more characters.]"
    assert runner(Write(ToolReply(" ")))("write").text == "(Nothing.)"
    for rows in ([[1, 2]], [[float("nan")]]):
        assert runner(Write(Found(source="a", query="", columns=["n"], rows=rows)))("write").is_error


@pytest.mark.parametrize(
    ("value", "schema", "expected"),
    [
        ("5", {"type": "integer"}, 5),
        ("007", {"type": "string"}, "007"),
        (5, {"type": "string"}, "5"),
        ("True", {"type": ["boolean", "null"]}, True),
        (
            '[{"n": "2"}]',
            {"type": "array", "items": {"type": "object", "properties": {"n": {"type": "number"}}}},
            [{"n": 2}],
        ),
        ("a@b.example", {"type": "array", "items": {"type": "string"}}, ["a@b.example"]),
        ('{"a": 1}', {"anyOf": [{"type": "string"}, {"type": "object"}]}, '{"a": 1}'),
        ('{"a": NaN}', {"type": "object"}, '{"a": NaN}'),
        ("five", {"type": "integer"}, "five"),
        ("5", True, "5"),
    ],
)
def test_coercion(value, schema, expected):
    assert coerced(value, schema) == expected
