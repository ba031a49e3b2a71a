"""Checks a worker's arguments against the type hints of the method that it calls."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

from pydantic import ValidationError

from runtime.plugin import describe_invalid
from sandbox.bridge.errors import BadArguments
from sandbox.bridge.record import Call
from sandbox.bridge.values import adapter


def call_checked(method: Callable[..., Any], leading: list[object], call: Call, title: str) -> Any:
    """`leading` holds the arguments that the host supplies: the service, and perhaps the caller."""
    signature, hints = _parameters(method)
    try:
        bound = signature.bind(*leading, *call.args, **call.kwargs)
    except TypeError as error:
        raise BadArguments(f"Bad arguments for {title}: {error}.") from None
    for name in list(bound.arguments)[len(leading) :]:
        try:
            bound.arguments[name] = adapter(hints[name]).validate_python(bound.arguments[name])
        except ValidationError as error:
            raise BadArguments(f"Bad `{name}` for {title}: {describe_invalid(error)}.") from None
    return method(*bound.args, **bound.kwargs)


@cache
def _parameters(method: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Any]]:
    signature, hints = inspect.signature(method), get_type_hints(method, include_extras=True)
    for name, parameter in signature.parameters.items():
        hint = hints.get(name, Any)
        spread = {parameter.VAR_POSITIONAL: tuple[hint, ...], parameter.VAR_KEYWORD: dict[str, hint]}  # type: ignore[valid-type]
        hints[name] = spread.get(parameter.kind, hint)  # type: ignore[call-overload]
    return signature, hints
