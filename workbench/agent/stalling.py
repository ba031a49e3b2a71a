"""Placeholder."""

from workbench import Context


def apply(ctx: Context, config: object) -> None:
    pass
