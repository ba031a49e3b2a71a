"""Answer the calls that a seccomp filter refers to the keeper. Imported in child processes only.

Each answer rests on register values alone, which the caller cannot change while it waits.
"""

import ctypes
import errno
import os
from contextlib import suppress

from seccompy import syscall_nr
from seccompy.notify import FdFlag, Listener, RespFlag

from sandbox.confinement.family import descendants, describe
from sandbox.confinement.seccomp import SIGNAL_CALLS
from sandbox.confinement.tasks import Census


class Referee:
    def __init__(self, descriptor: int, census: Census) -> None:
        self._listener = Listener(descriptor)
        self._signal_calls = {syscall_nr(name) for name in SIGNAL_CALLS}
        self._census = census
        with suppress(OSError):  # Linux 6.6
            self._listener.set_flags(FdFlag.SYNC_WAKE_UP)

    def answer(self) -> None:
        with suppress(OSError):  # the caller was killed while it waited
            call = self._listener.recv()
            if call.nr in self._signal_calls:
                error = _judge_signal(ctypes.c_int(call.args[0]).value)
            else:
                error = 0 if self._census.admit() else errno.EAGAIN
            self._listener.respond(call.id, error=error, flags=RespFlag.NONE if error else RespFlag.CONTINUE)


def _judge_signal(target: int) -> int:
    """Let a signal reach the sandbox's own processes only."""
    if target == 0:  # the caller's own group
        return 0
    if target == -1:
        return errno.EPERM
    if target < 0:
        return 0 if any(process.group == -target for process in descendants()) else errno.ESRCH
    if not (process := describe(target)):
        return errno.ESRCH
    while process and process.parent != os.getpid():
        process = describe(process.parent)
    return 0 if process else errno.EPERM
