"""Checks a provider's `options` for the built-in dialects, so that a slip is never ignored."""

from __future__ import annotations

import re

from runtime.errors import did_you_mean
from workbench.errors import ModelError
from workbench.llm.endpoint import Endpoint

# One list for all three, so that a patch can change a provider's dialect and leave its options.
OPTIONS: dict[str, tuple[type, str]] = {
    "key_header": (str, "text"),
    "fixed_body": (dict, "a mapping"),
    "always_return_reasoning": (bool, "true or false"),
    "max_tokens_field": (str, "text"),
    "nested_effort": (bool, "true or false"),
    "cache_markers": (bool, "true or false"),
    "call_id_pattern": (str, "a regular expression"),
}


def check_options(endpoint: Endpoint) -> None:
    for name, value in endpoint.options.items():
        opening = f"The option {name!r} of the provider {endpoint.provider}"
        if name not in OPTIONS:
            raise ModelError(f"{opening} is not one of: {', '.join(OPTIONS)}.{did_you_mean(name, OPTIONS)}")
        kind, wanted = OPTIONS[name]
        if not isinstance(value, kind) or (name == "call_id_pattern" and not _compiles(str(value))):
            raise ModelError(f"{opening} must be {wanted}. Change it in the provider's row.")


def _compiles(pattern: str) -> bool:
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True
