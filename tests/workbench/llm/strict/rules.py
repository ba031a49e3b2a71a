"""What the three strict protocols share."""

import hashlib
import json
import re

from workbench.llm.scripted import Call


class Invalid(Exception):
    """The real server would answer 400."""


def require(condition, message):
    if not condition:
        raise Invalid(message)


def require_name(name):
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"invalid tool name {name!r}")


def require_object(arguments):
    try:
        require(isinstance(json.loads(arguments), dict), "arguments must be an object")
    except ValueError:
        raise Invalid("arguments must be JSON") from None


def require_unique(ids):
    require(len(set(ids)) == len(ids), "call ids must be unique")


def digest(*values):
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def parts(turn):
    """A scripted turn as its text, and the name and arguments of each call."""
    if isinstance(turn, str):
        return turn, []
    calls = [turn] if isinstance(turn, Call) else turn
    return "", [
        (call.name, call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments))
        for call in calls
    ]


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
