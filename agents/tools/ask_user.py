from typing import Annotated

from pydantic import Field

from agents.harness.outcomes import Finished
from agents.harness.tools import Arguments, Tool, ToolCall


class AskArguments(Arguments):
    question: str = Field(min_length=1, max_length=1000)
    options: list[Annotated[str, Field(min_length=1, max_length=200)]] = Field(
        [], max_length=6, description="Replies to offer."
    )


class AskUser(Tool[AskArguments]):
    name = "ask_user"
    description = (
        "End the turn with a question. Only when the likely readings of the request give very different "
        "answers and nothing that you can read decides between them; otherwise state an assumption and answer."
    )
    arguments = AskArguments
    ends_turn = True

    def run(self, arguments: AskArguments, call: ToolCall) -> Finished:
        listed = "".join(f"\n- {option}" for option in arguments.options)
        return Finished(f"{arguments.question}\n{listed}".strip(), tuple(arguments.options))
