"""What the fork server imports once, so that each worker starts warm."""

import concurrent.futures.thread  # noqa: F401 (asyncio would import it at the first call of a sync tool)

from sandbox.bridge.functions import LocalFunction
from sandbox.bridge.guest import serve
from sandbox.bridge.values import adapter
from workbench import Context, Response, Step, ToolCall, ToolResult

__all__ = ["Context", "serve"]


def _sample(text: str, number: int = 1, names: list[str] | None = None) -> None:
    """The first schema that pydantic builds imports much more of it."""


LocalFunction(_sample)
for _kind in (ToolCall, ToolResult, Step, Response):
    adapter(_kind)
