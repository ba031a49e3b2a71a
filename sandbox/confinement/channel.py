"""The host's side of a connection to a server. It never blocks, and distrusts what it reads."""

import asyncio
import json
import socket
from contextlib import suppress

from sandbox.confinement.wire import SIZES, Header, encode

MAX_HEADER = 1 << 16
_CHUNK = 1 << 17


class Unheard(ConnectionError):
    """The peer went away without reading the request, so it is safe to ask another."""


class Channel:
    """For one task at a time. Raises `ConnectionError` when the peer has gone or talks nonsense."""

    def __init__(self, peer: socket.socket) -> None:
        peer.setblocking(False)
        self._peer = peer
        self._buffer = bytearray()
        self._waiter: asyncio.Future[None] | None = None

    async def send(self, header: Header, body: bytes = b"") -> None:
        unsent = memoryview(encode(header, body))
        while unsent:
            try:
                unsent = unsent[self._peer.send(unsent) :]
            except BlockingIOError:
                await self._wait(writing=True)
            except OSError as error:
                raise Unheard("it ended") from error

    async def receive(self, max_body: int = 0) -> tuple[Header, bytes]:
        """The next message. Cancelling loses nothing: the next call carries on."""
        await self._fill(SIZES.size)
        header_size, body_size = SIZES.unpack_from(self._buffer)
        if header_size > MAX_HEADER or body_size > max_body:
            raise ConnectionError("it sent an oversized message")
        middle = SIZES.size + header_size
        await self._fill(end := middle + body_size)
        text, body = self._buffer[SIZES.size : middle], bytes(self._buffer[middle:end])
        del self._buffer[:end]
        with suppress(ValueError, RecursionError):
            if isinstance(header := json.loads(text), dict):
                return header, body
        raise ConnectionError("it sent a malformed message")

    async def _fill(self, size: int) -> None:
        while len(self._buffer) < size:
            try:
                chunk = self._peer.recv(_CHUNK)
            except BlockingIOError:
                await self._wait(writing=False)
                continue
            except ConnectionResetError as error:
                raise Unheard("it ended") from error
            except OSError:
                chunk = b""
            if not chunk:
                raise ConnectionError("it ended")
            self._buffer += chunk

    async def _wait(self, writing: bool) -> None:
        loop = asyncio.get_running_loop()
        self._waiter = waiter = loop.create_future()
        (loop.add_writer if writing else loop.add_reader)(self._peer.fileno(), self._wake)
        try:
            await waiter
        finally:
            self._wake()

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter:
            waiter.get_loop().remove_reader(self._peer.fileno())
            waiter.get_loop().remove_writer(self._peer.fileno())
            if not waiter.done():
                waiter.set_result(None)

    def is_quiet(self) -> bool:
        """Whether the peer is still there and has said nothing more."""
        try:
            self._peer.recv(1, socket.MSG_PEEK)
        except OSError as error:
            return isinstance(error, BlockingIOError) and not self._buffer
        return False

    def hang_up(self) -> None:
        """Tell the peer to end. Its last words can still be received."""
        with suppress(OSError):
            self._peer.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self._wake()
        self._peer.close()
