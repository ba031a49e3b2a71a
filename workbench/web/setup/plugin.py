"""First run: the page /setup, and the routes that list, test and set the model."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel

from workbench import Context
from workbench.web.service import View
from workbench.web.setup.choice import Choice, keep, problem_with
from workbench.web.setup.models import ModelList, list_models

inject = ["web", "llm", "launch"]


class Tested(BaseModel):
    problem: str | None
    """Null if the model answered."""


class DiscreetRoute(APIRoute):
    """The usual complaint about a request quotes its body, and with it the key."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[object, object, Response]]:
        handle = super().get_route_handler()

        async def discreetly(request: Request) -> Response:
            try:
                return await handle(request)
            except RequestValidationError as error:
                problems = (f"{_field(item['loc'])}: {item['msg']}." for item in error.errors())
                raise HTTPException(422, " ".join(problems)) from None

        return discreetly


def _field(place: tuple[object, ...]) -> object:
    return place[-1] if place[-1] in Choice.model_fields else "body"


def apply(ctx: Context) -> None:
    router = APIRouter(tags=["models"], route_class=DiscreetRoute)

    @router.get("/models")
    async def models() -> ModelList:
        """The current model, the others that are usable, and every provider. No server is asked."""
        return list_models(ctx.llm)

    @router.post("/models/test")
    async def test(choice: Choice) -> Tested:
        """Send one short request with this choice. Nothing is stored."""
        return Tested(problem=await problem_with(ctx.llm, choice))

    @router.put("/models/current")
    async def choose(choice: Choice) -> ModelList:
        """Make it the model of new sessions, now and at later starts. The key is stored as `login` does."""
        keep(ctx.llm, choice)
        return list_models(ctx.llm)

    ctx.web.routes(router)
    view = View(name="setup", title="Model", paths=["setup"], order=90)
    ctx.web.view(view, Path(__file__).with_name("static"))
