"""The sidebar: this workspace's sessions, and what can be done to a stored one."""

from __future__ import annotations

from pathlib import Path

from workbench import Context
from workbench.web.service import View
from workbench.web.sessions.routes import session_routes

inject = ["web", "launch"]


def apply(ctx: Context) -> None:
    ctx.web.routes(session_routes(ctx))
    ctx.web.view(View(name="sessions", slot="sidebar", order=5), Path(__file__).with_name("static"))
