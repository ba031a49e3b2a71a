"""Building a package and installing it, with its libraries, in a scratch folder."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from runtime import CordisError
from runtime.dump import redact
from runtime.patches import read_patch
from workbench.errors import UsageError
from workbench.packages.catalogue import Package
from workbench.packages.git import Clone, Remote, parse_remote
from workbench.packages.installed import BUNDLE_GROUP, inserted, patch_of
from workbench.packages.programs import pip

Source = Path | Remote | Requirement


def parse_source(text: str, workspace: Path) -> Source:
    if remote := parse_remote(text):
        return remote
    path = (workspace / Path(text).expanduser()).resolve()
    if text and path.exists():
        return path
    try:
        # A misspelt file name must not become a download.
        if "@" in text or not text.endswith((".whl", ".zip", ".tar.gz")):
            return Requirement(text)
    except InvalidRequirement:
        pass
    raise UsageError(
        f"There is nothing at {path}, and that is neither a git URL nor a requirement such as 'name>=1.0'."
    )


def describe(source: Source) -> str:
    return str(redact(str(source)))


@dataclass(frozen=True, slots=True)
class Staging:
    scratch: Path
    environ: Mapping[str, str]

    async def stage(self, source: Source, neighbours: Mapping[str, Path]) -> Package:
        """`neighbours` are the folders of the packages added before. The result's folder is absolute."""
        site, wheel = self.scratch / "site", await self._wheel(source)
        await self._install([str(wheel)], site)
        [distribution] = distributions(path=[str(site)])
        name, bundles = canonicalize_name(distribution.name), _bundles(distribution)
        patches = [read_patch(site / patch) for patch in bundles.values()]
        if distribution.requires:
            others = [str(folder) for other, folder in neighbours.items() if other != name]
            await self._install(await self._libraries(wheel, others), site)
        rows = [row.id for patch in patches for row in inserted(patch)]
        return Package(name, distribution.version, describe(source), str(site), bundles, rows)

    async def _wheel(self, source: Source) -> Path:
        target, built = str(source), self.scratch / "wheel"
        if isinstance(source, Path) and source.suffix == ".whl":
            return source
        if isinstance(source, Remote):
            os.mkdir(target := str(self.scratch / "clone"))
            await Clone(source, Path(target), self.environ).fetch(check_out=True)
        options = ["wheel", "--no-deps", f"--wheel-dir={built}"]
        await self._pip(options, [target], f"Cannot get or build {describe(source)}")
        for wheel in built.glob("*.whl"):
            return wheel
        raise CordisError(f"{describe(source)} does not apply to this Python or this machine.")

    async def _libraries(self, wheel: Path, others: Sequence[str]) -> list[str]:
        """What it needs and the workbench lacks. One process can hold only one version of a library."""
        options = ["install", "--dry-run", "--report=-"]
        report = json.loads(await self._pip(options, [str(wheel)], "Cannot get its dependencies"))
        needed = [item for item in report["install"] if not item["requested"]]
        for name, version in ((item["metadata"]["name"], item["metadata"]["version"]) for item in needed):
            for present in distributions(name=name, path=[*sys.path, *others]):
                if present.version != version:
                    raise CordisError(
                        f"It needs {name} {version}, but {present.version} is in {present.locate_file('')}, "
                        "and one process cannot hold both. Use a release of it that accepts that version."
                    )
        return [_exactly(item) for item in needed]

    async def _install(self, targets: Sequence[str], site: Path) -> None:
        if targets:
            options = ["install", "--no-deps", "--no-user", f"--target={site}"]
            await self._pip(options, targets, "Cannot install it")

    async def _pip(self, options: Sequence[str], targets: Sequence[str], failure: str) -> bytes:
        (empty := self.scratch / "empty").mkdir(exist_ok=True)
        return await pip(options, targets, empty, self.environ, failure)


def _exactly(item: dict[str, Any]) -> str:
    """An entry of pip's report, as a requirement."""
    name, where = item["metadata"]["name"], item["download_info"]
    if not item["is_direct"]:
        return f"{name}=={item['metadata']['version']}"
    vcs, inside = where.get("vcs_info"), where.get("subdirectory")
    url = f"{vcs['vcs']}+{where['url']}@{vcs['commit_id']}" if vcs else where["url"]
    return f"{name} @ {url}{f'#subdirectory={inside}' if inside else ''}"


def _bundles(distribution: Distribution) -> dict[str, str]:
    points = distribution.entry_points.select(group=BUNDLE_GROUP)
    if not points:
        raise CordisError(
            f"{distribution.name} declares no bundle: it has no entry point in {BUNDLE_GROUP!r}. "
            "`workbench plugin new` shows how to declare one. For a wish, use `workbench wish add`."
        )
    return {point.name: patch_of(point.value).as_posix() for point in points}
