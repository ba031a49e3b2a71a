"""What can go wrong across the bridge."""

from runtime import CordisError


class RemoteError(CordisError):
    """The other side raised. `kind` names the exception's class there."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


class WorkerLost(CordisError):
    """The worker died, hung or broke a limit, so the call has no answer."""


class StillStarting(CordisError):
    """A plugin's `apply` caused a call to that same plugin, which would wait for `apply`."""


class NotPermitted(CordisError):
    """A plugin tried something that its permissions do not cover."""


class BadArguments(CordisError):
    """Arguments do not fit the function that they were meant for."""
