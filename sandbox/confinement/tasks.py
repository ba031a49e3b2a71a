"""Bound a worker's processes and threads. Imported in child processes only.

RLIMIT_NPROC would not bind root. Referring each fork to the keeper through seccomp does, but a signal
can interrupt the wait for the answer, and dash then gives up with "Cannot fork". So a worker that may
fork is traced instead, and seccomp serves only for the others and where tracing is forbidden.
"""

import ctypes
import os
import signal

from sandbox.confinement.family import descendants
from sandbox.confinement.linux import libc

MAX_TASKS = 128

_TRACEME, _CONTINUE, _SET_OPTIONS = 0, 7, 0x4200
_FORK, _VFORK, _CLONE, _EXEC = 1, 2, 3, 4
_KILL_ON_EXIT = 1 << 20
_OPTIONS = sum(1 << event for event in (_FORK, _VFORK, _CLONE, _EXEC)) | _KILL_ON_EXIT


class TooManyTasks(Exception):
    def __str__(self) -> str:
        return f"started more than {MAX_TASKS} processes and threads"


class Census:
    def __init__(self) -> None:
        self._at_most = 1

    def admit(self) -> bool:
        """Whether there is room for one more task."""
        if self._at_most >= MAX_TASKS:  # counting is slow, so do it only when the limit may be near
            self._at_most = sum(max(process.threads, 1) for process in descendants())
        self._at_most += 1
        return self._at_most <= MAX_TASKS


def submit_to_tracing() -> bool:
    """Let the keeper trace this process, if the system allows. `await_tracer` must follow."""
    return _ptrace(_TRACEME, 0, 0) == 0


def await_tracer() -> None:
    """Stop once, which is the keeper's chance to ask for news of every fork."""
    signal.raise_signal(signal.SIGSTOP)


def resume(pid: int, status: int, census: Census) -> None:
    """Let a traced task go on after a stop, unless it has made one task too many."""
    event, number = status >> 16, os.WSTOPSIG(status)
    if event in (_FORK, _VFORK, _CLONE) and not census.admit():
        raise TooManyTasks
    if number == signal.SIGSTOP:  # how each new task reports for tracing
        _ptrace(_SET_OPTIONS, pid, _OPTIONS)
    _ptrace(_CONTINUE, pid, 0 if event or number == signal.SIGSTOP else number)


def _ptrace(request: int, pid: int, data: int) -> int:
    return int(libc.ptrace(ctypes.c_long(request), pid, None, ctypes.c_void_p(data)))
