"""Logs a hash of each request as the adapter gets it, for `workbench session verify` to compare with."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from hashlib import sha256
from typing import Any

from workbench import Context
from workbench.llm.messages import Message, Prefix, Request

inject = ["sessions", "llm"]


def _filled_fields(item: Any) -> dict[str, Any]:
    """Empty ones are left out, so that adding a field to messages changes no old hash."""
    return {name: value for name in item.__slots__ if (value := getattr(item, name))}


_encode = json.JSONEncoder(default=_filled_fields, separators=(",", ":"), check_circular=False).encode


class Digest:
    """While each request extends the one before, only its new messages are encoded and hashed."""

    def __init__(self) -> None:
        self._prefix: Prefix | None = None
        self._messages: tuple[Message, ...] = ()
        self._hash = sha256()

    def of(self, settings: Mapping[str, Any], prefix: Prefix | None, messages: Sequence[Message]) -> str:
        messages = tuple(messages)
        if prefix != self._prefix or messages[: len(self._messages)] != self._messages:
            self._prefix, self._messages, self._hash = prefix, (), sha256(_encode(prefix).encode())
        if fresh := messages[len(self._messages) :]:
            self._hash.update(f"{_encode(fresh)[1:-1]},".encode())
        self._messages = messages
        # A fork has another id, and sends the same requests.
        chosen = sorted(
            (k, v) for k, v in settings.items() if v is not None and k not in ("session", "messages")
        )
        whole = self._hash.copy()
        whole.update(_encode(chosen).encode())
        return whole.hexdigest()


def question_hash(model: str, prefix: Prefix, messages: Sequence[Message]) -> str:
    """For a plugin's own call. Of its settings, the log holds only the model."""
    return Digest().of({"model": model}, prefix, messages)


def apply(ctx: Context) -> None:
    digests: defaultdict[str, Digest] = defaultdict(Digest)
    ctx.on("session/closed", lambda session: digests.pop(session.id, None))

    @ctx.llm.check
    def log_hash(request: Request) -> None:
        config = request.config
        if request.aside:
            digest = question_hash(config.model, request.prefix, request.messages)
        else:
            digest = digests[config.session].of(asdict(config), request.prefix, request.messages)
        ctx.sessions.open[config.session].append("request/hash", hash=digest, aside=request.aside)
