"""One provider, as a row."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

from workbench import Context
from workbench.errors import ModelError
from workbench.llm.endpoint import Endpoint
from workbench.llm.messages import Reply, Request

inject = ["llm", "launch"]


class Config(BaseModel):
    provider: str
    dialect: str = "chat"
    base_url: str | None = None
    """Wins over WORKBENCH_BASE_URL, which wins over `default_url`."""
    default_url: str | None = None
    default_model: str | None = None
    key_variable: str = "WORKBENCH_API_KEY"
    key_required: bool = False
    silence: float = 300.0
    options: dict[str, Any] = {}


class Provider:
    def __init__(self, ctx: Context, config: Config) -> None:
        environ = ctx.launch.environ
        self._ctx = ctx
        self._config = config
        self._key = environ.get(config.key_variable, "").strip()
        self._base_url = (
            config.base_url or environ.get("WORKBENCH_BASE_URL", "").strip() or config.default_url
        )

    def default_model(self) -> str | None:
        return self._config.default_model if self._key else None

    def setup_problem(self) -> str | None:
        config = self._config
        if config.key_required and not self._key:
            return f"The provider {config.provider} needs a key: export {config.key_variable}=your-key"
        if not self._base_url:
            return (
                f"The provider {config.provider} needs the URL before /chat/completions: "
                "export WORKBENCH_BASE_URL=http://localhost:8080/v1"
            )
        return None

    async def stream(self, request: Request, model: str) -> Reply:
        config = self._config
        dialect = self._ctx.llm.dialects.find(config.dialect, None)
        if dialect is None:
            raise ModelError(f"No row speaks the dialect {config.dialect!r}, which {config.provider} needs.")
        url = str(self._base_url).rstrip("/")
        endpoint = Endpoint(
            config.provider, model, url, self._key, config.key_variable, config.silence, None, config.options
        )
        return await dialect.value.stream(request, endpoint)


def apply(ctx: Context, config: Config) -> None:
    ctx.llm.provider(config.provider, Provider(ctx, config))
