"""/prototypes and /stop: how a person sees and turns off prototypes, with no tool call in the way."""

from __future__ import annotations

from cordis_tools.prototypes import Prototypes
from workbench import Context

inject = ["commands", "sessions", "prototypes"]


def apply(ctx: Context) -> None:
    service: Prototypes = ctx.service("prototypes")

    @ctx.commands.register
    def prototypes() -> str:
        """List this session's prototypes."""
        own = service.of(ctx.sessions.current()).values()
        return "\n".join(f"{item.title}: {item.state}" for item in own) or "There are no prototypes."

    @ctx.commands.register
    async def stop(name: str) -> str:
        """Stop the prototype with this id or name, or with none given, all of them."""
        session = ctx.sessions.current()
        chosen = [service.find(session, name)] if name else list(service.of(session).values())
        for prototype in chosen:
            await service.stop(prototype)
        return "\n".join(f"{item.title} is stopped." for item in chosen) or "There are no prototypes."
