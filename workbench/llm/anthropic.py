"""The `anthropic` dialect: the Messages API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench import Context
from workbench.llm.endpoint import Endpoint
from workbench.llm.wire import WireDialect

if TYPE_CHECKING:
    from workbench.llm.assembler import Assembler
    from workbench.llm.encoder import Encoder

inject = ["llm", "network", "sessions"]


class Messages(WireDialect):
    path = "/messages"
    key_header = "x-api-key"
    headers = (("anthropic-version", "2023-06-01"),)  # The version that compatible servers also speak.

    def encoder(self, endpoint: Endpoint) -> Encoder:
        from workbench.llm.anthropic_request import MessagesEncoder

        return MessagesEncoder(endpoint.provider, endpoint.max_output, **endpoint.chosen("fixed_body"))

    def assembler(self, endpoint: Endpoint) -> Assembler:
        from workbench.llm.anthropic_stream import MessagesStream

        return MessagesStream(endpoint)


def apply(ctx: Context) -> None:
    ctx.llm.dialect("anthropic", Messages(ctx))
