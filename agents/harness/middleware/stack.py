from functools import partial

from agents.harness.middleware.base import CallModel, Context, RunTool
from agents.harness.middleware.batching import Batching
from agents.harness.middleware.cancellation import Cancellation
from agents.harness.middleware.coercion import Coercion
from agents.harness.middleware.deduplication import Deduplication
from agents.harness.middleware.gating import Gating
from agents.harness.middleware.metrics import Metrics
from agents.harness.middleware.repetition import Repetition
from agents.harness.middleware.result_cache import ResultCache
from agents.harness.middleware.token_budget import TokenBudget
from agents.harness.middleware.validation import OutputValidation

#: Outermost first.
ORDER = (
    Cancellation,
    Metrics,
    Repetition,
    Gating,
    Coercion,
    Deduplication,
    ResultCache,
    Batching,
    TokenBudget,
    OutputValidation,
)


def wrapped(context: Context, call_model: CallModel) -> tuple[RunTool, CallModel]:
    run_tool: RunTool = context.toolbox
    for middleware in (kind(context) for kind in reversed(ORDER)):
        run_tool = partial(middleware.tool, proceed=run_tool)
        call_model = partial(middleware.model, proceed=call_model)
    return run_tool, call_model
