"""The ASGI application, made from whatever the `web` service holds just now."""

from __future__ import annotations

import secrets
from pathlib import Path

from fastapi import APIRouter, FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse, Response, StreamingResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from runtime import CordisError
from runtime.errors import explain
from workbench import Context
from workbench.web.service import View
from workbench.web.streams import event_stream

STATIC = Path(__file__).with_name("static")


class Site:
    def __init__(self, ctx: Context, token: str) -> None:
        self._ctx = ctx
        self._token = token
        self._codes: set[str] = set()
        self._built: tuple[int, FastAPI] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        version = self._ctx.web.version
        if self._built is None or self._built[0] != version:
            self._built = version, self._build()
        await self._built[1](scope, receive, send)

    def entry_path(self) -> str:
        """A way in that works once. A browser's command line is public, so the token cannot go there."""
        self._codes.add(code := secrets.token_urlsafe(24))
        return f"/enter/{code}"

    def _build(self) -> FastAPI:
        web = self._ctx.web
        app = FastAPI(
            title="Cordis Workbench", openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
        )
        app.add_exception_handler(CordisError, self._refused)
        app.add_exception_handler(Exception, self._failed)
        for router in [self._own_routes(), *web.routers.values()]:
            app.include_router(router, prefix="/api")
        for name, folder in [
            ("shell", STATIC / "shell"),
            *((view.name, path) for view, path in web.views.values()),
        ]:
            app.mount(f"/static/{name}", StaticFiles(directory=folder))
        app.add_api_route("/enter/{code}", self._enter, include_in_schema=False)
        app.add_api_route("/{path:path}", self._page, include_in_schema=False)
        return app

    def _own_routes(self) -> APIRouter:
        router, web = APIRouter(tags=["page"]), self._ctx.web

        @router.get("/views")
        async def views() -> list[View]:
            """The parts of the page."""
            return sorted((view for view, _ in web.views.values()), key=lambda view: view.order)

        @router.get("/changes")
        async def changes() -> StreamingResponse:
            """A stream of lists of topics, such as `wishes`, that are worth fetching again."""
            return event_stream(web.changes())

        return router

    async def _enter(self, code: str) -> Response:
        unused = code in self._codes
        self._codes.discard(code)
        return RedirectResponse(f"/?token={self._token}" if unused else "/")

    async def _page(self, path: str) -> Response:
        if path.split("/")[0] in ("api", "static"):
            raise HTTPException(404, "There is no such route. /api/openapi.json lists them.")
        return FileResponse(STATIC / "shell" / "index.html")

    async def _refused(self, request: Request, error: Exception) -> Response:
        return JSONResponse({"detail": explain(error)}, 400)

    async def _failed(self, request: Request, error: Exception) -> Response:
        self._ctx.fiber.report(error)
        return JSONResponse({"detail": explain(error)}, 500)
