"""The `llm` service: the seam between the agent and whichever adapter speaks to a provider."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from pydantic import BaseModel

from runtime.errors import did_you_mean
from workbench import Context, Effect, Event, exposed, registrar, with_caller
from workbench.errors import ModelError
from workbench.llm.endpoint import Dialect
from workbench.llm.messages import Message, Prefix, Reply, Request, RequestConfig
from workbench.origin import Named, origin_of

inject = ["launch", "sessions"]

NO_MODEL = """No model is configured. Set one in either way:

  DeepSeek:
    export DEEPSEEK_API_KEY=your-key WORKBENCH_MODEL=deepseek/deepseek-flash
  Any chat/completions server (add WORKBENCH_API_KEY if it needs a key):
    export WORKBENCH_MODEL=openai-compatible/MODEL WORKBENCH_BASE_URL=http://localhost:8080/v1

--model PROVIDER/MODEL sets it for one run. `workbench demo` needs no model."""


class Config(BaseModel):
    model: str | None = None
    context_window: int | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    reasoning_effort: str | None = None


class Adapter(Protocol):
    def default_model(self) -> str | None:
        """The model to use when none is named, if this provider's key is set."""

    def setup_problem(self) -> str | None:
        """What the user must set before this provider can be used."""

    async def stream(self, request: Request, model: str) -> Reply: ...


class Models:
    def __init__(self, ctx: Context, config: Config) -> None:
        self.adapters: Named[Adapter] = Named("provider")
        self.dialects: Named[Dialect] = Named("dialect")
        self._ctx = ctx
        self._config = config
        self._checks: dict[object, Callable[[Request], None]] = {}

    @with_caller
    def provider(self, caller: Context, name: str, adapter: Adapter) -> Effect:
        return self.adapters.add(caller, name, adapter)

    @with_caller
    def dialect(self, caller: Context, name: str, dialect: Dialect) -> Effect:
        return self.dialects.add(caller, name, dialect)

    def window(self, model: str) -> int | None:
        """The context window of PROVIDER/MODEL in tokens, or None if it is not known."""
        return self._config.context_window

    @registrar
    def check(self, caller: Context, check: Callable[[Request], None], /) -> Effect:
        """Have `check` see each request after every listener has. It raises to stop one."""
        effect = caller.defer(lambda: self._checks.pop(effect), "request check")
        self._checks[effect] = check
        return effect

    def model(self) -> str:
        """PROVIDER/MODEL as configured. Raises, saying what to set, unless it is ready to use."""
        model = self._config.model or self._ctx.launch.environ.get("WORKBENCH_MODEL") or self._only_default()
        self._adapter(model)
        return model

    def config(self, session_id: str) -> RequestConfig:
        chosen = self._config
        return RequestConfig(
            session_id, self.model(), chosen.max_tokens, chosen.temperature, chosen.reasoning_effort
        )

    async def stream(self, request: Request) -> Reply:
        return await self._ctx.waterfall("llm/stream", request, self._send)

    @exposed("llm")
    @with_caller
    async def complete(self, caller: Context, text: str, system: str = "") -> str:
        """Ask the session's model one question, apart from the conversation, and return its answer."""
        origin = origin_of(caller)
        session, name = self._ctx.sessions.serving(origin), origin.name
        config = self.config(session.id)
        session.append("llm/question", caller=name, model=config.model, system=system, text=text)
        reply = await self.stream(Request(config, Prefix(system), (Message("user", text),), aside=True))
        session.append("llm/answer", caller=name, text=reply.text, usage=reply.usage)
        if reply.finish != "stop":
            raise ModelError(f"The model's answer was cut short ({reply.finish}). Ask for less.")
        return reply.text

    async def _send(self, request: Request) -> Reply:
        for check in self._checks.values():
            check(request)
        model = request.config.model
        return await self._adapter(model).stream(request, model.partition("/")[2])

    def _only_default(self) -> str:
        offers = {name: entry.value.default_model() for name, entry in self.adapters.visible(None).items()}
        match [f"{name}/{model}" for name, model in offers.items() if model]:
            case [model]:
                return model
        raise ModelError(NO_MODEL)

    def _adapter(self, model: str) -> Adapter:
        provider, _, name = model.partition("/")
        entry = self.adapters.find(provider, None)
        if entry is None or not name:
            known = list(self.adapters.visible(None))
            raise ModelError(
                f"The model {model!r} must be PROVIDER/MODEL, where PROVIDER is one of: {', '.join(known)}."
                + (did_you_mean(provider, known) if entry is None else "")
            )
        if problem := entry.value.setup_problem():
            raise ModelError(problem)
        return entry.value


def apply(ctx: Context, config: Config) -> None:
    ctx.declare(Event("llm/stream", Request, "waterfall", "Wraps each call to a provider.", Reply))
    ctx.provide("llm", Models(ctx, config))
