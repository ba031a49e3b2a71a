"""The end of a review, next to the question. Of a plugin's text it holds only validated permissions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

from genie.impact import Impact
from genie.review import Permission, Previous, Review
from workbench.text import plural


def summary(review: Review) -> Iterator[str]:
    registered = review.contributions
    if registered is None:
        yield "Registers: NOT KNOWN, since it could not be mounted for a trial."
    else:
        yield f"Registers: {_tally(item.kind for item in registered) or 'nothing'}."
    reach = review.reach
    reached = f"; they reach {reach.lines_reached} of {plural(reach.lines, 'line')}" if reach else ""
    missed = (
        f" and never call {plural(len(reach.tools_missed), 'tool')}" if reach and reach.tools_missed else ""
    )
    yield f"Tests: {review.tests.summary if review.tests.cases else 'NONE RAN'}{reached}{missed}."
    if review.previous:
        yield previous_tests(review.previous)
    if review.impact:
        yield f"Impact: {verdicts(review.impact)}"
    kinds = Counter(finding.kind for finding in review.findings)
    listed = ", ".join(f"{kind} ({count})" for kind, count in kinds.items())
    yield f"FINDINGS: {listed}." if kinds else "Findings: none."
    if review.dependencies:
        packages = plural(len(review.pins or review.dependencies), "package")
        yield f"DEPENDENCIES: {packages}, whose code is not shown."
    if not review.permissions:
        yield "Permissions: none."
    for permission in sorted(review.permissions, key=lambda item: (item.name == "host", item.new)):
        yield in_words(permission)
    if review.objection:
        yield "IT CANNOT BE APPROVED, for the reason given above."


def in_words(permission: Permission) -> str:
    return f"{'NEW ' if permission.new else ''}{permission.name}: may {permission.meaning}"


def previous_tests(previous: Previous) -> str:
    if previous.tests is None:
        return "The approved version's stored copy is DAMAGED: there is no diff, and its tests were not run."
    if not previous.tests.cases:
        return "The approved version's tests were not run."
    outcome = "still pass" if previous.tests.passed else "NO LONGER PASS"
    return f"The approved version's tests {outcome}: {previous.tests.summary}."


def verdicts(impact: Impact) -> str:
    if not impact.replayed and not impact.stopped:
        return "no recent logged call is one that it watches."
    failures = sum(denial.failed for denial in impact.denials)
    return (
        f"it would have denied {len(impact.denials)} of {plural(impact.replayed, 'recent call')}"
        + (f", {failures} of them by FAILING." if failures else ".")
        + (" The replay STOPPED EARLY." if impact.stopped else "")
    )


def _tally(kinds: Iterable[str]) -> str:
    return ", ".join(plural(count, kind) for kind, count in Counter(kinds).items())
