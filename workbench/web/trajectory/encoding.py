"""A request's bytes, from the same encoder that sent them. No key is read here."""

from __future__ import annotations

from collections.abc import Callable

from runtime import CordisError
from runtime.dump import redact
from workbench import Context
from workbench.llm.endpoint import Endpoint
from workbench.llm.messages import Request
from workbench.llm.provider import Provider
from workbench.llm.wire import WireDialect


def encoding_for(ctx: Context, request: Request) -> tuple[str, Callable[[], bytes]]:
    """The path that it is posted to, and a function for its body that may run in a thread."""
    name, _, model = request.config.model.partition("/")
    if (entry := ctx.llm.providers().get(name)) is None:
        raise CordisError(f"The provider {name} is not mounted now, so its encoding cannot be shown.")
    config = entry.value.config if isinstance(entry.value, Provider) else None
    dialect = config and ctx.llm.dialects.find(config.dialect, None)
    if not (config and dialect and isinstance(dialect.value, WireDialect)):
        raise CordisError(f"The provider {name} has no mounted encoder, so its bytes cannot be shown.")
    # A gateway may want its key among the fixed fields of the body.
    options = {**config.options, "fixed_body": redact(config.options.get("fixed_body", {}))}
    endpoint = Endpoint(name, model, "", "", "", config.silence, config.max_output, options)
    encoder = dialect.value.encoder(endpoint)
    return dialect.value.path, lambda: encoder.body(request, model)
