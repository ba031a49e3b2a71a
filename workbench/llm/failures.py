"""Turns a provider's refusal into an error that says whether to retry, and what to fix."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping

from workbench.errors import ModelError
from workbench.text import one_line

RETRYABLE_STATUSES = (408, 409, 429)
SPENT = "insufficient_quota"


def stream_failure(error: object) -> ModelError:
    """An error event inside a 200 response."""
    code = error.get("code") if isinstance(error, dict) else None
    final = code == SPENT or (isinstance(code, int) and not _retryable(code))
    return ModelError(f"The provider failed in mid-reply: {_message(error)}", retryable=not final)


def status_failure(status: int, headers: Mapping[str, str], body: str, key_variable: str) -> ModelError:
    fixes = {
        401: f" Check {key_variable}.",
        402: " Add credit to the account.",
        404: " Check the model's name and WORKBENCH_BASE_URL.",
    }
    advice = headers.get("x-should-retry")
    retryable = advice == "true" if advice else _retryable(status) and SPENT not in body
    try:
        detail = json.loads(body)
    except ValueError:
        detail = body
    message = f"The provider answered {status}: {_message(detail).rstrip('.')}.{fixes.get(status, '')}"
    return ModelError(message, retryable=retryable, retry_after=_retry_after(headers))


def _retryable(status: int) -> bool:
    return status in RETRYABLE_STATUSES or status >= 500


def _message(detail: object) -> str:
    match detail:
        case [inner] | {"error": inner} | {"message": inner}:
            return _message(inner)
    return one_line(str(detail), 500)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    return None
