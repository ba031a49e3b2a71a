"""Wheels and git repositories for the tests to install from, with no network."""

import os
import subprocess
from zipfile import ZipFile


def offline(wheels):
    """Variables with which pip sees only this folder, and builds with what is installed."""
    wheels.mkdir(exist_ok=True)
    return {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(wheels),
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as "isolation: 0"
    }


def write_wheel(folder, name, version, files, requires=(), bundle=None):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    members = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        **({f"{info}/entry_points.txt": f"[workbench.bundles]\n{name} = {bundle}\n"} if bundle else {}),
    }
    members[f"{info}/RECORD"] = "".join(f"{member},,\n" for member in members)
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with ZipFile(path, "w") as archive:
        for member, text in members.items():
            archive.writestr(member, text)
    return path


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def commit(folder, tag=None):
    """Commit everything in the folder, and return its URL."""
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (
        ["init"],
        ["add", "."],
        ["commit", "-m", "A version"],
        *([["tag", tag]] if tag else []),
    ):
        subprocess.run([*git, *arguments], check=True, capture_output=True, env={"PATH": os.environ["PATH"]})
    return folder.as_uri()
