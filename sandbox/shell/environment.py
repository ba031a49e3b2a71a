"""The environment that commands get."""

import os
from collections.abc import Mapping

from sandbox.confinement.policy import clean_environment

# Tools that would otherwise fail, or complain, on finding their cache in the home read-only.
_CACHES = {
    "XDG_CACHE_HOME": "",
    "GOCACHE": "go-build",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "CCACHE_DIR": "ccache",
    "MPLCONFIGDIR": "matplotlib",
}


def confined(environ: Mapping[str, str], temp: str) -> dict[str, str]:
    caches = {name: os.path.normpath(f"{temp}/.cache/{folder}") for name, folder in _CACHES.items()}
    temps = dict.fromkeys(("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"), temp)
    return clean_environment(environ) | caches | temps


def unconfined(environ: Mapping[str, str]) -> dict[str, str]:
    """The user's own, less the providers' keys: `env` should not put those in the log."""
    return {
        name: value
        for name, value in environ.items()
        if not name.endswith("_API_KEY") and not name.startswith("WORKBENCH_")
    }
