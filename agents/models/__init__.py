from agents.models.accounts import ModelCall, Reservation, Spend, ToolUse
from agents.models.conversation import Conversation, Event, Message, StoredResult
from agents.models.run import Run, Step

__all__ = [
    "Conversation",
    "Event",
    "Message",
    "ModelCall",
    "Reservation",
    "Run",
    "Spend",
    "Step",
    "StoredResult",
    "ToolUse",
]
