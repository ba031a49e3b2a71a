"""The page /graph: the live plugins and the services between them."""

from __future__ import annotations

from pathlib import Path

from fastapi import APIRouter, Response

from workbench import Context
from workbench.web.answers import answer
from workbench.web.graph.nodes import Graph, describe_graph
from workbench.web.service import View

inject = ["web", "stack"]


def apply(ctx: Context) -> None:
    router = APIRouter(tags=["graph"])

    @router.get("/graph", response_model=Graph)
    async def graph() -> Response:
        """Every mounted plugin and every row that is turned off. The topic `graph` says when it changes."""
        return answer(describe_graph(ctx.kernel, ctx.stack.loader))

    ctx.web.routes(router)
    view = View(name="graph", title="Graph", paths=["graph"], order=60)
    ctx.web.view(view, Path(__file__).with_name("static"))
    ctx.on("fiber/state", lambda fiber: ctx.web.changed("graph"))
