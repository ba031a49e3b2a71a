"""Errors of the workbench's own. Each message names the cause and the next step."""

from runtime import CordisError


class UsageError(CordisError):
    """The command line is wrong. The process exits 2."""


class Refused(CordisError):
    """Policy or a person said no."""


class LimitReached(CordisError):
    """A budget is spent, or the turn makes no progress. The session can be resumed."""


class LogError(CordisError):
    """The session log cannot be written, or a request does not match it."""


class ModelError(CordisError):
    def __init__(
        self,
        message: str,
        *,
        retryable: bool = False,
        retry_after: float | None = None,
        overflow: bool = False,
    ) -> None:
        super().__init__(message)
        self.overflow = overflow
        """The request does not fit the model's context window."""
        self.retryable = retryable
        self.retry_after = retry_after
