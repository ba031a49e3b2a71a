"""The host's handle on a server process: a shell's exec server, or a fork server."""

import asyncio
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from sandbox.confinement.channel import Channel, Unheard
from sandbox.confinement.policy import SandboxError
from sandbox.confinement.wire import Header, send_descriptors
from sandbox.interpreter import python_command

START_SECONDS = 30.0
STOP_SECONDS = 2.0
_POLL_SECONDS = 0.001
_MAX_COMPLAINT = 2000


async def await_confinement(lifeline: Channel, request: Header) -> Header:
    """Send a keeper its request, and return its report. Raises `ConnectionError` with the cause."""
    try:
        async with asyncio.timeout(START_SECONDS):
            await lifeline.send(request)
            report, _ = await lifeline.receive()
    except TimeoutError:
        raise ConnectionError(f"it did not answer within {START_SECONDS:g} s") from None
    if "error" in report:
        raise ConnectionError(report["error"])
    return report


class Server:
    """Runs `module` under `wrapper`, which is a bubblewrap or Seatbelt command line, or empty."""

    def __init__(self, wrapper: Sequence[str], module: str, environment: Mapping[str, str]) -> None:
        lifeline, their_lifeline = socket.socketpair()
        self._control, their_control = socket.socketpair()
        self._control.setblocking(False)
        self._lifeline = Channel(lifeline)
        self.report: Header = {}
        with their_lifeline, their_control:
            inherited = (their_lifeline.fileno(), their_control.fileno())
            try:
                self._process = subprocess.Popen(
                    [*wrapper, *python_command(module, *map(str, inherited))],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    cwd="/",
                    env=environment,
                    pass_fds=inherited,
                    start_new_session=True,  # away from the terminal and its Ctrl-C
                )
            except OSError as error:
                self._close_sockets()
                raise SandboxError(f"The sandbox did not start: {error}") from error

    async def set_up(self, settings: Header) -> None:
        """Wait until the server is confined. If that fails or is cancelled, the server is gone."""
        try:
            self.report = await await_confinement(self._lifeline, settings)
        except ConnectionError as error:
            raise SandboxError(f"The sandbox did not start: {self._complaint() or error}") from error
        finally:
            if not self.report:
                self._kill()

    @property
    def alive(self) -> bool:
        return self._lifeline.is_quiet()

    @property
    def ended(self) -> bool:
        return self._process.returncode is not None

    async def connect(self, *descriptors: int) -> Channel:
        """Open a connection, passing `descriptors` along. Raises `Unheard` if the server died."""
        ours, theirs = socket.socketpair()
        with ours, theirs:
            while True:
                try:
                    send_descriptors(self._control, [theirs.fileno(), *descriptors])
                    return Channel(ours.dup())
                except BlockingIOError:
                    await asyncio.sleep(_POLL_SECONDS)
                except OSError as error:
                    raise Unheard("it ended") from error

    async def close(self) -> None:
        """End the server and everything that it started."""
        self._close_sockets()
        deadline = time.monotonic() + STOP_SECONDS
        while self.report and self._process.poll() is None and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        self._kill()

    def _complaint(self) -> str:
        assert self._process.stderr
        with suppress(BlockingIOError, ValueError):  # it said nothing, or we closed it ourselves
            os.set_blocking(descriptor := self._process.stderr.fileno(), False)
            return os.read(descriptor, 1 << 16).decode(errors="replace").strip()[-_MAX_COMPLAINT:]
        return ""

    def _kill(self) -> None:
        self._close_sockets()
        if self._process.returncode is None:  # not yet reaped, so the id is still its own
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        assert self._process.stderr
        self._process.stderr.close()

    def _close_sockets(self) -> None:
        self._lifeline.close()
        self._control.close()
