"""LiteLLM, loaded on first use: importing it takes seconds and 245 MB."""

import json
import logging
import os
import re
import warnings
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from workspace.runtime.loading import importing_much


@cache
def litellm() -> Any:
    # Without these it fetches tables from the network and reads any .env file that it finds.
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
    os.environ["LITELLM_MODE"] = "PRODUCTION"
    # Its types make Pydantic print dozens of these on the first call.
    warnings.filterwarnings("ignore", ".* using the `ReadOnly` qualifier", UserWarning)
    with importing_much():
        import litellm as library
        from litellm.litellm_core_utils.litellm_logging import Logging

    library.suppress_debug_info = True
    library.drop_params = True
    # Chat completions is the endpoint that OpenAI-compatible servers have.
    library.use_chat_completions_url_for_anthropic_messages = True
    for name in ("LiteLLM", "LiteLLM Proxy"):  # It logs a traceback for each fault that we retry.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # After each stream it would parse the whole reply again, for loggers that we don't have. On a Claude reply
    # of 300 words that doubles the call's CPU, from 14 to 27 ms, and its own `no-log` option saves only 2 ms.
    Logging.claim_stream_success = lambda self: False  # type: ignore[method-assign]
    return library


def is_alias(model: str) -> bool:
    """LiteLLM works out which model these stand for."""
    return "latest" in model


def bundled_table() -> dict[str, Any]:
    """From the file, so that a worker which doesn't call through LiteLLM needn't load it."""
    file = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    return dict(json.loads(Path(str(file)).read_bytes()))


@cache
def facts_about(model: str) -> dict[str, Any]:
    """The model's entry in LiteLLM's table, empty if it has none."""
    table = litellm().model_cost if is_alias(model) else bundled_table()
    provider, _, name = model.partition("/")
    entry = table.get(model) or table.get(name, {})
    if model not in table and not entry.get("litellm_provider", "").startswith(provider):
        entry = {}  # Another provider's model of the same name has another price.
    if (
        provider == "openrouter" and "input_cost_per_token" not in entry
    ):  # It passes on the maker's list price.
        entry = {
            **facts_about(name.replace(".", "-")),
            **(facts_about(name) if "claude" not in name else {}),
            **entry,
        }
    return dict(entry) or _facts_of_forerunner(model, table)


def _facts_of_forerunner(model: str, table: dict[str, Any]) -> dict[str, Any]:
    """A Claude that is newer than the table is asked as the last of its family is. Its price stays unknown."""
    family, version = _family_and_version(model)
    listed = {_family_and_version(name): name for name in table if name.startswith("claude-")}
    known = {its_version: name for (its_family, its_version), name in listed.items() if its_family == family}
    if not (family and known and version > max(known)):
        return {}
    kept = ("supports_adaptive_thinking", "supports_output_config", "supports_reasoning", "max_output_tokens")
    # Nobody knows how to turn its thinking off, and a wrong guess is refused.
    return {name: value for name, value in table[known[max(known)]].items() if name in kept} | {
        "thinking_always_on": True
    }


def _family_and_version(model: str) -> tuple[str, tuple[int, int]]:
    found = re.search(r"claude-([a-z]+)-(\d)(?:[-.](\d)(?!\d))?", model)
    return (found[1], (int(found[2]), int(found[3] or 0))) if found else ("", (0, 0))
