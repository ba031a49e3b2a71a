"""An adapter for one provider that speaks streaming chat/completions. Each provider is a row."""

from __future__ import annotations

import asyncio
import re
from typing import TYPE_CHECKING

from pydantic import BaseModel

from runtime.dump import redact
from workbench import Context
from workbench.errors import ModelError
from workbench.llm.chat_request import ChatEncoder
from workbench.llm.chat_stream import ChatStream
from workbench.llm.failures import status_failure
from workbench.llm.messages import Reply, Request
from workbench.network import NetworkError

if TYPE_CHECKING:
    import httpx2

inject = ["llm", "network", "launch", "sessions"]

# After the end marker, wait this long for the response to close, so that its connection can be reused.
CLOSING_SECONDS = 0.25


class Config(BaseModel):
    provider: str
    base_url: str | None = None
    """Wins over WORKBENCH_BASE_URL, which wins over `default_url`."""
    default_url: str | None = None
    default_model: str | None = None
    key_variable: str = "WORKBENCH_API_KEY"
    key_required: bool = False
    always_return_reasoning: bool = False
    silence: float = 300.0
    """Seconds without an event after which a stream has failed. Keep-alive comments do not count."""


class ChatCompletions:
    def __init__(self, ctx: Context, config: Config) -> None:
        environ = ctx.launch.environ
        self._ctx = ctx
        self._config = config
        self._encoder = ChatEncoder(config.provider, config.always_return_reasoning)
        ctx.on("session/closed", lambda session: self._encoder.forget(session.id))
        self._key = environ.get(config.key_variable, "").strip()
        self._base_url = (
            config.base_url or environ.get("WORKBENCH_BASE_URL", "").strip() or config.default_url
        )

    def default_model(self) -> str | None:
        return self._config.default_model if self._key else None

    def setup_problem(self) -> str | None:
        config = self._config
        if config.key_required and not self._key:
            return f"The provider {config.provider} needs a key: export {config.key_variable}=your-key"
        if not self._base_url:
            return (
                f"The provider {config.provider} needs the URL before /chat/completions: "
                "export WORKBENCH_BASE_URL=http://localhost:8080/v1"
            )
        return None

    async def stream(self, request: Request, model: str) -> Reply:
        url = f"{str(self._base_url).rstrip('/')}/chat/completions"
        headers = {
            "content-type": "application/json",
            "accept": "text/event-stream",
            "user-agent": "workbench",
        }
        if self._key:
            headers["authorization"] = f"Bearer {self._key}"
        body = self._encoder.body(request, model)
        try:
            async with self._ctx.network.open("POST", url, headers, body, self._config.silence) as response:
                return await self._read(response, request)
        except NetworkError as error:
            message = (
                f"The request to {redact(url)} failed: {error}. Check the server and WORKBENCH_BASE_URL."
            )
            raise ModelError(message, retryable=error.transient) from None
        except ModelError as error:
            if self._key:  # Some providers quote the key that they refuse.
                error.args = (re.sub(rf"(?<!\w){re.escape(self._key)}(?!\w)", "<hidden>", str(error)),)
            raise

    async def _read(self, response: httpx2.Response, request: Request) -> Reply:
        if response.status_code != 200:
            body = (await anext(response.aiter_bytes(65_536), b"")).decode(errors="replace")
            raise status_failure(response.status_code, response.headers, body, self._config.key_variable)
        stream, silence, now = ChatStream(), self._config.silence, asyncio.get_running_loop().time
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
        return stream.reply(self._config.provider)


def apply(ctx: Context, config: Config) -> None:
    ctx.llm.provider(config.provider, ChatCompletions(ctx, config))
