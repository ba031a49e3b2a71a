"""The environment that commands get."""

import os
import re
from collections.abc import Mapping

from sandbox.confinement.policy import Policy, clean_environment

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


def for_commands(environ: Mapping[str, str], policy: Policy, temp: str) -> dict[str, str]:
    if not policy.confined:  # even then, `env` should not put the providers' keys in the log
        return {
            name: value for name, value in environ.items() if not re.search("_API_KEY$|^WORKBENCH_", name)
        }
    caches = {name: os.path.normpath(f"{temp}/.cache/{folder}") for name, folder in _CACHES.items()}
    temps = dict.fromkeys(("TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"), temp)
    return clean_environment(environ) | caches | temps
