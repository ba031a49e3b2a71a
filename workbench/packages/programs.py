"""Running pip, git and other helpers for a person. They never prompt, and never outlive the command."""

from __future__ import annotations

import asyncio
import os
import re
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from subprocess import DEVNULL, PIPE

from runtime import CordisError
from workbench.text import clip

MAX_SECONDS = 900
MAX_ERROR_CHARACTERS = 2_000
# pip and build tools print their own stacks. The line after a stack says what went wrong.
_TRACEBACK = re.compile(r"^( *)Traceback \(most recent call last\):\n(?:\1  .*\n)*", re.MULTILINE)


async def run_program(
    command: Sequence[str], folder: Path, environ: Mapping[str, str], failure: str, seconds: int = MAX_SECONDS
) -> bytes:
    """Its standard output. If it fails, the error is `failure` and what the program said."""
    try:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environ, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        raise CordisError(f"{failure}: cannot run {command[0]} ({error.strerror}). Install it.") from None
    try:
        output, errors = await asyncio.wait_for(process.communicate(), seconds)
    except TimeoutError:
        raise CordisError(f"{failure}: it did not finish in {seconds} seconds.") from None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        said = (
            _TRACEBACK.sub("", errors.decode(errors="replace")).strip()
            or f"It ended with status {process.returncode}."
        )
        raise CordisError(f"{failure}:\n{clip(said, MAX_ERROR_CHARACTERS)}")
    return output


async def pip(
    options: Sequence[str], targets: Sequence[str], folder: Path, environ: Mapping[str, str], failure: str
) -> bytes:
    """pip with the user's own settings. `folder` is a scratch one, so that no name can mean a file."""
    if find_spec("pip") is None:
        raise CordisError(f"{failure}: pip is missing. Install it in the environment of {sys.executable}.")
    quiet = ["--quiet", "--no-input", "--disable-pip-version-check"]
    command = [sys.executable, "-P", "-m", "pip", *options, *quiet, "--", *targets]
    return await run_program(command, folder, environ, failure)
