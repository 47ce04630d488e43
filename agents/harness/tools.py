"""What a tool is, and how a model's call reaches it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from agents.harness.model import ToolSpec
from agents.harness.outcomes import Delegate, Finished, NeedsApproval, Waiting
from agents.harness.results import Found
from workspace.common.errors import Problem


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class ToolReply:
    #: What the model reads.
    text: str
    is_error: bool = False
    #: What the `tool_result` event adds for people watching.
    data: dict[str, Any] = field(default_factory=dict)
    #: The skills and passages in the text, each with a digest, so that no later turn appends them again.
    holds: dict[str, str] = field(default_factory=dict)


ToolOutcome = ToolReply | Found | Finished | Delegate | NeedsApproval | Waiting


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


A = TypeVar("A", bound=Arguments)


class Tool(ABC, Generic[A]):
    name: ClassVar[str]
    description: ClassVar[str]
    arguments: type[A]
    #: It changes nothing, so it may run beside others, and an identical call need not run again.
    only_reads: ClassVar[bool] = False
    #: It reads results, which calls before it in the same reply may be making.
    waits_for_earlier: ClassVar[bool] = False
    ends_turn: ClassVar[bool] = False
    #: The user watches its arguments arrive.
    is_shown_as_written: ClassVar[bool] = False
    #: What the tenant must have connected, as in "this customer has no …".
    needs: ClassVar[str] = ""

    @abstractmethod
    def run(self, arguments: A, call: ToolCall) -> ToolOutcome:
        """A Problem raised here goes back to the model as an error that it can act on."""

    def reads(self, call: ToolCall) -> bool:
        return self.only_reads


def _spec_of(tool: Tool[Any]) -> ToolSpec:
    spec = ToolSpec(name=tool.name, description=tool.description, input_schema=schema_of(tool.arguments))
    if tool.is_shown_as_written:
        spec["eager_input_streaming"] = True
    return spec


class Toolbox:
    def __init__(self, tools: Sequence[Tool[Any]]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self.specs = [_spec_of(tool) for tool in tools]

    def get(self, name: str) -> Tool[Any] | None:
        return self._tools.get(name)

    def schema(self, name: str) -> dict[str, Any]:
        return schema_of(self._tools[name].arguments) if name in self._tools else {}

    def only_reads(self, call: ToolCall) -> bool:
        return call.name in self._tools and self._tools[call.name].reads(call)

    def __call__(self, call: ToolCall) -> ToolOutcome:
        if not (tool := self._tools.get(call.name)):
            return ToolReply(f"There is no tool `{call.name}`. Your tools: {', '.join(self._tools)}.", True)
        try:
            return tool.run(validated(tool, call.arguments), call)
        except Problem as problem:
            return ToolReply(str(problem), True)


def validated(tool: Tool[A], arguments: dict[str, Any]) -> A:
    try:
        return tool.arguments.model_validate(arguments)
    except ValidationError as error:
        raise Problem(f"Nothing was run. Mend the arguments of `{tool.name}`: {describe(error)}") from None


def describe(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])


class _CompactSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(arguments: Any) -> dict[str, Any]:
    return _compact_schema(arguments)


@cache
def _compact_schema(arguments: Any) -> dict[str, Any]:
    """Without titles, which cost tokens, and without references, which some providers can't follow."""
    schema = arguments.model_json_schema(schema_generator=_CompactSchema)
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            return inline(definitions[reference.rpartition("/")[2]])
        return {
            key: inline(item) for key, item in node.items() if not (key == "title" and isinstance(item, str))
        }

    inlined: dict[str, Any] = inline(schema)
    return inlined
