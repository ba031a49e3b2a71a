"""Inside a worker: a real kernel, whose services are stubs that forward to the host."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from itertools import count
from typing import Any, NoReturn

from runtime import Context, Effect, PluginError, ServiceError
from runtime.callables import accepts, name_of
from runtime.errors import did_you_mean
from runtime.events import Listener
from runtime.registration import register_function
from sandbox.bridge.channel import Channel
from sandbox.bridge.errors import RemoteError
from sandbox.bridge.functions import Json, LocalFunction, jsonable
from sandbox.bridge.record import CONTEXT, Call, FunctionInfo, Registration
from sandbox.bridge.values import unpack, unpack_error

answering: ContextVar[int] = ContextVar("answering", default=0)
"""The host's request that the running code serves."""


async def ask_host(channel: Channel, op: str, body: Json) -> Any:
    if (home := channel.closed.get_loop()) is not asyncio.get_running_loop():
        # A synchronous tool has called asyncio.run in its thread.
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(ask_host(channel, op, body), home))
    try:
        return unpack(await channel.request(op, body, answering.get())[1])
    except RemoteError as error:
        raise unpack_error(error) from None


class Link:
    """The registrations that this worker has made in the host, and the functions behind them."""

    def __init__(self, channel: Channel, place: Callable[[], str]) -> None:
        self.channel = channel
        self.functions: dict[str, Any] = {}
        self.uncommitted: dict[int, Registration] | None = {}
        """Those made in `apply`. They go to the host together, when it returns."""
        self._place = place
        self._ids = count(1)
        self._loop = asyncio.get_running_loop()

    def register(self, owner: Context, call: Call, schema: bool = False) -> Effect:
        number = next(self._ids)
        slots = {**{str(index): value for index, value in enumerate(call.args)}, **call.kwargs}
        functions = {slot: value for slot, value in slots.items() if callable(value)}
        typed = {slot: LocalFunction(function) for slot, function in functions.items() if schema}
        args = [None if callable(value) else jsonable(value) for value in call.args]
        kwargs = {key: None if callable(value) else jsonable(value) for key, value in call.kwargs.items()}
        infos = {slot: _info(function, typed.get(slot)) for slot, function in functions.items()}
        registration = Registration(
            number, Call(call.service, call.method, args, kwargs), infos, self._place()
        )
        effect = owner.defer(partial(self._dispose, number), registration.title)
        self.functions |= {f"{number}/{slot}": function for slot, function in (functions | typed).items()}
        if self.uncommitted is None:
            self._notify("register", jsonable(registration))
        else:
            self.uncommitted[number] = registration
        return effect

    def _dispose(self, number: int) -> None:
        if self.uncommitted is None:
            self._notify("dispose", number)
        else:
            del self.uncommitted[number]

    def _notify(self, op: str, body: Json) -> None:
        # A synchronous tool registers from its own thread.
        self._loop.call_soon_threadsafe(self.channel.notify, op, body)


def _info(function: Callable[..., object], typed: LocalFunction | None) -> FunctionInfo:
    takes = tuple(number for number in range(4) if accepts(function, number))
    try:
        signature = inspect.signature(function)
        # A default's repr can hold an address, and the record must be the same on every start.
        plain = [
            p.replace(default=p.empty if p.default is p.empty else ...) for p in signature.parameters.values()
        ]
        shown = str(signature.replace(parameters=plain)).replace("Ellipsis", "...")
    except ValueError:
        shown = "(...)"
    schema = typed.schema if typed else None
    return FunctionInfo(
        name_of(function), inspect.getdoc(function) or "", "" if typed else shown, takes, schema
    )


class Stub:
    """A host service as one plugin in this worker sees it."""

    def __init__(self, name: str, methods: dict[str, Json], link: Link, owner: Context | None = None) -> None:
        self._name, self._methods, self._link, self._owner = name, methods, link, owner

    def bound_to(self, owner: Context) -> Stub:
        return Stub(self._name, self._methods, self._link, owner)

    def __getattr__(self, method: str) -> Any:
        if method not in self._methods:
            hint = did_you_mean(method, self._methods) or f" It has: {', '.join(self._methods) or 'none'}."
            raise ServiceError(f"ctx.{self._name} has no method {method!r} for confined plugins.{hint}")
        kind = self._methods[method]["kind"]
        if kind == "call":
            return partial(self._call, method)
        register = partial(self._register, method)
        return partial(register_function, register) if kind == "registrar" else register

    async def _call(self, method: str, /, *args: object, **kwargs: object) -> Any:
        return await ask_host(
            self._link.channel, "call", jsonable(Call(self._name, method, list(args), kwargs))
        )

    def _register(self, method: str, /, *args: object, **kwargs: object) -> Effect:
        assert self._owner is not None
        call = Call(self._name, method, list(args), kwargs)
        return self._link.register(self._owner, call, self._methods[method]["schema"])


class GuestContext(Context):
    """Effects, tasks and child plugins stay in the worker. Events, timers and services go to the host."""

    def service(self, name: str) -> Any:
        service = super().service(name)
        if isinstance(service, Stub):
            service = self.__dict__[name] = service.bound_to(self)
        return service

    def get(self, name: str) -> Any:
        service = super().get(name)
        return service.bound_to(self) if isinstance(service, Stub) else service

    def provide(self, name: str, service: object) -> Effect:
        if isinstance(service, Stub):
            return super().provide(name, service)
        public = (key for key in dir(service) if not key.startswith("_"))
        methods = {key: method for key in public if inspect.isroutine(method := getattr(service, key))}
        local, remote = super().provide(name, service), self.get(CONTEXT).provide(name, **methods)

        def withdraw() -> None:
            remote.dispose()
            local.dispose()

        return self.defer(withdraw, f"service {name}")

    def _listen(self, listener: Listener, name: str) -> Effect:
        effect: Effect = self.get(CONTEXT).on(name, listener)
        return effect

    def _schedule(self, callback: Callable[[], object], seconds: float, repeat: bool) -> Effect:
        host = self.get(CONTEXT)
        effect: Effect = (host.every if repeat else host.after)(seconds, callback)
        return effect

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise PluginError(
            "A confined plugin cannot declare or send events. Offer a service with ctx.provide."
        )

    declare = emit = parallel = serial = waterfall = _refuse
