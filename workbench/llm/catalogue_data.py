"""The providers that need no row. Each entry holds config keys of `workbench.llm.provider`.

This is Python and not YAML because it is read at every start. docs/models.md shows it as a table.
"""

from __future__ import annotations

from typing import Any

Entry = dict[str, Any]


def hosted(
    url: str | None, key: str, model: str | None = None, window: int | None = None, **more: Any
) -> Entry:
    """`window` is the default model's, so that a first request waits for no look-up."""
    entry = {"dialect": "chat", "default_url": url, "key_variable": key, "key_required": True}
    return {**entry, "default_model": model, "windows": {model: window} if window else {}, **more}


def local(url: str, key: str = "WORKBENCH_API_KEY") -> Entry:
    """Its window is whatever the server was started with, so none is listed."""
    return {"dialect": "chat", "default_url": url, "key_variable": key}


# fmt: off
CATALOGUE: dict[str, Entry] = {
    "anthropic": hosted("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-sonnet-5-6", 1_000_000,
                        dialect="anthropic", price_list="anthropic"),
    "deepseek": hosted("https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek-flash", 1_048_576,
                       options={"always_return_reasoning": True}, price_list="deepseek",
                       silence=600),  # It may hold a request in its queue for ten minutes.
    "openai": hosted("https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-6-sol", 922_000,
                     dialect="responses", price_list="openai"),
}
# fmt: on
