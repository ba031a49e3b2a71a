"""Start a server under one of the back ends."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sandbox.confinement import bubblewrap, seatbelt
from sandbox.confinement.policy import SandboxError
from sandbox.confinement.server import Server
from sandbox.confinement.site import Site
from sandbox.confinement.startup import CLOSED
from sandbox.confinement.view import View
from sandbox.confinement.wire import Header

Preference = Literal["auto", "bubblewrap", "landlock", "seatbelt"]

USE_WSL = "Windows has no sandbox that the workbench can use. Run it in WSL 2."
_SERVER_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Walls:
    """What bubblewrap or Seatbelt puts around a server. Landlock is applied by the server itself."""

    view: View
    folder: str
    """The working directory, which must exist even where it cannot be read."""
    network: bool = False
    private: Mapping[str, str] = field(default_factory=dict)
    """Paths inside at which bubblewrap puts a writable folder of the host's, outermost first."""


@dataclass(frozen=True)
class Backend:
    name: Literal["bubblewrap", "landlock", "seatbelt", "none"]
    program: str = ""

    async def launch(self, site: Site, module: str, walls: Walls, settings: Header) -> Server:
        if sys.platform == "win32":
            raise SandboxError(USE_WSL)
        while True:
            wrapper = self._wrapper(walls)
            try:
                return await _start(site, wrapper, module, settings)
            except SandboxError:
                if site.closed or wrapper == self._wrapper(walls):
                    raise
                # Something to be mounted over, such as a socket, went away meanwhile.

    def _wrapper(self, walls: Walls) -> list[str]:
        if self.name == "bubblewrap":
            return bubblewrap.command(self.program, walls.view, walls.network, walls.private, walls.folder)
        return seatbelt.command(walls.view, walls.network) if self.name == "seatbelt" else []


UNCONFINED = Backend("none")


def candidates(site: Site, preference: Preference) -> list[Backend]:
    """The back ends to try, best first."""
    if preference == "seatbelt" or (preference == "auto" and sys.platform == "darwin"):
        return [Backend("seatbelt")]
    program = bubblewrap.find(site.environ.get("PATH", os.defpath), os.path.realpath(site.policy.workspace))
    found = [Backend("bubblewrap", program)] if program and preference != "landlock" else []
    return found if preference == "bubblewrap" else [*found, Backend("landlock")]


def server_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Nothing secret: what runs inside can read the environment that its ancestors were started with."""
    # Each malloc arena reserves 64 MB of a worker's address space.
    return {name: environ[name] for name in _SERVER_VARIABLES if name in environ} | {"MALLOC_ARENA_MAX": "2"}


async def _start(site: Site, wrapper: list[str], module: str, settings: Header) -> Server:
    if site.closed:
        raise SandboxError(CLOSED)
    server = Server(wrapper, module, server_environment(site.environ))
    site.servers = {server, *(other for other in site.servers if not other.ended)}
    await server.set_up(settings)
    return server
