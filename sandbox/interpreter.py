"""Where the workbench's code lives, and how to start another interpreter that finds the same code."""

import os
import site
import sys
from pathlib import Path

PACKAGES = ("runtime", "sandbox", "workbench", "cordis_tools", "genie")

_PACKAGE_ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_SHARED_PREFIXES = ("/", "/usr", "/usr/local")

# Our packages are found by name. Putting their parent on sys.path would, in a checkout that is also
# the workspace, let any file beside them shadow a library.
_BOOT = f"""\
import os, runpy, sys
from importlib.util import spec_from_file_location
root, paths, module = sys.argv[1:4]
del sys.argv[1:4]
sys.path += [path for path in paths.split(os.pathsep) if path and path not in sys.path]
class OwnPackages:
    def find_spec(name, path=None, target=None):
        if name in {PACKAGES!r}:
            return spec_from_file_location(name, os.path.join(root, name, "__init__.py"))
sys.meta_path.insert(0, OwnPackages)
runpy.run_module(module, run_name="__main__")
"""


def python_command(module: str, *args: str) -> list[str]:
    """The argv of an interpreter that runs `module` and imports nothing from its working directory."""
    paths = os.pathsep.join(_package_paths())
    return [sys.executable, "-I", "-S", "-c", _BOOT, _PACKAGE_ROOT, paths, module, *args]


def own_code() -> tuple[Path, ...]:
    """The folders whose files run, unconfined, the next time the workbench starts."""
    folders = [*_package_paths(), *(os.path.join(_PACKAGE_ROOT, name) for name in PACKAGES)]
    for prefix in (sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix):
        if prefix in _SHARED_PREFIXES:  # these hold projects too, such as /usr/src/app
            folders += [os.path.join(prefix, part) for part in ("bin", "lib", sys.platlibdir)]
        else:
            folders.append(prefix)
    if site.ENABLE_USER_SITE:  # even if missing: a .pth file made there would run at the next start
        folders.append(site.getusersitepackages())
    return tuple(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))


def _package_paths() -> list[str]:
    """The entries of sys.path that hold installed distributions, as opposed to somebody's sources."""
    return [os.path.realpath(entry) for entry in sys.path if os.path.isabs(entry) and _holds_installs(entry)]


def _holds_installs(folder: str) -> bool:
    if os.path.basename(folder) in ("site-packages", "dist-packages"):
        return True
    try:  # what `pip install --target` leaves
        return not os.path.samefile(folder, ".") and any(n.endswith(".dist-info") for n in os.listdir(folder))
    except OSError:
        return False
