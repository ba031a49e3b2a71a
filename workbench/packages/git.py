"""Git URLs as a source of wishes and packages."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from runtime.dump import redact
from workbench.errors import UsageError
from workbench.packages.programs import run_program

PROTOCOLS = ("https", "http", "ssh", "git", "file")
_URL = re.compile(rf"(?:{'|'.join(PROTOCOLS)})://(?!-)[^\0\n]+|\w[\w.-]*@\w[\w.-]*:(?!-)[\w./~-]+")
_GITHUB = re.compile(r"github:(\w[\w-]*/[\w.-]+?)(?:\.git)?")
_REF = re.compile(r"\w[\w./+-]*")
# A caller inside a git hook has these set, and they would point git at its repository.
_LOCAL_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


@dataclass(frozen=True, slots=True)
class Remote:
    url: str
    ref: str | None = None
    """A branch or a tag."""

    def __str__(self) -> str:
        """Without any password or token."""
        return f"{redact(self.url)}{f'#{self.ref}' if self.ref else ''}"


def parse_remote(source: str) -> Remote | None:
    """None if `source` is not meant as a URL. Nothing that this accepts can pass for an option."""
    if not re.match(r"[\w+]+://|\w+::|github:|[\w.-]+@[\w.-]+:(?!//)", source):
        return None
    url, _, ref = source.removeprefix("git+").partition("#")
    if short := _GITHUB.fullmatch(url):
        url = f"https://github.com/{short[1]}.git"
    if not _URL.fullmatch(url) or (ref and not _REF.fullmatch(ref)):
        raise UsageError(
            f"{redact(source)!r} is not a git URL. Use github:OWNER/REPO, USER@HOST:PATH, or a URL with "
            f"{', '.join(PROTOCOLS)}. Add #NAME for a branch or a tag."
        )
    return Remote(url, ref or None)


@dataclass(frozen=True, slots=True)
class Clone:
    remote: Remote
    folder: Path
    """An empty scratch folder."""
    environ: Mapping[str, str]

    async def fetch(self, *, check_out: bool) -> None:
        """The last commit, without submodules. Without a checkout, no filter runs and no link is made."""
        options = ["--quiet", "--depth=1", "--template=", "--no-recurse-submodules"]
        options += [] if check_out else ["--no-checkout"]
        options += [f"--branch={self.remote.ref}"] if self.remote.ref else []
        await self.git("clone", *options, "--", self.remote.url, ".")

    async def git(self, *arguments: str) -> bytes:
        environ = {name: value for name, value in self.environ.items() if name not in _LOCAL_VARIABLES}
        environ |= {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS), "GIT_TERMINAL_PROMPT": "0"}
        command = ["git", "-c", "core.hooksPath=/dev/null", *arguments]
        return await run_program(command, self.folder, environ, f"Cannot get {self.remote}")
