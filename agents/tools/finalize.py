from pydantic import Field

from agents.harness.outcomes import Finished
from agents.harness.tools import Arguments, Tool, ToolCall


class FinalizeArguments(Arguments):
    answer: str = Field(
        min_length=1, description="Markdown. Cite the result behind each figure, as in: 42 leads [r3]."
    )


class Finalize(Tool[FinalizeArguments]):
    name = "finalize"
    description = (
        "Give the user your answer and end the turn. Call it once you have read every result you need."
    )
    arguments = FinalizeArguments
    ends_turn = True

    def run(self, arguments: FinalizeArguments, call: ToolCall) -> Finished:
        return Finished(arguments.answer)
