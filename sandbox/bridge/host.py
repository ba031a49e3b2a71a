"""A plugin that runs in a worker process, and appears in the host's graph as an ordinary fiber."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from runtime import Context, CordisError, Effect, PluginError
from runtime.errors import explain
from sandbox.bridge.callbacks import Callback
from sandbox.bridge.channel import ProtocolError, Request
from sandbox.bridge.connection import CANCELLED, Connection, Delegate
from sandbox.bridge.errors import RemoteError, WorkerLost
from sandbox.bridge.functions import Json, jsonable
from sandbox.bridge.gate import Gate, Reach
from sandbox.bridge.record import MAX_REGISTRATIONS, Call, Record, Registration
from sandbox.bridge.values import adapter

if TYPE_CHECKING:
    from sandbox.workers.client import Worker

MAX_RESTARTS = 3
RESTART_WINDOW = 600.0
MAX_OUTPUT = 8_000


@dataclass(frozen=True, slots=True)
class Launcher:
    """How one plugin's workers are made."""

    spawn: Callable[[], Awaitable[Worker]]
    deadline: float = 10.0
    """For `apply`, listeners and disposers. A tool brings its own."""
    around_call: Callable[[], AbstractContextManager[object]] = nullcontext
    trace: bool = False
    """Note which lines run, for a test's report."""


class ConfinedPlugin:
    """Its proxies outlive a worker, so a crash fails each call closed and the next call restarts it."""

    # The worker's own deadline is the one that counts. This one also covers asking a person.
    deadline = 86_400.0

    def __init__(
        self,
        files: Callable[[], Mapping[str, str]],
        inject: Sequence[str],
        reach: Reach,
        launcher: Launcher,
        record: Record | None = None,
    ) -> None:
        """With a `record` from an earlier mount, the worker starts only when it is first needed."""
        self.inject = list(inject)
        self.record = record
        self.before_commit: Callable[[], Awaitable[None]] | None = None
        """Runs after `apply` has succeeded in the worker, and before anything is registered."""
        self.on_give_up: Callable[[str], None] | None = None
        self.connection: Connection | None = None
        self.reached: set[tuple[str, int]] = set()
        """With `trace`, the files and lines that ran. It is filled when the plugin stops."""
        self._recorded = record
        self._files = files
        self._reach = reach
        self._launcher = launcher
        self._effects: dict[int, Effect] = {}
        self._late: list[Request] | None = []
        self._detached: set[asyncio.Task[Any]] = set()
        self._crashes: deque[float] = deque(maxlen=MAX_RESTARTS + 1)
        self._starting = asyncio.Lock()
        self._earlier_output = ""
        self._suspended = False
        self._refusal: str | None = None

    def apply(self, ctx: Context, config: object = None) -> Awaitable[None] | None:
        self._ctx, self._config, self._refusal = ctx, config, None
        self._gate = Gate(ctx, self._reach, self._detach)
        self.record = self._recorded
        ctx.scope.add(self._stop, "worker", timed=False)
        if self.record is None:
            return self._start_and_commit()
        self._commit()
        if self.record.busy:
            ctx.task(self._connect())
        return None

    def _commit(self) -> None:
        """Make the recorded registrations, all or none."""
        assert self.record is not None
        self._suspended = False
        try:
            for registration in self.record.registrations:
                self._register(registration, None)
        except CordisError:
            self._withdraw()
            raise
        self._accept_late()

    async def suspend(self) -> None:
        """Take back every registration, but keep the worker and its state, so that `resume` can undo this."""
        self._suspended = True
        self._withdraw()
        await self._ctx.scope.cleaned_up()

    async def resume(self) -> None:
        if self._suspended and not self._ctx.scope.closed:
            self._commit()

    def _withdraw(self) -> None:
        while self._effects:
            self._effects.popitem()[1].dispose()

    def output(self) -> str:
        """The end of what it printed, and how earlier workers ended."""
        current = self.connection.worker.output() if self.connection else ""
        return (self._earlier_output + current)[-MAX_OUTPUT:]

    async def drain(self) -> None:
        """Wait for the listeners of events that were emitted so far."""
        if self._detached:
            await asyncio.wait(self._detached)

    async def _start_and_commit(self) -> None:
        await self._connect()
        if self.before_commit:
            await self.before_commit()
        self._commit()

    async def _connect(self) -> Connection:
        async with self._starting:
            if self.connection and not self.connection.alive:
                self._retire(await asyncio.shield(self.connection.ended))
            if self._refusal:
                raise WorkerLost(self._refusal)
            return self.connection or await self._start()

    async def _start(self) -> Connection:
        name, restarting = self._ctx.fiber.name, self.record is not None
        self._late = []
        connection = self.connection = await Connection.open(name, await self._launcher.spawn(), self._handle)
        try:
            self._check(_parse(Record, await self._ask(connection, "apply", "mount", self._mount_request())))
        except BaseException as error:
            await connection.end("failed to start")
            # Only a lost worker may do better next time. Other errors would simply come again.
            if restarting and isinstance(error, CordisError) and not isinstance(error, WorkerLost):
                self._give_up(f"The plugin {name} failed to start: {explain(error)}")
                raise WorkerLost(self._refusal) from None
            raise
        if restarting:
            self._accept_late()
        return connection

    def _mount_request(self) -> Json:
        return {
            "files": dict(self._files()),
            "config": jsonable(self._config),
            "services": self._gate.manifest(),
            "trace": self._launcher.trace,
        }

    def _check(self, record: Record) -> None:
        if self.record is None:
            self.record = record
        elif record != self.record:
            raise PluginError(
                f"its registrations differ from those on record: {self.record.difference(record)}. "
                "`apply` must register the same things every time."
            )

    def _retire(self, reason: str) -> None:
        self._earlier_output = f"{self.output()}\n[the worker {reason}]\n"
        self.connection = None
        if reason.endswith(CANCELLED):  # The user stopped it, which is no fault of the plugin's.
            return
        self._crashes.append(time.monotonic())
        if len(self._crashes) > MAX_RESTARTS and self._crashes[-1] - self._crashes[0] < RESTART_WINDOW:
            name = self._ctx.fiber.name
            self._give_up(
                f"The plugin {name} is not restarted after {len(self._crashes)} crashes. It {reason}."
            )

    def _give_up(self, reason: str) -> None:
        if self._refusal is None:
            self._refusal = reason
            if self.on_give_up:
                self.on_give_up(reason)

    async def _stop(self) -> None:
        self._effects.clear()
        await self.drain()
        self._refusal = f"The plugin {self._ctx.fiber.name} has been stopped."
        async with self._starting:
            if (connection := self.connection) is None:
                return
            try:
                if connection.alive and self._late is None:
                    lines = await self._ask(connection, "a disposer", "unmount", {})
                    self.reached |= _parse(set[tuple[str, int]], lines)
            except CordisError as error:
                self._ctx.fiber.report(error)
            finally:
                await connection.end()
                self._earlier_output, self.connection = self.output(), None

    # From the host to the worker

    async def _ask(
        self,
        connection: Connection,
        what: str,
        op: str,
        body: Json,
        deadline: float | None = None,
        delegate: Delegate | None = None,
    ) -> Json:
        with self._launcher.around_call():
            return await connection.ask(op, body, what, deadline or self._launcher.deadline, delegate)

    async def _invoke(
        self,
        function: str,
        what: str,
        pinned: Connection | None,
        op: str,
        body: dict[str, Json],
        deadline: float | None = None,
        delegate: Delegate | None = None,
    ) -> Json:
        connection = pinned or await self._connect()
        return await self._ask(connection, what, op, {**body, "function": function}, deadline, delegate)

    def _detach(self, work: Awaitable[object]) -> None:
        def finished(task: asyncio.Task[Any]) -> None:
            self._detached.discard(task)
            if not task.cancelled() and (error := task.exception()) and self._refusal is None:
                self._earlier_output = f"{self._earlier_output}[{explain(error)}]\n"[-MAX_OUTPUT:]
                self._ctx.fiber.report(error)

        task = asyncio.ensure_future(work)
        self._detached.add(task)
        task.add_done_callback(finished)

    # From the worker to the host

    def _handle(self, request: Request) -> Awaitable[object] | None:
        if request.op == "call":
            return self._gate.call(_parse(Call, request.body))
        if request.op not in ("register", "dispose"):
            raise ProtocolError("sent an unknown request")
        if self._late is not None:
            self._late.append(request)
        else:
            self._change(request)
        return None

    def _accept_late(self) -> None:
        """Changes made after `apply` returned wait until its own registrations are in place."""
        if self.connection is not None:
            waiting, self._late = self._late or [], None
            for request in waiting:
                self._change(request)

    def _change(self, request: Request) -> None:
        try:
            if request.op == "register":
                # No later worker knows this function, so after a crash it fails closed.
                self._register(_parse(Registration, request.body), self.connection)
            else:
                with suppress(KeyError):
                    self._effects.pop(_parse(int, request.body)).dispose()
        except CordisError as error:
            self._ctx.fiber.report(error)

    def _register(self, registration: Registration, pinned: Connection | None) -> None:
        if len(self._effects) >= MAX_REGISTRATIONS:
            raise PluginError(f"A plugin may hold at most {MAX_REGISTRATIONS:,} registrations.")
        if replaced := self._effects.pop(registration.id, None):
            replaced.dispose()
        callbacks = {
            slot: Callback(info, partial(self._invoke, f"{registration.id}/{slot}", info.name, pinned))
            for slot, info in registration.functions.items()
        }
        try:
            self._effects[registration.id] = self._gate.register(registration.call, callbacks)
        except Exception as error:
            raise PluginError(f"{registration.place}: {explain(error)}".removeprefix(": ")) from None


def _parse(hint: Any, value: Json) -> Any:
    try:
        return adapter(hint).validate_python(value)
    except ValidationError:
        raise RemoteError("The plugin sent a malformed message.") from None
