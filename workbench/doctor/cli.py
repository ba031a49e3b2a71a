"""Show what is enforced, the guards, the model, any failed rows, and the fingerprint."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict

from runtime.dump import HIDDEN
from workbench.doctor.findings import examine
from workbench.doctor.text import report
from workbench.launcher.arguments import Parser, shared_options
from workbench.launcher.launch import Launch
from workbench.launcher.signals import run_until_stopped
from workbench.text import printable

SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASSW", re.I)
MIN_SECRET_LENGTH = 8


def main(arguments: list[str], launch: Launch) -> int:
    parser = Parser("workbench doctor", __doc__, parents=[shared_options()])
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options = parser.parse_args(arguments)
    with redirect_stdout(sys.stderr):  # What a plugin prints is no part of the report.
        found = run_until_stopped(examine(launch))
    found.problems = [_without_keys(text, launch.environ) for text in found.problems]
    found.warnings = [_without_keys(text, launch.environ) for text in found.warnings]
    for row in found.rows:
        row["problem"] = row["problem"] and _without_keys(row["problem"], launch.environ)
    print(json.dumps(asdict(found), indent=2, default=repr) if options.json else printable(report(found)))
    return 1 if found.problems else 0


def _without_keys(text: str, environ: Mapping[str, str]) -> str:
    """A plugin's error may quote one, and people paste this report into bug reports."""
    for name, value in environ.items():
        if SECRET_VARIABLE.search(name) and len(secret := value.strip()) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, HIDDEN)
    return text
