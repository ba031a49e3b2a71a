"""The rule for naming a prototype or a wish. A name becomes a folder, so it is one plain path segment."""

from __future__ import annotations

import re

from runtime import CordisError

NAME = re.compile(r"(?!dyn-\d+$)[A-Za-z0-9][A-Za-z0-9_-]{0,47}")


def check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise CordisError(
            f"{name[:60]!r} cannot be a name. Use up to 48 letters, digits, - or _, "
            "starting with a letter or digit, as in word-count."
        )
    return name


def wish_row(name: str) -> str:
    return f"wish-{name}"
