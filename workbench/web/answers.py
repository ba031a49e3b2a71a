"""JSON for text that came from a log or a plugin."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from fastapi.responses import Response
from pydantic import BaseModel


def answer(value: object) -> Response:
    """As ASCII: such text may hold a lone surrogate, which the usual response refuses to encode."""
    return Response(json.dumps(value, default=_plain, separators=(",", ":")), media_type="application/json")


def _plain(value: Any) -> Any:
    return value.model_dump() if isinstance(value, BaseModel) else asdict(value)
