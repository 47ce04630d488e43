"""The brain's tools in a trial. The model is shown the same ones, and only those that leave nothing behind run."""

from agents.harness.gate import SWITCHED_OFF
from agents.harness.tools import Toolbox, ToolCall, ToolOutcome
from agents.tools.integration import UseIntegration
from datasources.integrations.kinds import BUILT_IN

#: Beside those that only read. What they make belongs to the trial's conversation, and goes with it.
_HARMLESS = frozenset(
    "ask_user chart combine compute delegate explain_change export finalize load_skill plan run_code".split()
)


class WithoutActions(Toolbox):
    def __call__(self, call: ToolCall) -> ToolOutcome:
        return super().__call__(call) if self._may_run(call) else SWITCHED_OFF

    def _may_run(self, call: ToolCall) -> bool:
        if call.name == UseIntegration.name:
            integration, dot, _ = str(call.arguments.get("tool")).strip().partition(".")
            if not dot or call.arguments.get("describe") is True:
                return True
            if integration in BUILT_IN:  # These send or spend, even where the operator asks no approval.
                return False
        return not self.get(call.name) or call.name in _HARMLESS or self.only_reads(call)
