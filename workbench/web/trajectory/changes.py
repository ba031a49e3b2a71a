"""How a request differs from the one before it."""

from __future__ import annotations

from dataclasses import asdict

from pydantic import BaseModel, Field

from workbench.llm.messages import Message
from workbench.text import clip
from workbench.web.trajectory.rebuilt import Rebuilt

MAX_MESSAGES = 50
MAX_CHARACTERS = 6_000


class Said(BaseModel):
    """Long text is cut in the middle. The body has all of it."""

    role: str
    text: str
    reasoning: str
    calls: list[tuple[str, str]] = Field(description="The name and the arguments of each.")
    images: int
    is_error: bool


class Reset(BaseModel):
    reason: str
    detail: str


class Changes(BaseModel):
    first: bool = Field(description="No request came before it.")
    resets: list[Reset]
    config: dict[str, tuple[object, object]] = Field(description="Each changed setting: before, and now.")
    system: bool = Field(description="Whether the system prompt changed.")
    tools: bool
    kept: int = Field(description="How many leading messages are unchanged.")
    replaced: int = Field(description="How many earlier messages went or were rewritten.")
    appended: int
    messages: list[Said] = Field(description=f"The last {MAX_MESSAGES} of the appended ones.")


def changes(rebuilt: Rebuilt) -> Changes:
    now, before = rebuilt.request, rebuilt.previous or rebuilt.request
    old = before.messages if rebuilt.previous else ()
    differing = (index for index, (a, b) in enumerate(zip(old, now.messages, strict=False)) if a != b)
    kept = next(differing, min(len(old), len(now.messages)))
    settings = asdict(before.config)
    return Changes(
        first=rebuilt.previous is None,
        resets=[Reset(**event.data) for event in rebuilt.between if event.type == "request/reset"],
        config={key: (settings[key], new) for key, new in asdict(now.config).items() if new != settings[key]},
        system=now.prefix.system != before.prefix.system,
        tools=now.prefix.tools != before.prefix.tools,
        kept=kept,
        replaced=len(old) - kept,
        appended=len(now.messages) - kept,
        messages=[_said(message) for message in now.messages[kept:][-MAX_MESSAGES:]],
    )


def _said(message: Message) -> Said:
    return Said(
        role=message.role,
        text=clip(message.text, MAX_CHARACTERS),
        reasoning=clip(message.reasoning, MAX_CHARACTERS),
        calls=[(call.name, clip(call.arguments, MAX_CHARACTERS)) for call in message.calls],
        images=len(message.images),
        is_error=message.is_error,
    )
