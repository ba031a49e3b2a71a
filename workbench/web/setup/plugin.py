"""First run: the page /setup, and the routes that list, test and set the model."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter

from workbench import Context
from workbench.web.service import View
from workbench.web.setup.models import ModelList, list_models

inject = ["web", "llm", "launch"]


def apply(ctx: Context) -> None:
    router = APIRouter(tags=["models"])

    @router.get("/models")
    async def models() -> ModelList:
        """The current model, the others that are usable, and every provider. No server is asked."""
        return list_models(ctx.llm)

    ctx.web.routes(router)
    ctx.web.view(
        View(name="setup", title="Model", paths=["setup"], order=90), Path(__file__).with_name("static")
    )
