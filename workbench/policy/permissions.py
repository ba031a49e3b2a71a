"""The `permissions` service: the session's mode, and what a prototype may have without asking."""

from __future__ import annotations

from collections.abc import Collection

from pydantic import BaseModel, field_validator

from workbench import Context
from workbench.errors import Refused
from workbench.policy.approval import Answer, Question, ask, somebody_present
from workbench.policy.vocabulary import WITHOUT_ASKING, Mode, in_plain_words, permission_problem
from workbench.sessions.log import Session

inject = ["prompt", "launch"]

BRIEFINGS = {
    "read-only": "Permission mode: read-only. Nothing can be written but $TMPDIR, and there is no network.",
    "workspace-write": "Permission mode: workspace-write. Only the workspace and $TMPDIR can be written, "
    "and there is no network.",
    "danger-full-access": "Permission mode: danger-full-access. Commands and file tools are not confined.",
}
DANGER = (
    "danger-full-access: the model's commands and file tools run unconfined. They can read your keys, "
    "use the network, change any file of yours, and approve wishes."
)


class Config(BaseModel):
    mode: Mode = "workspace-write"
    allow: list[str] = []
    """Permissions that prototypes get without asking, beyond the usual ones."""

    @field_validator("allow")
    @classmethod
    def known(cls, allow: list[str]) -> list[str]:
        for permission in allow:
            if problem := permission_problem(permission):
                raise ValueError(problem.rstrip("."))
        return allow


class Permissions:
    def __init__(self, ctx: Context, config: Config) -> None:
        self.mode = config.mode
        self._ctx = ctx
        self._free = WITHOUT_ASKING | set(config.allow)

    @property
    def may_write(self) -> bool:
        return self.mode != "read-only"

    async def grant(self, session: Session, name: str, permissions: Collection[str], source: str) -> None:
        """Return if the prototype may run with these permissions, asking a person where that is needed."""
        wanted = sorted(set(permissions) - self._free)
        if not wanted:
            return
        listing = "\n".join(f"  {item}: {in_plain_words(item)}" for item in sorted(permissions))
        # A yes to unconfined code covers only the source that was shown.
        rule = (
            None if "host" in wanted else f"any version of the prototype {name} may have {', '.join(wanted)}"
        )
        question = Question(
            f"Run the prototype {name} with {', '.join(wanted)}?", f"{source}\nIt could:\n{listing}", rule
        )
        if await ask(self._ctx, session, question) is not Answer.NO:
            return
        if somebody_present(self._ctx):
            raise Refused(f"The user did not allow {', '.join(wanted)} for {name}.")
        raise Refused(
            f"{name} needs a person's yes for {', '.join(wanted)}, and nobody is here to ask. "
            f"The user can start the workbench with {' '.join(f'--allow {item}' for item in wanted)}. "
            "Testing and keeping it need no such yes."
        )


def apply(ctx: Context, config: Config) -> None:
    if config.mode == "danger-full-access":
        ctx.launch.warn(DANGER)
    ctx.prompt.section("permissions", BRIEFINGS[config.mode])
    ctx.provide("permissions", Permissions(ctx, config))
