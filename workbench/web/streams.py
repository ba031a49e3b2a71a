"""Server-sent events, one JSON value each."""

from __future__ import annotations

import json
from collections.abc import AsyncIterable, AsyncIterator

from fastapi.responses import StreamingResponse


def event_stream(values: AsyncIterable[object]) -> StreamingResponse:
    async def framed() -> AsyncIterator[str]:
        async for value in values:
            yield f"data: {json.dumps(value, separators=(',', ':'))}\n\n"

    return StreamingResponse(framed(), media_type="text/event-stream")
