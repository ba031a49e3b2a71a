"""JSON for text that came from a log or a plugin."""

from __future__ import annotations

import json

from fastapi.responses import Response
from pydantic import BaseModel


def answer(value: BaseModel) -> Response:
    """As ASCII: such text may hold a lone surrogate, which the usual response refuses to encode."""
    return Response(json.dumps(value.model_dump(), separators=(",", ":")), media_type="application/json")
