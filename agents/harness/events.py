from enum import StrEnum


class EventType(StrEnum):
    """docs/api.md gives each one's data."""

    MESSAGE = "message"
    PLAN = "plan"
    THINKING = "thinking"
    TEXT = "text"
    RESET = "reset"
    DELEGATE = "delegate"
    CLONE = "clone"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    RESEARCH = "research"
    APPROVAL = "approval"
    DECISION = "decision"
    WARNING = "warning"
    BACKPRESSURE = "backpressure"
    USAGE = "usage"
    FINALIZE = "finalize"
    ERROR = "error"
    DONE = "done"
