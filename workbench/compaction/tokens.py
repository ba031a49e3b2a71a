"""How large a conversation is: the provider's last count, plus an estimate for what came after it."""

from __future__ import annotations

from collections.abc import Iterable

from workbench.llm.messages import Message, Prefix
from workbench.sessions.history import History

BYTES_PER_TOKEN = 3.5
TOKENS_PER_MESSAGE = 4
TOKENS_PER_IMAGE = 1_500


def text_tokens(text: str) -> int:
    return int(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def message_tokens(message: Message) -> int:
    calls = "".join(call.name + call.arguments for call in message.calls)
    words = text_tokens(message.text + message.reasoning + calls)
    return TOKENS_PER_MESSAGE + words + TOKENS_PER_IMAGE * len(message.images)


def estimate(messages: Iterable[Message], prefix: Prefix | None = None) -> int:
    return sum(map(message_tokens, messages)) + (text_tokens(prefix.system + prefix.tools) if prefix else 0)


class Gauge:
    """It looks at each message once, so a reading costs the same however long the session is."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._basis: tuple[list[Message], Prefix | None] = ([], None)
        self._counted = self._tokens = 0

    def read(self) -> int:
        history = self._history
        if self._basis[0] is not history.messages or self._basis[1] is not history.prefix:
            self._basis = (history.messages, history.prefix)
            self._counted, self._tokens = 0, estimate((), history.prefix)
        covered, usage = history.measured
        if usage and usage.get("input_tokens") and covered > self._counted:
            self._counted, self._tokens = covered, usage["input_tokens"] + (usage.get("output_tokens") or 0)
        self._tokens += estimate(history.messages[self._counted :])
        self._counted = len(history.messages)
        return self._tokens


def what_fills(history: History) -> str:
    """The parts of the request, largest first."""
    prefix, request = history.prefix or Prefix(""), estimate(history.request)
    results = estimate(message for message in history.messages if message.role == "tool")
    parts = {
        "the system prompt": text_tokens(prefix.system),
        "the tool list": text_tokens(prefix.tools),
        "your message": request,
        "tool results": results,
        "the rest of the conversation": estimate(history.messages) - request - results,
    }
    ranked = sorted(parts.items(), key=lambda part: -part[1])
    return ", ".join(f"{name} (about {tokens:,} tokens)" for name, tokens in ranked if tokens > 0)
