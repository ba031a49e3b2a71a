"""Requests and replies over one socket, in both directions, as length-prefixed JSON."""

from __future__ import annotations

import asyncio
import json
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, cast

from pydantic_core import from_json

from runtime import PluginError
from runtime.errors import explain
from sandbox.bridge.errors import RemoteError, WorkerLost

MAX_MESSAGE_BYTES = 16 << 20
MAX_UNREAD_BYTES = 64 << 20
MAX_OPEN_REQUESTS = 256
MAX_OPEN_BYTES = 32 << 20
# Messages that answer nothing may burst this high, and then go on at this rate.
BURST = 10_000
PER_SECOND = 2_000
COUNTED_BYTES = 4 << 10
"""A long message counts as one for each so many bytes."""


class ProtocolError(Exception):
    """The other side is not speaking the protocol. Its text completes "The plugin ..."."""


@dataclass(frozen=True, slots=True)
class Request:
    id: int
    """Zero when no reply is wanted."""
    op: str
    body: Any
    within: int
    """The receiver's own request that caused this one, or zero."""
    size: int = 0


@dataclass(frozen=True, slots=True)
class Reply:
    id: int
    value: Any = None
    error: RemoteError | None = None


def encode(message: object) -> bytes:
    data = json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
    if len(data) > MAX_MESSAGE_BYTES:
        raise PluginError(f"A value is over the limit of {MAX_MESSAGE_BYTES >> 20} MB for one message.")
    return len(data).to_bytes(4, "big") + data


class Decoder:
    """Bytes in, messages out. It trusts nothing, and raises only ProtocolError."""

    def __init__(self) -> None:
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Request | Reply]:
        self._buffer += data
        while len(self._buffer) >= 4:
            size = int.from_bytes(self._buffer[:4], "big")
            if size > MAX_MESSAGE_BYTES:
                raise ProtocolError(f"sent a message of more than {MAX_MESSAGE_BYTES >> 20} MB")
            if len(self._buffer) < 4 + size:
                return
            frame = self._buffer[4 : 4 + size]
            del self._buffer[: 4 + size]
            yield _parse(frame)


def _parse(frame: bytearray) -> Request | Reply:
    try:
        message = from_json(frame, allow_inf_nan=False)
        json.dumps(message, allow_nan=False)  # 1e999 reads as infinity, which no log or request may hold.
    except ValueError:
        raise ProtocolError("sent a message that is not JSON, or is nested too deeply") from None
    match message:
        case {"id": int(number), "op": str(op), "body": body, "within": int(within)}:
            return Request(number, op, body, within, len(frame))
        case {"re": int(number), "error": str(text), "kind": str(kind)}:
            return Reply(number, error=RemoteError(text, kind))
        case {"re": int(number), "value": value}:
            return Reply(number, value)
    raise ProtocolError("sent a malformed message")


Handler = Callable[[Request], Awaitable[object] | None]


class Channel(asyncio.Protocol):
    """`handle` is called in arrival order. What it returns is awaited in a task, and is the reply."""

    def __init__(self, handle: Handler, describe: Callable[[BaseException], str], trusted: bool) -> None:
        self.closed: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        """Holds what the other side did wrong, or None if it only went away."""
        self._answering: dict[int, asyncio.Future[object]] = {}
        self._open_bytes = 0
        self._handle = handle
        self._describe = describe
        self._trusted = trusted
        self._decoder = Decoder()
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._allowance = float(BURST)
        self._refilled = time.monotonic()

    @classmethod
    async def open(
        cls,
        sock: socket.socket,
        handle: Handler,
        describe: Callable[[BaseException], str] = explain,
        *,
        trusted: bool = False,
    ) -> Channel:
        """Limits on rate apply unless the other side is `trusted`."""
        channel = cls(handle, describe, trusted)
        await asyncio.get_running_loop().connect_accepted_socket(lambda: channel, sock)
        return channel

    def request(self, op: str, body: object, within: int = 0) -> tuple[int, asyncio.Future[Any]]:
        if self.closed.done():
            raise WorkerLost("the connection is closed")
        number = next(self._ids)
        self._send({"id": number, "op": op, "body": body, "within": within})
        reply = self._waiting[number] = asyncio.get_running_loop().create_future()
        return number, reply

    def notify(self, op: str, body: object) -> None:
        self._send({"id": 0, "op": op, "body": body, "within": 0})

    def close(self, fault: str | None = None) -> None:
        if self.closed.done():
            return
        self.closed.set_result(fault)
        self._transport.abort()
        for task in self._answering.values():
            task.cancel()
        for reply in self._waiting.values():
            if not reply.done():
                reply.set_exception(WorkerLost("the connection is closed"))
                reply.exception()  # Its caller may be gone, and then asyncio would log it.
        self._waiting.clear()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def data_received(self, data: bytes) -> None:
        try:
            for message in self._decoder.feed(data):
                if self.closed.done():
                    return
                if isinstance(message, Reply):
                    self._settle(message)
                else:
                    self._accept(message)
        except ProtocolError as error:
            self.close(str(error))

    def _settle(self, message: Reply) -> None:
        reply = self._waiting.pop(message.id, None)
        if reply is None:
            raise ProtocolError("answered a request that was not made")
        if reply.done():
            return
        if message.error:
            reply.set_exception(message.error)
            reply.exception()
        else:
            reply.set_result(message.value)

    def _accept(self, request: Request) -> None:
        if not self._trusted:
            self._check_limits(request)
        try:
            work = self._handle(request)
        except ProtocolError:
            raise
        except Exception as error:
            self._fail(request, error)
            return
        if work is not None:
            task = self._answering[request.id] = asyncio.ensure_future(work)
            self._open_bytes += request.size
            task.add_done_callback(partial(self._answer, request))

    def _check_limits(self, request: Request) -> None:
        now, cost = time.monotonic(), 1 + request.size // COUNTED_BYTES
        self._allowance = min(BURST, self._allowance + (now - self._refilled) * PER_SECOND) - cost
        self._refilled = now
        if self._allowance < 0:
            megabytes = PER_SECOND * COUNTED_BYTES // 10**6
            raise ProtocolError(f"sent more than {PER_SECOND:,} messages or {megabytes} MB a second")
        if request.id in self._answering:
            raise ProtocolError("gave two open calls the same number")
        if len(self._answering) >= MAX_OPEN_REQUESTS or self._open_bytes + request.size > MAX_OPEN_BYTES:
            raise ProtocolError(
                f"had more than {MAX_OPEN_REQUESTS} calls or {MAX_OPEN_BYTES >> 20} MB open at once"
            )

    def _answer(self, request: Request, task: asyncio.Future[object]) -> None:
        del self._answering[request.id]
        self._open_bytes -= request.size
        try:
            self._send({"re": request.id, "value": task.result()})
        except BaseException as error:  # It is the task's, and belongs to whoever asked.
            self._fail(request, error)

    def _fail(self, request: Request, error: BaseException) -> None:
        if request.id:
            kind = f"{type(error).__module__}:{type(error).__qualname__}"
            self._send({"re": request.id, "error": self._describe(error)[:100_000], "kind": kind})

    def _send(self, message: object) -> None:
        if self.closed.done():
            return
        self._transport.write(encode(message))
        if self._transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            self.close("stopped reading its messages")
