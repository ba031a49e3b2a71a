"""Translate a view into a Seatbelt profile, for macOS."""

from sandbox.confinement.paths import ancestors
from sandbox.confinement.view import View

PROGRAM = "/usr/bin/sandbox-exec"

_BASE = """\
(version 1)
(deny default)
(allow process-fork process-exec)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))"""

_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))"""

_READ = "file-read* file-map-executable"
_RULES = {
    "none": ["deny file-read-data file-read-xattr file-map-executable file-write*"],
    "read": [f"allow file-read-data file-read-xattr {_READ}", "deny file-write*"],
    "write": [f"allow file-read-data file-read-xattr {_READ} file-write* file-ioctl"],
}


def command(view: View, network: bool) -> list[str]:
    return [PROGRAM, "-p", profile(view, network), "--"]


def profile(view: View, network: bool) -> str:
    """The last matching rule wins, so the view's rules go in from the outside inwards."""
    lines = [_BASE, _NETWORK] if network else [_BASE]
    pinned = set()
    for path, access in view.outermost_first():
        lines += [f"({rule} (subpath {_quote(path)}))" for rule in _RULES[access]]
        if access != "write":
            pinned |= {folder for folder in ancestors(path) if view.access(folder) == "write"}
    # Rules go by name, so renaming a folder would free what lies in it.
    lines += [f"(deny file-write-unlink (literal {_quote(folder)}))" for folder in sorted(pinned)]
    return "\n".join(lines) + "\n"


def _quote(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
