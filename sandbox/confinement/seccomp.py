"""The system calls that a confined process may not make. Imported in child processes only."""

import errno
import socket
import termios
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import seccompy
from seccompy import ArgCmp, CmpOp, Filter, FilterFlag, _syscall, bpf

from sandbox.confinement.linux import libc

_syscall._libc = libc  # left to itself, the library runs ldconfig to find it

SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")

# Ways around mounts, around this filter (io_uring), or into the user's kernel keyrings.
_NEVER = (
    *("mount", "umount2", "pivot_root", "move_mount", "open_tree", "fsopen", "mount_setattr", "setns"),
    *("io_uring_setup", "open_by_handle_at", "keyctl", "add_key", "request_key", "bpf", "syslog"),
)
_SHARED_WITH_HOST = (
    *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
)
# The memfd calls hold memory that the address-space limit does not count.
_NOT_IN_WORKERS = (
    *("memfd_create", "memfd_secret", "unshare", "ptrace", "process_vm_readv", "process_vm_writev"),
    *("pidfd_getfd", "perf_event_open", "userfaultfd"),
)
_ON_A_PROCESS = ("prlimit64", "sched_setaffinity", "sched_setscheduler", "sched_setparam", "sched_setattr")
_METADATA = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "fchown", "lchown", "fchownat"),
    *("utime", "utimes", "futimesat", "utimensat", "file_setattr"),
    *("setxattr", "lsetxattr", "fsetxattr", "setxattrat"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
)

_X32_BIT = 0x40000000
_CLONE_THREAD = 0x10000
_CLONE_UNTRACED = 0x800000
_CLONE_NEWUSER = 0x10000000
_SOCKET_TYPE_MASK = 0xF
_F_SETOWN, _F_SETOWN_EX = 8, 15
_FIOSETOWN, _SIOCSPGRP = 0x8901, 0x8902


class Calls(NamedTuple):
    """What a filter lets through."""

    network: bool
    unix_sockets: bool
    signals: bool
    """False refers every signal to the keeper."""
    namespaced: bool
    """The host's processes and IPC objects are out of sight anyway."""
    worker: bool
    fork: bool
    traced: bool
    """The keeper sees new processes and threads as their tracer. Otherwise, a worker's are referred to it."""
    metadata: bool
    """Changing modes, owners and times, which Landlock cannot limit by path."""


def available() -> bool:
    try:
        seccompy.arch()
        return seccompy.supported()
    except OSError:
        return False


def load(calls: Calls) -> int | None:
    """Install the filter. Returns the descriptor on which referred calls arrive, if any are referred."""
    _syscall.set_no_new_privs()
    if calls.signals and (calls.traced or not calls.worker):
        _syscall.set_mode_filter(program(calls))
        return None
    with suppress(OSError):  # Linux 5.19: a signal no longer interrupts a call that is being answered
        return _syscall.set_mode_filter(
            program(calls), FilterFlag.NEW_LISTENER | FilterFlag.WAIT_KILLABLE_RECV
        )
    return _syscall.set_mode_filter(program(calls), FilterFlag.NEW_LISTENER)


@cache
def program(calls: Calls) -> bytes:
    rules = Filter()
    _deny(rules, *_NEVER)
    for request in (termios.TIOCSTI, termios.TIOCLINUX):  # typing into a terminal
        rules.errno("ioctl", errno.EPERM, args=[_equals(1, request)])
    _limit_sockets(rules, calls)
    if not calls.signals:
        _refer_signals(rules)
    if calls.worker or not calls.namespaced:
        _keep_to_itself(rules)
    if calls.worker:
        _deny(rules, *_NOT_IN_WORKERS)
        _limit_new_tasks(rules, calls)
    if not calls.metadata:
        _deny(rules, *_METADATA)
    return _refuse_x32() + rules.program


def _refuse_x32() -> bytes:
    """x32 calls report the native architecture under other numbers, and would match no rule."""
    refuse = bpf.Ret(seccompy.Action.ERRNO | errno.ENOSYS)
    return bpf.assemble(
        [bpf.Load(0), bpf.Jump(bpf.BPF_JGEQ, _X32_BIT, None, "native"), refuse], {"native": 3}
    )


def _limit_sockets(rules: Filter, calls: Calls) -> None:
    if calls.network:
        for family in (socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK):
            rules.allow("socket", args={0: family})
    if calls.unix_sockets:
        rules.allow("socket", args={0: socket.AF_UNIX})
        rules.allow("socketpair", args={0: socket.AF_UNIX})
    for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):  # a datagram pair can send to any address
        rules.allow("socketpair", args=[_equals(0, socket.AF_UNIX), _equals(1, kind, _SOCKET_TYPE_MASK)])
    _deny(rules, "socket", "socketpair")


def _refer_signals(rules: Filter) -> None:
    for name in SIGNAL_CALLS:
        rules.notify(name)
    rules.errno("pidfd_send_signal", errno.ENOSYS)
    # A descriptor's owner is sent a signal whenever the descriptor is ready.
    for name, commands in (("fcntl", (_F_SETOWN, _F_SETOWN_EX)), ("ioctl", (_FIOSETOWN, _SIOCSPGRP))):
        for command in commands:
            rules.errno(name, errno.EPERM, args=[_equals(1, command)])


def _keep_to_itself(rules: Filter) -> None:
    """A lowered limit ends another process as surely as a signal does."""
    for name in _ON_A_PROCESS:
        rules.allow(name, args={0: 0})
    rules.allow("setpriority", args={0: 0, 1: 0})
    _deny(rules, *_ON_A_PROCESS, "setpriority", *_SHARED_WITH_HOST)


def _limit_new_tasks(rules: Filter, calls: Calls) -> None:
    rules.errno("clone3", errno.ENOSYS)  # its flags are out of a filter's reach; libc falls back to clone
    for flag in (_CLONE_NEWUSER, _CLONE_UNTRACED):
        rules.errno("clone", errno.EPERM, args=[_equals(0, flag, flag)])
    if not calls.fork:
        rules.notify("clone", args=[_equals(0, _CLONE_THREAD, _CLONE_THREAD)])
        _deny(rules, "clone", "fork", "vfork", "execve", "execveat")
    elif not calls.traced:
        for name in _existing("clone", "fork", "vfork"):
            rules.notify(name)


def _equals(index: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    """The kernel ignores the upper half of an `int` argument, so a rule must too."""
    return ArgCmp(index, CmpOp.MASKED_EQ, value, mask)


def _deny(rules: Filter, *names: str) -> None:
    for name in _existing(*names):
        rules.errno(name, errno.EPERM)


def _existing(*names: str) -> list[str]:
    """Newer architectures lack the older calls, such as fork and chmod."""
    if seccompy.arch() == "x86_64":
        return list(names)
    return [name for name in names if name in seccompy.syscalls.AARCH64_SYSCALLS]
