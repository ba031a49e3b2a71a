"""The `responses` dialect: OpenAI's Responses API, with nothing stored on the server."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench import Context
from workbench.llm.endpoint import Endpoint
from workbench.llm.wire import WireDialect

if TYPE_CHECKING:
    from workbench.llm.assembler import Assembler
    from workbench.llm.encoder import Encoder

inject = ["llm", "network", "sessions"]


class Responses(WireDialect):
    path = "/responses"

    def encoder(self, endpoint: Endpoint) -> Encoder:
        from workbench.llm.responses_request import ResponsesEncoder

        return ResponsesEncoder(endpoint.provider, **endpoint.chosen("fixed_body"))

    def assembler(self, endpoint: Endpoint) -> Assembler:
        from workbench.llm.responses_stream import ResponsesStream

        return ResponsesStream(endpoint)


def apply(ctx: Context) -> None:
    ctx.llm.dialect("responses", Responses(ctx))
