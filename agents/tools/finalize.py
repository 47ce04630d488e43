from pydantic import Field

from agents.harness.outcomes import Finished
from agents.harness.tools import Arguments, Tool, ToolCall


class FinalizeArguments(Arguments):
    locale: str = Field("en", max_length=35, description="Of your answer, such as de-CH. Give it first.")
    answer: str = Field(
        min_length=1,
        description="Markdown. Cite the result behind each figure, as in: {{r3.leads[0]}} leads [r3].",
    )


class Finalize(Tool[FinalizeArguments]):
    name = "finalize"
    description = (
        "Give the user your answer and end the turn. Call it once you have read every result you need."
    )
    arguments = FinalizeArguments
    ends_turn = True
    is_shown_as_written = True

    def run(self, arguments: FinalizeArguments, call: ToolCall) -> Finished:
        return Finished(arguments.answer, locale=arguments.locale)
