from dataclasses import replace

from agents.harness.middleware.base import CallModel, Middleware
from agents.harness.model import Message, Reply, Request


class Batching(Middleware):
    """Results are saved one by one, but providers want those of one reply in one message."""

    def model(self, request: Request, proceed: CallModel) -> Reply:
        joined: list[Message] = []
        for message in filter(lambda message: message["content"], request.messages):
            if joined and _is_results(joined[-1]) and _is_results(message):
                joined[-1] = {"role": "user", "content": [*joined[-1]["content"], *message["content"]]}
            else:
                joined.append(message)
        return proceed(replace(request, messages=joined))


def _is_results(message: Message) -> bool:
    return message["content"][0]["type"] == "tool_result"
