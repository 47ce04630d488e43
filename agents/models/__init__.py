from agents.models.conversation import Conversation, Event, Message, StoredResult
from agents.models.run import ModelCall, Run, Step

__all__ = ["Conversation", "Event", "Message", "ModelCall", "Run", "Step", "StoredResult"]
