"""The doctor's findings, for a person."""

from __future__ import annotations

from collections import Counter
from textwrap import indent

from workbench.doctor.findings import Findings
from workbench.llm.listing import model_text


def report(found: Findings) -> str:
    states = Counter(row["state"] for row in found.rows)
    sections = {
        f"Cordis Workbench {found.workbench}": [
            f"profile: {found.profile}{', in safe mode' if found.safe_mode else ''}",
            f"home: {found.home}",
            f"workspace: {found.workspace}",
        ],
        "Confinement": _confinement(found),
        "Guards": _guards(found),
        "Model": _model(found),
        "Rows": [f"{count} {state}" for state, count in states.items()],
        "Warnings": found.warnings,
        "Problems": found.problems or ["none"],
    }
    parts = ["\n".join([title, indent("\n".join(lines), "  ")]) for title, lines in sections.items() if lines]
    return "\n\n".join([*parts, f"Fingerprint: {found.fingerprint or 'none, until the problem is mended'}"])


def _confinement(found: Findings) -> list[str]:
    if (sandbox := found.sandbox) is None:
        return ["unknown: the built-in sandbox is not running"]
    return [
        f"back end: {sandbox['backend']} ({sandbox['level']})",
        "with the defaults, as your settings did not start" if sandbox["defaults"] else f"mode: {found.mode}",
        *(f"held: {text}" for text in sandbox["held"]),
        *(f"not held: {text}" for text in sandbox["gaps"]),
    ]


def _guards(found: Findings) -> list[str]:
    if found.guards is None:
        return []
    lines = [
        f"{guard['name']}, mounted by {guard['owner']}, on {', '.join(guard['tools'] or ['every tool'])}"
        for guard in found.guards
    ]
    return [*lines, *(f"absent: the wish {name}" for name in found.absent_guards)] or ["none"]


def _model(found: Findings) -> list[str]:
    if (model := found.model) is None:
        return []
    lines = [model_text(model)]
    lines += [f"{name}={value}" for name, value in model["variables"].items()]
    for provider in model["providers"]:
        url = provider["url"]
        state = provider["problem"] or (f"set up, at {url}" if url else "set up")
        lines.append(f"provider {provider['name']} (row {provider['row']}): {state}")
    return lines
