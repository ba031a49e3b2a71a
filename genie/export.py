"""`wish export`: a wish's files as a folder or a wheel. No approval, storage or history goes with them."""

from __future__ import annotations

import hashlib
import re
from base64 import urlsafe_b64encode
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.version import InvalidVersion, Version

from genie.files import PROJECT_FILE, Files
from genie.package import packaging, read_project
from genie.store import Store, Wish
from runtime import CordisError
from workbench.text import one_line

WHEEL = "Wheel-Version: 1.0\nGenerator: workbench\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def export(store: Store, wish: Wish, destination: Path, *, wheel: bool) -> str:
    """The approved version if there is one, since that is the one that somebody has reviewed."""
    grant = wish.entry.in_force
    own = store.snapshot(grant.hash) if grant else wish.files
    if own is None:
        raise CordisError(f"{wish.name} cannot be exported. {wish.unreadable}")
    files = {**packaging(wish.name, ""), **own}
    if wheel and destination.suffix != ".whl":
        destination /= f"{_release(wish.name, files)}-py3-none-any.whl"
    try:
        _write(destination, wish.name, files)
    except OSError as error:
        raise CordisError(f"Cannot write {destination}: {error.strerror}. Choose another place.") from None
    left_out = " Its unapproved changes are left out." if grant and grant.hash != wish.hash else ""
    return (
        f"Exported the {'approved' if grant else 'unapproved'} version of {wish.name} to {destination}."
        f"{left_out} Add it elsewhere with `workbench wish add`."
    )


def _write(destination: Path, name: str, files: Files) -> None:
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise CordisError(f"{destination} is in the way. Name a new file, or a new or empty folder.")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=destination.parent, prefix=".") as scratch:
        draft = Path(scratch, "draft")
        if destination.suffix == ".whl":
            _write_wheel(draft, name, files)
        else:
            draft.mkdir()
            for filename, text in files.items():
                (draft / filename).write_text(text, "utf-8")
        if destination.is_dir() and draft.is_dir():  # Somebody may be standing in it, so it is not replaced.
            for path in list(draft.iterdir()):
                path.rename(destination / path.name)
        else:
            draft.rename(destination)


def _release(name: str, files: Files) -> str:
    try:
        version = Version(read_project(files).version)
    except InvalidVersion:
        raise CordisError(f'A wheel needs a `version` such as "0.1.0" in {PROJECT_FILE}.') from None
    return f"{re.sub(r'[-_]+', '_', f'wish_{name}').rstrip('_').lower()}-{version}"


def _write_wheel(path: Path, name: str, files: Files) -> None:
    """It declares no bundle, so installing it with pip or `plugin add` mounts nothing unreviewed."""
    project, release = read_project(files), _release(name, files)
    package, _, version = release.partition("-")
    metadata = ["Metadata-Version: 2.1", f"Name: {package}", f"Version: {version}"]
    metadata += [f"Summary: {one_line(project.purpose, 300)}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in project.dependencies]
    info = f"{release}.dist-info"
    members = {
        **{f"{package}/{filename}": text for filename, text in sorted(files.items())},
        f"{info}/METADATA": "\n".join([*metadata, ""]),
        f"{info}/WHEEL": WHEEL,
    }
    record = [_record_line(member, text.encode()) for member, text in members.items()]
    members[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,", ""])
    with ZipFile(path, "w") as archive:
        for member, text in members.items():
            archive.writestr(ZipInfo(member), text, ZIP_DEFLATED)  # With no date: same wish, same bytes.


def _record_line(member: str, data: bytes) -> str:
    digest = urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
    return f"{member},sha256={digest},{len(data)}"
