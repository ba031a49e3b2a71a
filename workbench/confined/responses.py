"""What `ctx.http` returns and raises."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from runtime import CordisError


class HttpError(CordisError):
    """No response came, or the request was not allowed. A 404 or a 500 is a response."""


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    text: str
    headers: dict[str, str]
    url: str

    def json(self) -> Any:
        return json.loads(self.text)
