"""From a wish's requirements to wheels, without running any code of theirs.

pip's own resolver builds a dependency that a wheel names by URL, even with --only-binary. So pip is only
ever given checked names with --no-deps, and what each wheel needs is read and checked here.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import PathDistribution, version
from pathlib import Path
from zipfile import BadZipFile, ZipFile
from zipfile import Path as ZipPath

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

from runtime import CordisError
from workbench.confined.wheels import SHARED, check_members
from workbench.packages.programs import pip

MAX_WHEELS = 100
FAILURE = (
    "Cannot download the dependencies. Each needs a wheel for this Python, in versions that fit together"
)


def check_requirement(text: str, owner: str) -> Requirement:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        requirement = None
    # `===` is followed by any text at all, which pip could take for a path.
    if not requirement or requirement.url or any(item.operator == "===" for item in requirement.specifier):
        raise CordisError(
            f"{owner} asks for {text[:200]!r}. A wish's dependency is a name with versions, "
            'as in "tomli-w>=1.2": no URL, path or option.'
        )
    return requirement


async def download_wheels(texts: Sequence[str], scratch: Path, environ: Mapping[str, str]) -> list[Path]:
    wanted = set(_applying((check_requirement(text, "The wish") for text in texts), ()))
    wheels: list[Path] = []
    asked: list[str] = []
    while (names := _for_pip(wanted)) != asked:
        if len({item.name for item in wanted}) > MAX_WHEELS:
            raise CordisError(f"The dependencies come to more than {MAX_WHEELS} wheels.")
        asked, folder = names, scratch / str(len(names))
        options = ["download", "--only-binary=:all:", "--no-deps", f"--dest={folder}"]
        await pip(options, names, scratch, environ, FAILURE)
        wheels = sorted(folder.glob("*.whl"))
        while needs := {need for wheel in wheels for need in _needs(wheel, wanted)} - wanted:
            wanted |= needs
    return wheels


def _for_pip(wanted: Iterable[Requirement]) -> list[str]:
    names = set()
    for item in wanted:
        if item.name.replace("-", "_") not in SHARED:
            names.add(f"{item.name}{item.specifier}")
        elif not item.specifier.contains(ours := version(item.name), prereleases=True):
            raise CordisError(f"The wish needs {item}, but must share the workbench's copy, which is {ours}.")
    return sorted(names)


def _needs(wheel: Path, wanted: Iterable[Requirement]) -> Iterator[Requirement]:
    name = parse_wheel_filename(wheel.name)[0]
    extras = [extra for item in wanted if item.name == name for extra in item.extras]
    try:
        with ZipFile(wheel) as archive:
            check_members(archive, wheel.name)
            [info] = (path for path in ZipPath(archive).iterdir() if path.name.endswith(".dist-info"))
            declared = [Requirement(text) for text in PathDistribution(info).requires or ()]  # type: ignore[arg-type,unused-ignore]
    except (BadZipFile, ValueError) as error:
        raise CordisError(f"{wheel.name} is not a valid wheel: {error}") from None
    return (check_requirement(str(item), wheel.name) for item in _applying(declared, extras))


def _applying(requirements: Iterable[Requirement], extras: Sequence[str]) -> Iterator[Requirement]:
    """Those that apply on this machine, under their normal names."""
    for item in requirements:
        if not item.marker or any(item.marker.evaluate({"extra": extra}) for extra in ("", *extras)):
            item.name, item.marker = canonicalize_name(item.name), None
            yield item
