"""Markdown as data, whole and while it streams."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.web.chat.markdown import MAX_BLOCK_CHARACTERS, Draft, blocks

PIECES = [
    "a",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\u2028",
    "- ",
    "1. ",
    "> ",
    "# ",
    "```",
    "    ",
    "**",
    "|a|\n|-|",
    "---",
]


def streamed(pieces):
    draft, text, shown, sent = Draft(), "", [], []
    for piece in pieces:
        text += piece
        kept, nodes = draft.advance(text)
        shown[kept:] = nodes
        sent.append(len(json.dumps(nodes)))
    return shown, max(sent, default=0)


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_a_streamed_reply_looks_as_it_does_whole(pieces):
    assert streamed(pieces)[0] == blocks("".join(pieces))


@pytest.mark.parametrize("piece", ["word " * 200, "word " * 200 + "\n\n"], ids=["one block", "many"])
def test_an_update_stays_small_however_long_the_reply(piece):
    shown, largest = streamed([piece] * 100)
    assert largest < 2 * MAX_BLOCK_CHARACTERS
    assert "".join(node[2] for node in shown).count("word") == 20_000


@pytest.mark.parametrize(
    "address", ["javascript:x", "data:image/png;base64,AA", "file:///a", "//host", "/wish", "ftp://a"]
)
def test_only_web_and_mail_addresses_become_links(address):
    assert '"href": "' not in json.dumps(blocks(f"[a]({address}) ![a]({address}) <{address}>"))
    assert blocks("[a](https://example.org)") == [["p", {}, ["a", {"href": "https://example.org"}, "a"]]]


def test_deep_nesting_keeps_its_text():
    assert "core" in json.dumps(blocks("*a " * 3000 + "core" + " a*" * 3000))
