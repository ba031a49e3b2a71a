"""The seam between a provider, which is data, and a dialect, which speaks a wire protocol."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from workbench.llm.messages import Reply, Request


@dataclass(frozen=True, slots=True)
class Endpoint:
    """Where one request goes."""

    provider: str
    model: str
    base_url: str
    key: str = field(repr=False)
    key_variable: str
    silence: float
    """Seconds without an event after which a stream has failed. Keep-alive comments do not count."""
    max_output: int | None = None
    """The most that the model can write in one reply, if that is known."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """How this provider departs from the dialect's usual form."""

    def chosen(self, *names: str) -> dict[str, Any]:
        """Those of the named options that the provider sets."""
        return {name: self.options[name] for name in names if name in self.options}


class Dialect(Protocol):
    async def stream(self, request: Request, endpoint: Endpoint) -> Reply: ...
