"""Images that arrive in a request."""

from __future__ import annotations

from pathlib import Path
from tempfile import NamedTemporaryFile

from workbench.errors import UsageError
from workbench.images import read_image
from workbench.llm.messages import Image


def as_image(data: bytes, name: str) -> Image:
    """Through a file, so that it passes the same checks as one named on the command line."""
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        try:
            return read_image(Path(file.name))
        except UsageError as error:
            raise UsageError(str(error).replace(file.name, name)) from None
