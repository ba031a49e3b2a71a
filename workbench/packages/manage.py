"""Adding, removing and listing packages. Each change is all or nothing."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from packaging.utils import canonicalize_name

from runtime import CordisError
from runtime.errors import did_you_mean
from workbench.launcher.extensions import extensions
from workbench.launcher.launch import Launch
from workbench.launcher.layers import Layers
from workbench.packages.catalogue import Catalogue, Package
from workbench.packages.staging import Source, Staging
from workbench.packages.trial import try_out


async def add(launch: Launch, source: Source, profile: str | None) -> str:
    catalogue = Catalogue(launch.home)
    before = catalogue.read()
    neighbours = {name: catalogue.folder / package.folder for name, package in before.items()}
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            staged = await Staging(Path(scratch), launch.environ).stage(source, neighbours)
            notes = await try_out(launch, before.values(), staged, Path(scratch))
        except CordisError as error:
            # The scratch folder will be gone, so files are named as they are in the package.
            raise CordisError(f"{str(error).replace(f'{scratch}/site/', '')}\nNothing was changed.") from None
        with catalogue.changing() as packages:
            folder, earlier = f"{staged.name}-{os.urandom(4).hex()}", packages.get(staged.name)
            shutil.move(staged.folder, catalogue.folder / folder)
            added = packages[staged.name] = replace(
                staged, folder=folder, profiles=_widened(earlier, profile)
            )
    verb = "Updated" if earlier else "Added"
    rows = f" Its rows: {', '.join(added.rows)}." if added.rows else ""
    done = f"{verb} {added.name} {added.version}, for {added.reach}.{rows} It loads at the next start."
    return "\n".join([done, *notes])


def _widened(earlier: Package | None, profile: str | None) -> list[str] | None:
    """Adding a package to one profile never takes it from another."""
    if profile is None or (earlier and earlier.profiles is None):
        return None
    return sorted({profile, *((earlier and earlier.profiles) or ())})


def remove(launch: Launch, name: str, profile: str | None) -> str:
    catalogue = Catalogue(launch.home)
    _find(catalogue.read(), name)
    with catalogue.changing() as packages:
        package = _find(packages, name)
        if profile and profile not in (package.profiles or ()):
            raise CordisError(
                f"{package.name} was added for {package.reach}, not for {profile} by name. "
                "Leave out --profile, or disable its rows in that profile's patch."
            )
        if left := [other for other in package.profiles or () if profile and other != profile]:
            packages[package.name] = replace(package, profiles=left)
        else:
            del packages[package.name]
    done = f"Removed {package.name}{f' from {profile}' if left else ''}."
    try:
        Layers(replace(launch, layer_sources=False)).compose()
    except CordisError as error:
        return f"{done} Mend this before the next start: {error}"
    return done


def _find(packages: dict[str, Package], name: str) -> Package:
    if package := packages.get(canonicalize_name(name)):
        return package
    if any(item["name"] == canonicalize_name(name) for item in _in_environment()):
        raise CordisError(f"{name} is installed in the workbench's own environment. Uninstall it with pip.")
    hint = did_you_mean(name, packages) or " See `workbench plugin list`."
    raise CordisError(f"No package {name!r} was added.{hint}")


def listing(launch: Launch, profile: str | None) -> list[dict[str, Any]]:
    catalogue = Catalogue(launch.home)
    added = [
        _summary(item.name, item.version, item.profiles, item.source, catalogue.folder / item.folder)
        for item in catalogue.read().values()
        if profile is None or item.is_for(profile)
    ]
    return [*_in_environment(), *added]


def _in_environment() -> list[dict[str, Any]]:
    owners = {point.dist.name: point.dist for point in extensions("bundles").values() if point.dist}
    return [
        _summary(canonicalize_name(name), item.version, None, "the environment", item.locate_file(""))
        for name, item in owners.items()
    ]


def _summary(
    name: str, version: str, profiles: list[str] | None, source: str, path: object
) -> dict[str, Any]:
    return {"name": name, "version": version, "profiles": profiles, "source": source, "path": str(path)}
