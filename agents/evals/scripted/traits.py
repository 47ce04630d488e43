"""How models differ, as far as the server's rules care. Copied from LiteLLM's table, which it can't import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    #: Shorter prefixes silently go uncached.
    cache_minimum: int = 1024
    context_window: int = 1_000_000
    adaptive_thinking: bool = True
    #: Whether the thinking of earlier turns stays in the prompt.
    keeps_thinking: bool = True
    #: Whether a thinking signature also covers the tools, system prompt and earlier messages.
    binds_prefix: bool = False


# The first name found in the model's wins.
_TRAITS = {
    "haiku-4-5": Traits(4096, 200_000, adaptive_thinking=False, keeps_thinking=False),
    "sonnet-4-5": Traits(1024, 200_000, adaptive_thinking=False, keeps_thinking=False),
    "opus-4-5": Traits(4096, 200_000, adaptive_thinking=False),
    "opus-4-6": Traits(4096),
    "opus-4-7": Traits(2048),
    "sonnet-5-5": Traits(512, binds_prefix=True),
    "opus-5-5": Traits(512, binds_prefix=True),
    "fable-5-1": Traits(512, binds_prefix=True),
    "haiku-5-5": Traits(512),
    "opus-5": Traits(512),
    "fable-5": Traits(512),
    "gpt-4o": Traits(context_window=128_000),
}


def traits_of(model: str) -> Traits:
    name = model.replace(".", "-")
    return next((traits for family, traits in _TRAITS.items() if family in name), Traits())
