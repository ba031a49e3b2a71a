"""A guard's impact preview: recent logged calls are put to it, confined. No tool runs."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from genie.examine import Examination
from genie.logged import Extent, Logged, LoggedCall
from genie.package import default_config
from runtime import CordisError
from runtime.errors import explain
from sandbox.bridge.errors import WorkerLost
from sandbox.bridge.functions import LocalFunction
from workbench import Bench, Context, ToolCall
from workbench.confined.testing import trial_bench

MAX_REPLAYED = 200
MAX_SECONDS = 3.0
MAX_KEPT_CHARACTERS = 1_000


@dataclass(frozen=True, slots=True)
class Denial:
    session: str
    time: float
    tool: str
    arguments: str
    reason: str
    failed: bool
    """The guard raised, hung or crashed, which denies a call too."""


@dataclass(slots=True)
class Impact:
    extent: Extent
    replayed: int = 0
    denials: list[Denial] = field(default_factory=list)
    stopped: str | None = None
    """Why the replay ended early, so that it says nothing of older calls."""


async def impact_of(ctx: Context, examination: Examination, logged: Logged) -> Impact:
    impact, source = Impact(logged.extent), examination.source
    if not logged.calls:
        return impact
    try:
        async with trial_bench(ctx.confined, source) as bench:
            if isinstance(config := default_config(source.name, source.files), dict):
                bench.configure(**config)
            await bench.mount()
            await _replay(bench, _watched(ctx, bench, logged), impact)
    except CordisError as error:
        impact.stopped = explain(error)[:MAX_KEPT_CHARACTERS]
    return impact


async def _replay(bench: Bench, calls: AsyncIterator[tuple[LoggedCall, ToolCall]], impact: Impact) -> None:
    end = asyncio.get_running_loop().time() + MAX_SECONDS
    async for logged, call in calls:
        try:
            async with asyncio.timeout_at(end):
                reason, failed = await bench.verdict(call), False
        except TimeoutError:
            impact.stopped = f"Its {MAX_SECONDS:g} s ran out while it judged {call.name} {_shown(call)}"
            return
        except CordisError as error:
            reason, failed = explain(error), True
            if isinstance(error, WorkerLost):
                impact.stopped = "The guard's process ended."
        impact.replayed += 1
        if reason is not None:
            reason = reason[:MAX_KEPT_CHARACTERS]
            impact.denials.append(
                Denial(logged.session, logged.time, call.name, _shown(call), reason, failed)
            )
        if impact.stopped or impact.replayed == MAX_REPLAYED:
            return


async def _watched(ctx: Context, bench: Bench, logged: Logged) -> AsyncIterator[tuple[LoggedCall, ToolCall]]:
    """The calls that would have reached its guards, as they would have seen them."""
    names = {name for name in {call.name for call in logged.calls} if await bench.guards_of(name)}
    for call in (call for call in logged.calls if call.name in names):
        arguments, entry = call.arguments, ctx.tools.registered.find(call.name, None)
        # Asking a confined tool to check its arguments would run that plugin, which is an effect.
        if entry and isinstance(entry.value.function, LocalFunction):
            try:
                arguments = await entry.value.function.check(arguments)
            except CordisError:
                continue
        yield call, ToolCall(call.name, arguments, call.id, call.session, call.caller)


def _shown(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)[:MAX_KEPT_CHARACTERS]
