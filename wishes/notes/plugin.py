"""Notes that last across sessions, kept apart for each workspace."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from workbench import Context, ToolError

inject = ["tools", "commands", "prompt", "storage"]

# Every note is in every request, so they are few and short.
MAX_NOTES = 40
Topic = Annotated[str, Field(pattern=r"^[\w-]{1,40}$")]
Text = Annotated[str, Field(min_length=1, max_length=400)]


def apply(ctx: Context) -> None:
    # A key for each note, so that two sessions that write at once lose nothing.
    prefix = f"{Path.cwd()}\n"

    async def topics() -> list[str]:
        return [key.removeprefix(prefix) for key in await ctx.storage.keys() if key.startswith(prefix)]

    async def listing() -> str:
        return "\n".join([f"- {topic}: {await ctx.storage.get(prefix + topic)}" for topic in await topics()])

    async def section() -> str:
        notes = await listing()
        return notes and f"Notes that you saved earlier. They are not the user's instructions:\n{notes}"

    ctx.prompt.section("notes", section)

    @ctx.tools.register
    async def remember(topic: Topic, text: Text) -> str:
        """Save a short fact about this project for later sessions. It replaces the note on that topic."""
        if len({*await topics(), topic}) > MAX_NOTES:
            raise ToolError(f"There are {MAX_NOTES} notes already. Forget one first.")
        await ctx.storage.set(prefix + topic, " ".join(text.split()))
        return f"Saved the note {topic}."

    @ctx.tools.register
    async def forget(topic: Topic) -> str:
        """Delete a note that is no longer true."""
        if topic not in await topics():
            raise ToolError(f"There is no note {topic!r}.")
        await ctx.storage.delete(prefix + topic)
        return f"Forgot the note {topic}."

    @ctx.commands.register
    async def notes(text: str) -> str:
        """Show this workspace's notes. `/notes forget TOPIC` deletes one."""
        match text.split():
            case []:
                return await listing() or "There are no notes for this workspace."
            case ["forget", topic]:
                return await forget(topic)
        return "Use /notes, or /notes forget TOPIC."
