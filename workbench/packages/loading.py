"""From a row of a package's bundle to its plugin."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path

from runtime.layers import Layer, Row
from runtime.snapshot import Snapshot
from runtime.sources import load_plugin, local_source


@dataclass(frozen=True, slots=True)
class Site:
    """Makes a package's folder importable, after the workbench's own libraries.

    Not through sys.path, which workers inherit and the launcher searches for its extensions.
    """

    folder: str

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folder]) if path is None else None

    def find_distributions(self, context: DistributionFinder.Context) -> Iterable[Distribution]:
        """Libraries often look up their own version."""
        wanted = DistributionFinder.Context(name=context.name, path=[self.folder])
        return PathFinder.find_distributions(wanted) if context.name else ()


def load_from_site(site: Path, patch: Path, name: str) -> object:
    """What `name` means in that patch, as in any other, once the package's folder can be imported from."""
    if (finder := Site(str(site))) not in sys.meta_path:
        sys.meta_path.append(finder)
    layer = Layer(str(patch), (), patch)
    return load_plugin(Row(name, name, layer, (), name=name), local_source(name, layer, Snapshot()))
