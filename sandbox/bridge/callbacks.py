"""The host's stand-ins for functions that live in a worker. They outlive any one worker process."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from sandbox.bridge.connection import Delegate
from sandbox.bridge.errors import RemoteError, StillStarting
from sandbox.bridge.exposure import exposed
from sandbox.bridge.functions import Json, TypedFunction, jsonable
from sandbox.bridge.record import FunctionInfo
from sandbox.bridge.values import pack

MAX_DEADLINE = 3600.0


class Invoke(Protocol):
    def __call__(
        self, op: str, body: dict[str, Json], deadline: float | None = None, delegate: Delegate | None = None
    ) -> Awaitable[Json]: ...


class Callback(TypedFunction):
    """What it returns is untrusted JSON, which the service that holds it must check."""

    def __init__(self, info: FunctionInfo, invoke: Invoke) -> None:
        self.__name__ = self.name = info.name
        self.__doc__ = self.doc = info.doc
        self.schema = info.schema or {}
        self.info = info
        self._invoke = invoke
        self._deadline: float | None = None

    def allow(self, seconds: float) -> None:
        self._deadline = min(seconds, MAX_DEADLINE)

    @property
    def __signature__(self) -> inspect.Signature:
        """Enough of the real one for a service to refuse a function with the wrong parameters."""
        takes, make = self.info.takes or (4,), inspect.Parameter
        return inspect.Signature(
            [
                make(f"arg{index}", make.POSITIONAL_ONLY, default=make.empty if index < min(takes) else None)
                for index in range(min(max(takes), 4))
            ]
        )

    async def __call__(self, *args: object, **kwargs: object) -> Json:
        try:
            return await self._invoke("invoke", _arguments(args, kwargs), self._deadline)
        except StillStarting:  # As at its first mount, its guards and listeners miss its own `apply`.
            return None

    async def around(self, payload: object, delegate: Delegate) -> Json:
        """Call it as a waterfall listener."""
        try:
            return await self._invoke("invoke", {**_arguments([payload], {}), "next": True}, None, delegate)
        except StillStarting:
            return (await delegate(jsonable(payload)))["value"]

    async def check(self, arguments: dict[str, Json]) -> dict[str, Json]:
        checked = await self._invoke("check", {"arguments": arguments})
        if not isinstance(checked, dict):
            raise RemoteError(f"{self.name} returned malformed arguments.")
        return checked

    async def run(self, arguments: dict[str, Json], deadline: float | None) -> Json:
        return await self._invoke(
            "run", {"arguments": arguments}, min(deadline or MAX_DEADLINE, MAX_DEADLINE)
        )


def _arguments(args: Any, kwargs: dict[str, object]) -> dict[str, Json]:
    return {"args": [pack(value) for value in args], "kwargs": {key: pack(v) for key, v in kwargs.items()}}


def remote_service(name: str, methods: dict[str, Callback]) -> object:
    """A service that a confined plugin provides, open in turn to other confined plugins."""

    def forward(callback: Callback) -> Callable[..., Awaitable[Json]]:
        @exposed()
        async def method(self: object, /, *args: Json, **kwargs: Json) -> Json:
            return await callback(*args, **kwargs)

        method.__doc__ = callback.doc
        method.__dict__["shown_signature"] = callback.info.signature
        return method

    public = {key: forward(callback) for key, callback in methods.items() if not key.startswith("_")}
    return type(name, (), public)()
