"""A review as plain text. Whoever prints it makes it safe for the terminal."""

from __future__ import annotations

from difflib import unified_diff

from genie.files import Files
from genie.review import Review
from workbench.policy.vocabulary import in_plain_words
from workbench.text import one_line


def render(review: Review) -> str:
    sections = {
        f"Wish {review.wish.name}": _heading(review),
        "Source": [numbered(review.examination.source.files)],
        "Changes from the approved version": _changes(review),
        "Permissions": _permissions(review),
        "What it registered in a trial mount": _registrations(review),
        "Tests": [str(review.examination.tests)],
    }
    return "\n\n".join("\n".join([f"== {title}", *lines]) for title, lines in sections.items() if lines)


def numbered(files: Files) -> str:
    """Every line has a number before it, so that no source can pass for a part of the review."""
    lines = []
    for name in sorted(files, key=lambda name: (not name.endswith(".py"), name != "plugin.py", name)):
        lines.append(f"--- {name}")
        lines += [
            f"{number:>4} | {line}" for number, line in enumerate(files[name].rstrip("\n").split("\n"), 1)
        ]
    return "\n".join(lines)


def diff(old: Files, new: Files) -> str:
    lines: list[str] = []
    for name in sorted({*old, *new}):
        before, after = (files[name].split("\n") if name in files else [] for files in (old, new))
        lines += unified_diff(before, after, f"approved/{name}", f"candidate/{name}", lineterm="")
    return "\n".join(lines)


def _heading(review: Review) -> list[str]:
    wish, examination, came_from = review.wish, review.examination, review.came_from
    facts = {
        "Purpose": one_line(examination.project.purpose or examination.checked.purpose, 300),
        "State": wish.state,
        "Fault": wish.entry.fault,
        "Location": wish.path,
        "Hash": examination.hash,
        "Session": came_from.get("session"),
        "Request": came_from.get("request"),
    }
    return [f"{label}: {value}" for label, value in facts.items() if value]


def _changes(review: Review) -> list[str]:
    return [diff(review.approved_files, review.examination.source.files)] if review.approved_files else []


def _permissions(review: Review) -> list[str]:
    return [
        f"{'NEW ' if item in review.new_permissions else ''}{item}: may {in_plain_words(item)}"
        for item in sorted(review.examination.source.permissions)
    ] or ["None: it can only compute, and keep its own storage."]


def _registrations(review: Review) -> list[str]:
    trial = review.examination.trial
    if trial.record is None:
        return [trial.error or "It was not mounted: it needs `host`, or another plugin's service."]
    return [one_line(item.title) for item in trial.record.registrations] or ["Nothing."]
