"""The `prompt` service: named sections that make up the system prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from runtime import PluginError
from runtime.callables import accepts, call
from workbench import Context, Effect, exposed, with_caller
from workbench.origin import Named
from workbench.sessions.log import Session
from workbench.text import clip

MAX_SECTION_CHARACTERS = 32_000
MAX_PLUGIN_CHARACTERS = 64_000

Text = str | Callable[[], object]


class Prompt:
    def __init__(self) -> None:
        self.sections: Named[tuple[Text, Context]] = Named("prompt section")

    @exposed()
    @with_caller
    def section(self, caller: Context, name: str, text: Text) -> Effect:
        """Add to the system prompt. `text` may be a function, called again at each user message."""
        if len(name) > 100:
            raise PluginError("A prompt section's name may have at most 100 characters.")
        if callable(text) and not accepts(text, 0):
            raise PluginError(f"The function for the prompt section {name!r} must take no arguments.")
        if isinstance(text, str) and len(text) > MAX_SECTION_CHARACTERS:
            raise PluginError(f"A prompt section may hold at most {MAX_SECTION_CHARACTERS:,} characters.")
        return self.sections.add(caller, name, (text, caller))

    async def render(self, session: Session) -> dict[str, str]:
        """The sections that have text now. One whose function fails is reported and left out."""
        left_out: dict[str, Context] = {}
        rendered, spent = {}, Counter[str]()
        for name, entry in self.sections.visible(session).items():
            text, owner = entry.value
            try:
                text = text if isinstance(text, str) else str(await call(text) or "")
            except Exception as error:
                owner.fiber.report(error)
                continue
            # What is sent stays in the history, so one plugin must not be able to fill it.
            if text and spent[entry.origin.name] < MAX_PLUGIN_CHARACTERS:
                rendered[name] = clip(text, MAX_SECTION_CHARACTERS)
                spent[entry.origin.name] += len(name) + len(rendered[name])
            elif text:
                left_out[entry.origin.name] = owner
        for owner in left_out.values():
            owner.fiber.report(
                PluginError(
                    f"its prompt sections pass {MAX_PLUGIN_CHARACTERS:,} characters, so some are left out."
                )
            )
        return rendered


def apply(ctx: Context) -> None:
    ctx.provide("prompt", Prompt())
