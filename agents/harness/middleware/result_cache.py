from dataclasses import replace

from agents.harness.middleware.base import Middleware, RunTool
from agents.harness.results import Found
from agents.harness.tools import ToolCall, ToolOutcome


class ResultCache(Middleware):
    """Reuses the rows of a query that this turn has run, or that the tenant ran moments ago.

    A pause or an action changes every fingerprint of the tenant, and so ends all reuse.
    """

    def tool(self, call: ToolCall, proceed: RunTool) -> ToolOutcome:
        if not (fingerprint := self.context.toolbox.fingerprint(call)):
            return proceed(call)
        outcome = self.context.recent(fingerprint) or proceed(call)
        return replace(outcome, fingerprint=fingerprint) if isinstance(outcome, Found) else outcome
