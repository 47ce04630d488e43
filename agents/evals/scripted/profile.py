"""How slow the server is, and how much it takes at once."""

import random
from dataclasses import dataclass, replace

from agents.evals.scripted.meter import BYTES_PER_TOKEN
from agents.evals.scripted.script import Prompt, Say
from agents.evals.scripted.traits import traits_of

_THINKING_TOKENS = {"low": 20, "medium": 80, "high": 400, "xhigh": 1200, "max": 2400}


@dataclass(frozen=True)
class Profile:
    #: The least and most seconds before a reply's first byte, beyond the script's own delay.
    first_byte: tuple[float, float] = (0, 0)
    #: The least seconds between chunks.
    chunk_delay: float = 0
    #: One more gets a 429.
    calls_at_once: int | None = None
    retry_after: float = 5
    #: Whether a model that would think does so, by its effort, though the script gives it nothing to think.
    thinks: bool = False

    def applied_to(self, say: Say, prompt: Prompt, chance: random.Random) -> Say:
        traits = traits_of(prompt.model)
        if self.thinks and not say.thinking and (traits.thinks_unasked or prompt.body.get("thinking")):
            asked = prompt.body.get("output_config") or prompt.body.get("reasoning") or {}
            tokens = _THINKING_TOKENS.get(asked.get("effort") or traits.effort or "high", 0)
            say = replace(say, thinking="Hm. " * (tokens * BYTES_PER_TOKEN // 4))
        delay = say.delay + chance.uniform(*self.first_byte)
        return replace(say, delay=delay, chunk_delay=max(say.chunk_delay, self.chunk_delay))


INSTANT = Profile()
#: A short reply takes 5 to 15 s, at 80 tokens a second. The figures are plausible, not measured.
LIVE = Profile(first_byte=(4.5, 13), chunk_delay=0.05, calls_at_once=100, thinks=True)
PROFILES = {"instant": INSTANT, "live": LIVE}
