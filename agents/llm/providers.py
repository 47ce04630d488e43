"""Which variables each provider reads. Known here so that nothing has to load LiteLLM to ask."""

import os

from workspace.urls import host_of

_KEYS = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
}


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
    for variable in (f"{provider.upper()}_API_BASE", f"{provider.upper()}_BASE_URL"):
        if url := os.environ.get(variable):
            return f"{host_of(url)} ({variable})"
    return f"{provider}'s API"


def without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("_API_KEY", "_AUTH_TOKEN")) and len(value) >= 8:
            text = text.replace(value, "…")
    return text
