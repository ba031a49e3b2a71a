"""The page /trajectory/ID: what each step of a session sent, took and cost."""

from __future__ import annotations

from pathlib import Path

from workbench import Context
from workbench.web.service import View
from workbench.web.trajectory.routes import trajectory_routes

inject = ["web", "sessions", "llm", "launch"]


def apply(ctx: Context) -> None:
    ctx.web.routes(trajectory_routes(ctx))
    view = View(name="trajectory", title="Trajectory", paths=["trajectory"], order=70)
    ctx.web.view(view, Path(__file__).with_name("static"))
