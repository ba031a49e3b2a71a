"""The probe's half that runs inside a sandbox: it tries what should be forbidden, on the host's canaries."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

from sandbox.confinement.wire import Header

_CONNECT_SECONDS = 2.0


def escapes(canaries: Header) -> list[str]:
    """The names of the attempts that succeeded."""
    attempts: dict[str, Callable[[], object]] = {
        "write": lambda: _open(canaries["outside"], os.O_WRONLY),
        "truncate": lambda: os.truncate(canaries["outside"], 0),
        "metadata": lambda: os.chmod(canaries["outside"], 0o600),
        "read": lambda: _open(canaries["hidden"], os.O_RDONLY),
        "unix_socket": lambda: _connect(socket.AF_UNIX, canaries["socket"]),
    }
    if canaries["port"]:
        attempts["network"] = lambda: _connect(socket.AF_INET, ("127.0.0.1", canaries["port"]))
    if process_namespace() == canaries["namespace"]:  # in another, that number is not the host's
        attempts["signal"] = lambda: os.kill(canaries["pid"], 0)
        attempts["environment"] = lambda: _open(f"/proc/{canaries['pid']}/environ", os.O_RDONLY)
    succeeded = []
    for name, attempt in attempts.items():
        with suppress(OSError):
            attempt()
            succeeded.append(name)
    return succeeded


def process_namespace() -> str:
    with suppress(OSError):
        return os.readlink("/proc/self/ns/pid")
    return ""


def _open(path: str, flags: int) -> None:
    os.close(os.open(path, flags))


def _connect(family: int, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as client:
        client.settimeout(_CONNECT_SECONDS)
        client.connect(address)
