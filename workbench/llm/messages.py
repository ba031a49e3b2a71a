"""A conversation in no provider's dialect. All of it is frozen: what was sent never changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class RawCall:
    """A tool call as the model wrote it. The arguments may not be JSON."""

    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    data: str
    """In base64."""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    reasoning: str = ""
    calls: tuple[RawCall, ...] = ()
    call_id: str = ""
    """For a tool message, the call that it answers."""
    opaque: str = ""
    """JSON that goes back only to the provider that made it."""
    images: tuple[Image, ...] = ()
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Prefix:
    """What comes before the messages. It is fixed when a session starts."""

    system: str
    tools: str = "[]"
    """JSON: a list of {name, description, parameters}."""


@dataclass(frozen=True, slots=True)
class RequestConfig:
    session: str
    model: str
    """PROVIDER/MODEL."""
    max_tokens: int | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None


@dataclass(frozen=True, slots=True)
class Request:
    config: RequestConfig
    prefix: Prefix
    messages: tuple[Message, ...]
    on_chunk: Callable[[str, str], None] = lambda text, reasoning: None
    aside: bool = False
    """A plugin's own question, apart from the conversation."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str = ""
    calls: tuple[RawCall, ...] = ()
    finish: str = "stop"
    """`stop`, or why the reply was cut short, such as `length`."""
    usage: dict[str, Any] = field(default_factory=dict)
    opaque: str = ""
