"""How much work each row does, and the scratch files that it works on."""

import os
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Sizes:
    reads: int = 100
    commands: int = 40
    long_session: int = 2_000
    window: int = 20
    """How many steps stand for "step 20" and for "step 2,000"."""
    deltas: int = 50_000
    definitions: int = 10
    keeps: int = 3
    wishes: int = 200
    logged_events: int = 100_000
    sessions: int = 5_000
    kernel_divisor: int = 1


@dataclass
class Scene:
    folder: Path
    sizes: Sizes

    @cached_property
    def workspace(self):
        """A git repository, since the sandbox has more to guard in one."""
        workspace = self._notes("workspace", self.sizes.reads)
        environ = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "GIT_CONFIG_NOSYSTEM": "1"}
        git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Add notes"]):
            subprocess.run([*git, *arguments], cwd=workspace, env=environ, check=True, capture_output=True)
        return workspace

    @cached_property
    def large_workspace(self):
        return self._notes("large-workspace", self.sizes.long_session)

    def _notes(self, name, count):
        folder = self.folder / name
        folder.mkdir()
        for number in range(count):
            (folder / note(number)).write_text(f"{mark(number)}\n")
        return folder


def note(number):
    return f"note-{number}.txt"


def mark(number):
    """Each step has its own, so that no earlier result can stand in for it."""
    return f"mark-{number}-end"
