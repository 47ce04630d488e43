"""How models differ, as far as the server's rules care. Copied from LiteLLM's table, which it can't import."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Traits:
    #: Shorter prefixes silently go uncached.
    cache_minimum: int = 1024
    context_window: int = 1_000_000
    #: Whether the thinking of earlier turns stays in the prompt.
    keeps_thinking: bool = True
    #: Whether a thinking signature also covers the tools, system prompt and earlier messages.
    binds_prefix: bool = False
    #: The values of `thinking.type` that it takes.
    thinking_types: tuple[str, ...] = ("adaptive", "enabled", "disabled")
    thinks_unasked: bool = False
    #: Whether its thinking is left out of the reply unless `display` asks for a summary.
    hides_thinking: bool = False
    #: The effort when none is given. None if it refuses one.
    effort: str | None = "high"


_BUDGETED = Traits(1024, 200_000, keeps_thinking=False, thinking_types=("enabled", "disabled"), effort=None)
_FIFTH = Traits(512, thinking_types=("adaptive", "disabled"), thinks_unasked=True, hides_thinking=True)
_ALWAYS_THINKS = replace(_FIFTH, thinking_types=("adaptive",), binds_prefix=True)
# The first name found in the model's wins.
_TRAITS = {
    "haiku-4-5": replace(_BUDGETED, cache_minimum=4096),
    "sonnet-4-5": _BUDGETED,
    "opus-4-5": replace(_BUDGETED, cache_minimum=4096, keeps_thinking=True, effort="high"),
    "opus-4-6": Traits(4096),
    "opus-4-7": replace(_FIFTH, cache_minimum=2048, thinks_unasked=False),
    "sonnet-5-5": replace(_ALWAYS_THINKS, thinking_types=("adaptive", "between_tools")),
    "sonnet-5-6": _ALWAYS_THINKS,
    "sonnet-5": replace(_FIFTH, cache_minimum=1024),
    "opus-5-5": replace(_ALWAYS_THINKS, effort="medium"),
    "fable-5-1": _ALWAYS_THINKS,
    "haiku-5-5": replace(_FIFTH, effort="medium"),
    "opus-5": _FIFTH,
    "fable-5": replace(_ALWAYS_THINKS, binds_prefix=False),
    "gpt-4o": Traits(context_window=128_000),
    "gpt-5": Traits(thinks_unasked=True, effort="medium"),
    "gpt-6": Traits(thinks_unasked=True, effort="medium"),
    "gemini-3": Traits(thinks_unasked=True),
}


def traits_of(model: str) -> Traits:
    name = model.replace(".", "-")
    return next((traits for family, traits in _TRAITS.items() if family in name), Traits())
