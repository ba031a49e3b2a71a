"""`wish add`: reading somebody else's wish into a pending one. It is only ever read, as text."""

from __future__ import annotations

import stat
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from cordis_tools.names import NAME
from genie import lifecycle
from genie.files import MAX_FILE_BYTES, MAX_FILES, Files, as_read_back, belongs, read_folder
from genie.package import declared_name, read_project
from genie.store import Store
from runtime import CordisError
from runtime.errors import did_you_mean
from workbench.confined.source import PLUGIN_FILE
from workbench.confined.wheels import check_members
from workbench.launcher.launch import Launch
from workbench.packages.git import Clone, Remote, parse_remote
from workbench.text import one_line

_HERE = Path(__file__).parent
# In a checkout they lie beside the packages.
READY_MADE = _HERE / "ready_made" if (_HERE / "ready_made").is_dir() else _HERE.parent / "wishes"


def ready_made() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(READY_MADE.glob(f"*/{PLUGIN_FILE}"))}


def ready_made_purposes() -> dict[str, str]:
    return {name: read_project(read_folder(path)).purpose for name, path in ready_made().items()}


def catalogue() -> str:
    purposes = ready_made_purposes()
    width = max(map(len, purposes), default=0)
    lines = [f"  {name:<{width}}  {one_line(purpose, 90)}" for name, purpose in purposes.items()]
    return "\n".join(
        ["Give a folder, an exported wheel, a git URL, or one of these ready-made wishes:", *lines]
    )


async def add(launch: Launch, source: str) -> str:
    files, origin = await _read(launch, source)
    if PLUGIN_FILE not in files:
        raise CordisError(
            f"{origin} is not a wish: it has no {PLUGIN_FILE} at its top. "
            "For a plugin package, use `workbench plugin add`."
        )
    files, store = as_read_back(files), Store(launch.home)
    read_project(files)
    name = declared_name(files, fallback=PurePosixPath(origin).stem)
    existing = store.find(name)
    came_from = {"request": f"wish add {origin}"}
    lifecycle.propose(store, name, files, "update" if existing else "create", came_from=came_from)
    wish = store.get(name)
    if wish.state == "active":
        return f"{name} is already approved with exactly these files."
    meanwhile = "The approved version stays in force" if wish.entry.in_force else "It does not run"
    return (
        f"{'Updated' if existing else 'Added'} {name}, which is now {wish.state}. "
        f"{meanwhile} until you run: workbench wish approve {name}"
    )


async def _read(launch: Launch, source: str) -> tuple[Files, str]:
    """The files, and where they came from. A ready-made name comes first: a workspace could imitate one."""
    if folder := ready_made().get(source):
        return read_folder(folder), source
    if remote := parse_remote(source):
        return await _from_git(remote, launch), str(remote)
    path = (launch.workspace / Path(source).expanduser()).resolve()
    if path.is_dir():
        return read_folder(path), str(path)
    if path.is_file():
        return _from_wheel(path), str(path)
    if NAME.fullmatch(source):
        hint = did_you_mean(source, ready_made())
        raise CordisError(f"There is no ready-made wish or folder {source!r}.{hint}\n{catalogue()}")
    raise CordisError(f"There is nothing at {path}.\n{catalogue()}")


async def _from_git(remote: Remote, launch: Launch) -> Files:
    with TemporaryDirectory() as repository, TemporaryDirectory() as folder:
        clone = Clone(remote, Path(repository), launch.environ)
        await clone.fetch(check_out=False)
        listing = (await clone.git("ls-tree", "--long", "-z", "HEAD")).decode(errors="replace")
        rows = [row.split(maxsplit=4) for row in listing.split("\0") if row]
        rows = [row for row in rows if len(row) == 5 and belongs(row[4])]
        _check_count(rows, str(remote))
        for mode, kind, blob, size, name in rows:
            _check_file(name, str(remote), kind == "blob" and stat.S_ISREG(int(mode, 8)), size)
            Path(folder, name).write_bytes(await clone.git("cat-file", "blob", blob))
        return read_folder(Path(folder))


def _from_wheel(path: Path) -> Files:
    try:
        with ZipFile(path) as archive, TemporaryDirectory() as folder:
            check_members(archive, path.name)
            members = [
                member
                for member in archive.infolist()
                if member.filename.startswith("wish") and belongs(member.filename.partition("/")[2])
            ]
            _check_count(members, path.name)
            if len({member.filename.partition("/")[0] for member in members}) > 1:
                raise CordisError(f"{path.name} holds more than one wish. Export each by itself.")
            for member in members:
                plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED)  # Others inflate without a bound.
                ordinary = plain and not stat.S_ISLNK(member.external_attr >> 16)
                _check_file(member.filename, path.name, ordinary, member.file_size)
                with archive.open(member) as file:
                    Path(folder, member.filename.partition("/")[2]).write_bytes(file.read(MAX_FILE_BYTES))
            return read_folder(Path(folder))
    except (BadZipFile, OSError, RuntimeError, EOFError, zlib.error) as error:
        raise CordisError(
            f"Cannot read {path} as a wheel: {error}. Give a wish's folder, or a wheel from `wish export`."
        ) from None


def _check_count(files: Sequence[object], origin: str) -> None:
    if len(files) > MAX_FILES:
        raise CordisError(f"{origin} holds more than {MAX_FILES} modules.")


def _check_file(name: str, origin: str, ordinary: bool, size: int | str) -> None:
    if not ordinary or int(size) > MAX_FILE_BYTES:
        raise CordisError(
            f"{name} in {origin} must be an ordinary file of at most {MAX_FILE_BYTES >> 20} MB, not a link."
        )
