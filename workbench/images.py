"""Checking an image, to send to a model."""

from __future__ import annotations

import base64
import re
from pathlib import Path

from workbench.errors import UsageError
from workbench.llm.messages import Image

# In base64 that is 5 MB, the lowest of the providers' limits.
MAX_IMAGE_BYTES = 3_750_000
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}


def read_image(path: Path) -> Image:
    try:
        with path.open("rb") as file:
            return as_image(file.read(MAX_IMAGE_BYTES + 1), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read the image {path}: {error.strerror}.") from None


def as_image(data: bytes, name: str) -> Image:
    """Its type comes from its bytes: providers refuse a JPEG that is called a PNG."""
    if len(data) > MAX_IMAGE_BYTES:
        raise UsageError(f"The image {name} is over {MAX_IMAGE_BYTES / 1e6:g} MB. Scale it down.")
    for media_type, signature in SIGNATURES.items():
        if re.match(signature, data):
            return Image(media_type, base64.b64encode(data).decode())
    raise UsageError(f"{name} is not a PNG, JPEG, GIF or WebP image. Convert it to one.")
