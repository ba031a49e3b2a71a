"""Run the project's checks, then draft a commit message. It never commits."""

from pathlib import Path

from pydantic import BaseModel

from workbench import Context, ToolError

inject = ["tools", "llm"]
# The checks run through the bash tool, so guards see them. Calling bash takes the first two.
permissions = ["exec", "workspace:write", "llm"]

USUAL_CHECKS = {
    "pyproject.toml": "python -m pytest -q",
    "package.json": "npm test",
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
}
CHANGES = "git log -5 --format=%s 2>/dev/null; git status --short && git diff --cached && git diff"
INSTRUCTIONS = (
    "You are given a repository's recent commit subjects, its status and its diff. Answer with only a "
    "commit message in the same style: a short imperative subject, then a body that says why."
)
PASSED = "[ship-it: passed]"
CHECK_SECONDS = 600
MAX_DIFF = 20_000


class Config(BaseModel):
    checks: list[str] = []
    """Shell commands, run in order. By default, the usual one for the kind of project."""


def apply(ctx: Context, config: Config) -> None:
    async def run(command: str) -> str:
        script = f"(\n{command}\n) && printf '\\n%s' '{PASSED}'"
        output: str = await ctx.tools.call("bash", command=script, timeout=CHECK_SECONDS)
        if PASSED not in output.split("\n"):
            raise ToolError(f"Not ready to ship: `{command}` failed.\n{output[-4000:]}")
        return output.replace(PASSED, "").strip()

    @ctx.tools.register(timeout=3600)
    async def ship_it() -> str:
        """Run the project's checks and, if they pass, draft a commit message. It does not commit."""
        checks = config.checks or [check for file, check in USUAL_CHECKS.items() if Path(file).exists()]
        if not checks:
            raise ToolError("No checks are known for this project. Set `checks` on the row wish-ship-it.")
        if not await run("git status --short"):
            return "There is nothing to commit."
        for check in checks:
            await run(check)
        message = await ctx.llm.complete((await run(CHANGES))[:MAX_DIFF], system=INSTRUCTIONS)
        return f"Passed: {', '.join(checks)}. Nothing is committed. A draft message:\n\n{message.strip()}"
