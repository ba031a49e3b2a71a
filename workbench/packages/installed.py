"""The bundles that installed packages declare."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from runtime.layers import Layer
from runtime.profiles import PATCH_FILE, Profile
from workbench.launcher.extensions import extensions
from workbench.launcher.launch import Launch


def installed_layers(launch: Launch, profile: Profile) -> list[Layer]:
    """A `workbench.bundles` entry point names the package that holds a cordis.patch.yml. None is imported."""
    layers = []
    for name, point in sorted(extensions("bundles").items()):
        spec = find_spec(point.module.partition(".")[0])
        for folder in (spec and spec.submodule_search_locations) or ():
            layers.append(Layer.from_file(f"bundle {name}", Path(folder) / PATCH_FILE))
    return layers
