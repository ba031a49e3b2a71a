"""Deny git commands that destroy work: force pushes, hard resets, cleans and the like.

It is for slips. It cannot see into scripts, aliases or variables.
"""

from pydantic import BaseModel
from shell_commands import commands

from workbench import Context, ToolCall

inject = ["tools"]
permissions = ["observe"]

# Git's own options that take the next word as their value.
WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"}


class Config(BaseModel):
    allow: list[str] = []
    """Subcommands to leave alone, such as "clean"."""


def harm(subcommand: str, words: list[str]) -> str | None:
    options = words[: words.index("--")] if "--" in words else words
    letters = {letter for word in options if word[:1] == "-" and word[:2] != "--" for letter in word[1:]}
    names = {word[2:].partition("=")[0] for word in options if word.startswith("--")}

    def has(short: str, *long: str) -> bool:
        """Git takes `-fd` for `-f -d`, and `--har` for `--hard`."""
        return bool(letters & set(short)) or any(full.startswith(name) for full in long for name in names)

    match [subcommand, *words]:
        case ["push", *_] if not has("n", "dry-run") and (
            has("fd", "force-with-lease", "delete", "mirror", "prune")
            or any(word.startswith(("+", ":")) for word in words)
        ):
            return "overwrites or deletes history on the remote"
        case ["reset", *_] if has("", "hard"):
            return "discards uncommitted changes"
        case ["checkout", *_] if has("f", "force") or "." in words or "--" in words[:-1]:
            return "discards uncommitted changes"
        case ["switch", *_] if has("f", "force", "discard-changes"):
            return "discards uncommitted changes"
        case ["restore", *_] if has("W", "worktree") or not has("S", "staged"):
            return "discards uncommitted changes"
        case ["clean", *_] if not has("n", "dry-run"):
            return "deletes untracked files"
        case ["branch", *_] if has("D") or (has("d", "delete") and has("f", "force")):
            return "deletes a branch that may not be merged"
        case ["stash", "drop" | "clear", *_] | ["reflog", "expire" | "delete", *_] | ["filter-branch", *_]:
            return "destroys saved work or history"
    return None


def apply(ctx: Context, config: Config) -> None:
    @ctx.tools.guard(tools=["bash"])
    def no_destructive_git(call: ToolCall) -> str | None:
        for program, *words in commands(call.arguments["command"]):
            while words and words[0].startswith("-"):
                words = words[2:] if words[0] in WITH_VALUE else words[1:]
            if program != "git" or not words or words[0] in config.allow:
                continue
            if reason := harm(words[0], words[1:]):
                return f"`git {' '.join(words)}` {reason}. If it is needed, ask the user to run it."
        return None
