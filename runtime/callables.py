"""Calling plugin code, which may be sync or async and may do anything."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from types import FunctionType, MethodType
from typing import Any

from runtime.errors import PluginError


def accepts(function: Callable[..., object], count: int) -> bool:
    """Whether `function` can be called with `count` positional arguments."""
    if type(function) is MethodType:
        return accepts(function.__func__, count + 1)
    if type(function) is FunctionType:
        # inspect.signature would cost more than the rest of a mount together.
        code = function.__code__
        if not code.co_kwonlyargcount and not code.co_flags & inspect.CO_VARARGS:
            return code.co_argcount - len(function.__defaults__ or ()) <= count <= code.co_argcount
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # Some built-ins publish no signature.
        return True
    return True


def name_of(function: object) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


async def call(function: Callable[..., Any], *args: object, **kwargs: object) -> Any:
    """Call a sync or async function and return its result."""
    result = function(*args, **kwargs)
    return await result if inspect.isawaitable(result) else result


def spawn(work: Awaitable[object]) -> asyncio.Task[object]:
    """Run plugin code as a task. A bare task would let `sys.exit()` stop the whole event loop."""

    async def contained() -> object:
        try:
            return await work
        except SystemExit as error:
            raise PluginError(f"it called sys.exit({error.code!r})") from error

    task = asyncio.ensure_future(contained())
    if inspect.iscoroutine(work):
        # A task cancelled before its first step never starts `work`, and Python would warn.
        task.add_done_callback(lambda _: work.close())
    return task


def within(task: asyncio.Future[Any], seconds: float) -> asyncio.Future[None]:
    """A future that is done when `task` is, or after `seconds`, whichever comes first."""
    loop = task.get_loop()
    gate: asyncio.Future[None] = loop.create_future()
    timer = loop.call_later(seconds, release, gate)
    task.add_done_callback(lambda _: release(gate))
    gate.add_done_callback(lambda _: timer.cancel())
    return gate


def release(gate: asyncio.Future[None] | None) -> None:
    if gate is not None and not gate.done():
        gate.set_result(None)
