"""The rows of conversations, runs and their costs."""

from agents.models.accounts import ModelCall, Reservation, Spend, ToolUse
from agents.models.conversation import Conversation, Event, Message, StoredResult
from agents.models.run import Forgotten, Rating, Run, Step
from agents.models.worker import Worker

__all__ = [
    "Conversation",
    "Event",
    "Forgotten",
    "Message",
    "ModelCall",
    "Rating",
    "Reservation",
    "Run",
    "Spend",
    "Step",
    "StoredResult",
    "ToolUse",
    "Worker",
]
