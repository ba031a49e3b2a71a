"""An adapter for one provider that speaks streaming chat/completions. Each provider is a row."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING

from runtime.dump import redact
from workbench import Context
from workbench.errors import ModelError
from workbench.llm.chat_request import ChatEncoder
from workbench.llm.chat_stream import ChatStream
from workbench.llm.endpoint import Endpoint
from workbench.llm.failures import status_failure
from workbench.llm.messages import Reply, Request
from workbench.network import NetworkError
from workbench.sessions.log import Session

if TYPE_CHECKING:
    import httpx2

inject = ["llm", "network", "launch", "sessions"]

# After the end marker, wait this long for the response to close, so that its connection can be reused.
CLOSING_SECONDS = 0.25


class ChatCompletions:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._encoders: dict[str, ChatEncoder] = {}
        ctx.on("session/closed", self._forget)

    def _forget(self, session: Session) -> None:
        for encoder in self._encoders.values():
            encoder.forget(session.id)

    async def stream(self, request: Request, endpoint: Endpoint) -> Reply:
        url = f"{endpoint.base_url}/chat/completions"
        fresh = ChatEncoder(endpoint.provider, bool(endpoint.options.get("always_return_reasoning")))
        headers = {
            "content-type": "application/json",
            "accept": "text/event-stream",
            "user-agent": "workbench",
        }
        if endpoint.key:
            headers["authorization"] = f"Bearer {endpoint.key}"
        body = self._encoders.setdefault(endpoint.provider, fresh).body(request, endpoint.model)
        try:
            async with self._ctx.network.open("POST", url, headers, body, endpoint.silence) as response:
                return await self._read(response, request, endpoint)
        except NetworkError as error:
            message = (
                f"The request to {redact(url)} failed: {error}. Check the server and WORKBENCH_BASE_URL."
            )
            raise ModelError(message, retryable=error.transient) from None
        except ModelError as error:
            if endpoint.key:  # Some providers quote the key that they refuse.
                error.args = (re.sub(rf"(?<!\w){re.escape(endpoint.key)}(?!\w)", "<hidden>", str(error)),)
            raise

    async def _read(self, response: httpx2.Response, request: Request, endpoint: Endpoint) -> Reply:
        if response.status_code != 200:
            body = (await anext(response.aiter_bytes(65_536), b"")).decode(errors="replace")
            raise status_failure(response.status_code, response.headers, body, endpoint.key_variable)
        stream, silence, now = ChatStream(), endpoint.silence, asyncio.get_running_loop().time
        try:
            async with asyncio.timeout(silence) as timeout:
                async for data in response.aiter_bytes():
                    events = stream.events
                    text, reasoning = stream.feed(data)
                    if text or reasoning:
                        request.on_chunk(text, reasoning)
                    if stream.events > events:
                        timeout.reschedule(now() + (CLOSING_SECONDS if stream.done else silence))
        except TimeoutError:
            if not stream.done:
                raise ModelError(f"The provider sent nothing for {silence:g} s.", retryable=True) from None
        return stream.reply(endpoint.provider)


def apply(ctx: Context) -> None:
    ctx.llm.dialect("chat", ChatCompletions(ctx))
