"""Which variables each provider reads. Known here so that nothing has to load LiteLLM to ask."""

import os
from typing import Any

from workspace.common.urls import host_of

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
}
# In LiteLLM's order of precedence.
_BASES = {
    "anthropic": ("ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
}
_ROUTED_CLAUDE = "openrouter/anthropic/"


def provider_of(model: str) -> str:
    return (
        model.partition("/")[0] if "/" in model else "anthropic" if model.startswith("claude") else "openai"
    )


def key_variable(model: str) -> str:
    return f"{provider_of(model).upper()}_API_KEY"


def missing_key(model: str) -> str | None:
    """The variable to set, where we know that the provider needs one."""
    variables = _KEYS.get(provider_of(model))
    return variables[0] if variables and not any(map(os.environ.get, variables)) else None


def endpoint_of(model: str) -> str:
    provider = provider_of(model)
    for variable in _BASES.get(provider, (f"{provider.upper()}_API_BASE",)):
        if url := os.environ.get(variable):
            return f"{host_of(url)} ({variable})"
    return f"{provider}'s API"


def speaks_messages(model: str) -> bool:
    """Whether requests go out in Anthropic's own format."""
    return provider_of(model) == "anthropic" or model.startswith(_ROUTED_CLAUDE)


def route_to(model: str) -> dict[str, Any]:
    """LiteLLM's arguments for reaching the model."""
    if not model.startswith(_ROUTED_CLAUDE):
        return {"model": model}
    # LiteLLM would use OpenRouter's chat completions, where it loses the signatures of thinking blocks.
    key = next(filter(None, map(os.environ.get, _KEYS["openrouter"])), "none")
    base = os.environ.get("OPENROUTER_API_BASE") or "https://openrouter.ai/api/v1"
    return {
        "model": f"anthropic/{model.removeprefix('openrouter/')}",
        "api_base": base.rstrip("/").removesuffix("/v1"),
        "api_key": key,  # Never empty, or LiteLLM would look for Anthropic's.
        "extra_headers": {"authorization": f"Bearer {key}"},
    }


def without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("_API_KEY", "_AUTH_TOKEN")) and len(value) >= 8:
            text = text.replace(value, "…")
    return text
