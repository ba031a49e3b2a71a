"""Inside a worker: running a plugin's source, which exists only in memory, and reporting its errors."""

from __future__ import annotations

import importlib
import sys
import threading
import traceback
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from types import FrameType, ModuleType
from typing import Any

from runtime import CordisError
from runtime.modules import run_module

ENTRY_FILE = "plugin.py"
MAX_FRAMES = 8


class Source:
    """Makes `plugin.py` and its helper modules importable under their own names."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = {name: text for name, text in files.items() if name.endswith(".py")}
        self.reached: set[tuple[str, int]] = set()

    def load(self) -> ModuleType:
        sys.meta_path.insert(0, self)
        return importlib.import_module(ENTRY_FILE.removesuffix(".py"))

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if f"{name}.py" in self.files else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = f"{module.__name__}.py"
        run_module(module, self.files[name], name)

    def trace(self) -> None:
        """From now on, note each of the plugin's lines that runs, in any thread."""

        def note(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_code.co_filename not in self.files:
                return None
            self.reached.add((frame.f_code.co_filename, frame.f_lineno or 0))
            return note

        threading.settrace(note)
        sys.settrace(note)

    def place(self) -> str:
        """The line of the plugin that is running now."""
        for frame, line in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename in self.files:
                return f"{frame.f_code.co_filename}, line {line}"
        return ""

    def describe(self, error: BaseException) -> str:
        """A traceback with the plugin's own lines, and none of ours."""
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in self.files
        ]
        if isinstance(error, CordisError):
            summary = str(error)
        else:
            summary = "".join(traceback.format_exception_only(error)).strip()
        lines = [
            f'  File "{f.filename}", line {f.lineno}, in {f.name}\n    {f.line}' for f in frames[-MAX_FRAMES:]
        ]
        return "\n".join([summary, *lines])
