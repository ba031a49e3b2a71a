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

MAX_TASKS = 128
"""A worker's processes and threads together. RLIMIT_NPROC would not bind root."""


class Referee:
    def __init__(self, descriptor: int) -> None:
        self._listener = Listener(descriptor)
        self._signal_calls = {syscall_nr(name) for name in SIGNAL_CALLS}
        self._tasks_at_most = 1
        with suppress(OSError):  # Linux 6.6
            self._listener.set_flags(FdFlag.SYNC_WAKE_UP)

    def answer(self) -> None:
        with suppress(OSError):  # the caller was killed while it waited
            call = self._listener.recv()
            if call.nr in self._signal_calls:
                error = _judge_signal(ctypes.c_int(call.args[0]).value)
            else:
                error = self._judge_new_task()
            self._listener.respond(call.id, error=error, flags=RespFlag.NONE if error else RespFlag.CONTINUE)

    def _judge_new_task(self) -> int:
        if self._tasks_at_most >= MAX_TASKS:  # counting is slow, so do it only when the limit may be near
            self._tasks_at_most = sum(max(process.threads, 1) for process in descendants())
        if self._tasks_at_most >= MAX_TASKS:
            return errno.EAGAIN
        self._tasks_at_most += 1
        return 0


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
