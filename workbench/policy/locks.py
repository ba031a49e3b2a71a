"""Whether the user has locked a plugin's row, which also forbids changing its settings for one session."""

from __future__ import annotations

from workbench import Context
from workbench.origin import origin_of


def locked_at(ctx: Context) -> str | None:
    """The place of the row, or of the group around it, that holds the lock."""
    stack = ctx.get("stack")
    rows = stack.loader.tree.rows if stack else {}
    row = rows.get(origin_of(ctx).name)
    while row and not row.locked:
        row = rows.get(row.parent)
    return row.where if row else None
