"""Each dialect's two halves, without HTTP between them."""

import json
import random

from tests.workbench.llm.strict import anthropic, chat, responses
from workbench.llm.anthropic_request import MessagesEncoder
from workbench.llm.anthropic_stream import MessagesStream
from workbench.llm.chat_request import ChatEncoder
from workbench.llm.chat_stream import ChatStream
from workbench.llm.endpoint import Endpoint
from workbench.llm.messages import Message, Prefix, Request, RequestConfig
from workbench.llm.responses_request import ResponsesEncoder
from workbench.llm.responses_stream import ResponsesStream

DIALECTS = ("chat", "responses", "anthropic")
STREAMS = {"chat": ChatStream, "responses": ResponsesStream, "anthropic": MessagesStream}
ENCODERS = {"chat": ChatEncoder, "responses": ResponsesEncoder, "anthropic": MessagesEncoder}
STRICT = {"chat": chat, "responses": responses, "anthropic": anthropic}

ENDPOINT = Endpoint("test", "m", "", "", "TEST_KEY", 1)
PREFIX = Prefix(
    "be brief", json.dumps([{"name": "a", "description": "A.", "parameters": {"type": "object"}}])
)
GO = Message("user", "go")


def assemble(dialect, body, seed=0):
    """Feeds the body cut at random bytes. Gives the reply and the text that was shown on the way."""
    stream, generator, shown, position = STREAMS[dialect](ENDPOINT), random.Random(seed), "", 0
    while position < len(body):
        size = generator.choice([1, 7, 100, 5000]) if seed is not None else 1
        shown += stream.feed(body[position : position + size])[0]
        position += size
    return stream.reply(), shown


def request(*messages, **settings):
    return Request(RequestConfig("s", "test/m", **settings), PREFIX, messages)


def encoded(dialect, asked, provider="test", model="m", **options):
    return json.loads(ENCODERS[dialect](provider, **options).body(asked, model))


def exchange(reply):
    """A reply as the history holds it, and a result for each of its calls."""
    results = [Message("tool", "ok", call_id=call.id) for call in reply.calls]
    return [Message("assistant", reply.text, reply.reasoning, reply.calls, opaque=reply.opaque), *results]
