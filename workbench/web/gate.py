"""What every request passes before any route sees it: Host, Origin, the token and a size limit."""

from __future__ import annotations

import secrets
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 32 << 20
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; "
    "connect-src 'self'; frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        """`hosts` holds the names that the server may be called by, without a port."""
        self._app = app
        self._token = token.encode()
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        app = JSONResponse({"detail": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        # Any port will do, since a tunnel may forward another. A foreign name means DNS rebinding.
        if (host if host.endswith("]") else host.rsplit(":", 1)[0]) not in self._hosts:
            return 403, "This is not a name that the workbench answers to. See `workbench web --help`."
        if not scope["path"].startswith("/api"):
            return None
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Requests from other sites are refused."
        offered = headers.get("authorization", "").removeprefix("Bearer ")
        offered = offered or QueryParams(scope["query_string"]).get("token", "")
        if not secrets.compare_digest(offered.encode(errors="replace"), self._token):
            return (
                401,
                "Send the token from the URL that `workbench web` printed, as `Authorization: Bearer`.",
            )
        if "transfer-encoding" in headers:
            return 411, "Send the body with a Content-Length."
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return 413, f"A request may hold at most {MAX_BODY_BYTES >> 20} MB."
        return None
