"""Open the workbench in a browser."""

from __future__ import annotations

from dataclasses import replace

from workbench.launcher.arguments import Parser
from workbench.launcher.boot import run_app
from workbench.launcher.launch import Launch
from workbench.launcher.signals import run_until_stopped


def main(arguments: list[str], launch: Launch) -> int:
    parser = Parser("workbench web", "Serve the web app, and print its one URL, which carries the token.")
    add = parser.add_argument
    add("--port", type=int, help="3080 by default; 0 takes any free one")
    add("--no-open", dest="open", action="store_false", default=None, help="do not open a browser")
    add("--host", metavar="ADDRESS", help="listen here, not on 127.0.0.1; there is no encryption")
    add("--name", dest="names", metavar="NAME", action="append", help="also answer to this host name")
    options = {key: value for key, value in vars(parser.parse_args(arguments)).items() if value is not None}
    return run_until_stopped(run_app(replace(launch, app_options=options)))
