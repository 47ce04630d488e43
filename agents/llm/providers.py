"""Which variables each provider reads. Known here so that nothing has to load LiteLLM to ask."""

import os
import re
from typing import Literal

from agents.llm.library import facts_about
from workspace.common.urls import host_of

Format = Literal["messages", "chat", "responses"]

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
}
# In LiteLLM's order of precedence.
_BASES = {
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "openrouter": ("OPENROUTER_API_BASE",),
    "azure": ("AZURE_API_BASE",),
}
_USUAL_BASES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
_HEADERS = {
    "anthropic": {"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
    "openai": {"openai-organization": "OPENAI_ORGANIZATION"},
}
_sent_to_responses: set[str] = set()
_ROUTED_CLAUDE = "openrouter/anthropic/"


def provider_of(model: str) -> str:
    return (
        model.partition("/")[0] if "/" in model else "anthropic" if model.startswith("claude") else "openai"
    )


def credentials_of(model: str) -> str:
    """What to check when they are refused. Clouds have their own ways to sign in."""
    provider = provider_of(model)
    is_a_cloud = provider.startswith(("bedrock", "sagemaker", "vertex_ai"))
    return f"the workers' credentials for {provider}" if is_a_cloud else f"{provider.upper()}_API_KEY"


def missing_key(model: str) -> str | None:
    """The variable to set, where we know that the provider needs one."""
    variables = _KEYS.get(provider_of(model))
    return variables[0] if variables and not any(map(os.environ.get, variables)) else None


def endpoint_of(model: str) -> str:
    provider = provider_of(model)
    for name in _BASES.get(provider, (f"{provider.upper()}_API_BASE",)):
        if url := os.environ.get(name):
            return f"{host_of(url)} ({name})"
    return f"{provider}'s API"


def speaks_messages(model: str) -> bool:
    """Whether requests go out in Anthropic's own format."""
    return provider_of(model) == "anthropic" or model.startswith(_ROUTED_CLAUDE)


def format_of(model: str) -> Format | None:
    """None if only LiteLLM knows it."""
    if speaks_messages(model):
        return "messages"
    if model.startswith(("openai/", "azure/")):
        only_there = "/responses/" in model or facts_about(model).get("mode") == "responses"
        # From GPT-5.6 on, chat completions refuse tools unless reasoning is off.
        if only_there or model in _sent_to_responses or _gpt_version(model) >= (5, 6):
            return "responses"
    return "chat" if model.startswith(("openai/", "openrouter/")) else None


def send_to_responses(model: str) -> bool:
    """For a name of the operator's own, whose model has refused chat completions. False if that can't help."""
    _sent_to_responses.add(model)
    return format_of(model) == "responses"


def is_openai_reasoner(model: str) -> bool:
    is_openais = provider_of(model) in ("openai", "azure")
    return is_openais and (
        format_of(model) == "responses"
        or _gpt_version(model) >= (5, 0)
        or bool(facts_about(model).get("supports_reasoning"))
    )


def _gpt_version(model: str) -> tuple[int, int]:
    found = re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", model.rpartition("/")[2])
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


def variable(*names: str) -> str:
    """The first that is set, without the line break that a file of secrets leaves."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def key_of(provider: str) -> str:
    return variable(*_KEYS.get(provider, (f"{provider.upper()}_API_KEY",)))


def address_of(provider: str) -> str:
    return (variable(*_BASES[provider]) or _USUAL_BASES.get(provider, "")).rstrip("/")


def account_headers(provider: str) -> dict[str, str]:
    """For a key that belongs to more than one workspace or organisation."""
    return {name: value for name, each in _HEADERS.get(provider, {}).items() if (value := variable(each))}


def without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("_API_KEY", "_AUTH_TOKEN")) and len(value) >= 8:
            text = text.replace(value, "…")
    return text
