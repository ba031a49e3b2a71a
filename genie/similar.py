"""Finds wishes that look like one another, so that the agent reuses one and does not write it again."""

from __future__ import annotations

import re
from collections.abc import Iterable

FILLER = re.compile(r"an?|and|a[st]|by|for|from|i[nst]|o[fnr]|that|the|this|to|with|tools?|plugin")
ALIKE = 0.6


def words_of(*texts: str) -> frozenset[str]:
    """Crude stems, enough for `word-counter` to meet `count words`."""
    words = (
        word for text in texts for word in re.findall(r"[^\W_]+", text.lower()) if not FILLER.fullmatch(word)
    )
    return frozenset(re.sub(r"(?<=\w{3})(ers|er|ing|es|s|e)$", "", word) for word in words)


def alike(one: Iterable[frozenset[str]], other: Iterable[frozenset[str]]) -> bool:
    """Whether any pair of like things, such as two names or two purposes, shares most of its words."""
    return any(a and len(a & b) / len(a | b) > ALIKE for a, b in zip(one, other, strict=True))
