"""What installed packages add to the launcher, through entry points.

`workbench.subcommands` names a module with `main(arguments, launch)`, whose docstring is its help.
`workbench.layers` names a function from the launch to layers, which go below the user's patches.
"""

from __future__ import annotations

from importlib.metadata import EntryPoint, entry_points

DISTRIBUTION = "cordis-workbench"


def extensions(kind: str, *, only_own: bool = False) -> dict[str, EntryPoint]:
    return {
        point.name: point
        for point in entry_points(group=f"workbench.{kind}")
        if not only_own or (point.dist and point.dist.name == DISTRIBUTION)
    }
