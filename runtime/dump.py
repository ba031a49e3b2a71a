"""A tree of rows as YAML, with the layer that set each row and without secrets."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import Any

import yaml

from runtime.layers import Row, Tree
from runtime.patches import Env

HIDDEN = "<hidden>"
SECRET_KEY = re.compile(
    r"key$|keys$|token$|secret|passw|passphrase|credential|auth(?!or$|ors$)|cookie|^headers$|^env$|^dsn$",
    re.I,
)
# Passwords and query strings in URLs, bearer tokens, and the usual shapes of API keys.
SECRET_TEXT = re.compile(
    r"(?<=://)[^/\s]+(?=@)|(?<=[?&])[^\s&=]+=[^\s&]+|(?<=Bearer )\S+|\b(?:sk|gh[pousr]|xox[a-z])[-_][\w-]{8,}"
)


def dump_tree(tree: Tree, *, escaped: bool = False) -> str:
    """`escaped` keeps the rows to ASCII, for a stream that is not UTF-8."""
    header = ["# Layers, from the bottom up:", *(f"#   {layer.name!r}"[:300] for layer in tree.layers)]
    rows = yaml.safe_dump(describe_rows(tree), sort_keys=False, allow_unicode=not escaped, width=120)
    return "\n".join([*header, rows])


def describe_rows(tree: Tree, parent: str | None = None) -> list[dict[str, Any]]:
    return [_describe(tree, row) for row in tree.rows.values() if row.parent == parent]


def _describe(tree: Tree, row: Row) -> dict[str, Any]:
    fields = {
        "id": row.id,
        "name": row.name,
        "layer": row.set_by[0],
        "changed_by": list(row.set_by[1:]),
        "disabled": row.disabled,
        "locked": row.locked,
        "isolate": list(row.isolate),
        "config": redact(row.config),
        "group": describe_rows(tree, row.id) if row.is_group else None,
    }
    return {key: value for key, value in fields.items() if value}


def redact(value: Any, secret: bool = False) -> Any:
    """Plain data that is safe to show. Variables appear by name, as text, so any YAML parser reads them."""
    if isinstance(value, Env):
        return f"!env {value.name}"
    if isinstance(value, dict):
        return {key: redact(item, secret or bool(SECRET_KEY.search(str(key)))) for key, item in value.items()}
    if isinstance(value, list | tuple):
        # In a list of arguments, the item after `--token` is the token.
        return [
            redact(item, secret or _is_secret_option(before)) for before, item in pairwise([None, *value])
        ]
    if secret and value is not None and not isinstance(value, bool):
        return HIDDEN
    if not isinstance(value, str):
        return value
    option, equals, _ = value.partition("=")
    return f"{option}={HIDDEN}" if equals and _is_secret_option(option) else SECRET_TEXT.sub(HIDDEN, value)


def _is_secret_option(item: object) -> bool:
    return isinstance(item, str) and bool(re.fullmatch(r"--[\w-]+", item) and SECRET_KEY.search(item))
