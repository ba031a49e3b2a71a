"""What a wish has done lately, by the session logs."""

from __future__ import annotations

import re
from dataclasses import dataclass

from cordis_tools.names import wish_row
from genie.logged import Extent, Logged


@dataclass(frozen=True, slots=True)
class Usage:
    """The logs name the owner of a tool and of a guard that denied. Other uses leave no such mark."""

    calls: int
    errors: int
    denials: int
    last_used: float | None
    last_error: str | None
    extent: Extent


def usage_of(name: str, logged: Logged) -> Usage:
    row = wish_row(name)
    denial = re.compile(rf"Denied(?: by|, because) the guard \S+ of {re.escape(row)}[: ]")
    own = [call for call in logged.calls if call.owner == row]
    errors = [call.error for call in own if call.error is not None]
    denied = [call for call in logged.calls if denial.match(call.error or "")]
    last_used = max((call.time for call in own + denied), default=None)
    return Usage(len(own), len(errors), len(denied), last_used, next(iter(errors), None), logged.extent)
