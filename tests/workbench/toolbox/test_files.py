import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from workbench import ToolError
from workbench.llm.scripted import call
from workbench.toolbox.replace import replace_text, shown


def test_write_read_and_edit_work_together(workbench):
    script = workbench.workspace / "run.sh"
    script.write_bytes(b"\xef\xbb\xbfone\r\ncaf\xe9\r\nthree\r\n")
    script.chmod(0o751)
    results = workbench.run(
        call("read", path="run.sh"),
        call("edit", path="run.sh", old="one\ncaf\ufffd\nthree", new="1\ncaf\ufffd\n2\n3"),
        call("write", path="new/dir/a.txt", content="é\n"),
        call("read", path="missing.txt"),
    ).results
    assert results[0] == "one\ncaf\ufffd\nthree\n"
    assert script.read_bytes() == b"\xef\xbb\xbf1\r\ncaf\xe9\r\n2\r\n3\r\n"
    assert script.stat().st_mode & 0o777 == 0o751
    assert (workbench.workspace / "new/dir/a.txt").read_text() == "é\n"
    assert results[3] == "Error: missing.txt: No such file or directory."


def test_read_pages_through_large_files_and_names_binary_ones(workbench):
    (workbench.workspace / "long.txt").write_text("".join(f"line {n}\n" for n in range(1, 400_001)))
    (workbench.workspace / "wide.txt").write_text("x" * 5_000_000 + "\nafter")
    (workbench.workspace / "image.png").write_bytes(b"\x89PNG\0\0")
    results = workbench.run(
        call("read", path="long.txt", offset=300_000, limit=2),
        call("read", path="long.txt", offset=400_000),
        call("read", path="long.txt", offset=400_001),
        call("read", path="wide.txt"),
        call("read", path="wide.txt", offset=2),
        call("read", path="image.png"),
    ).results
    assert results[0] == "line 300000\nline 300001\n[More follows. Read on with offset=300002.]"
    assert results[1] == "line 400000\n"
    assert "ends before line 400001" in results[2]
    assert results[3].endswith("[Line 1 is cut here. Read on with offset=2.]")
    assert results[4] == "after"
    assert "binary file" in results[5]


@pytest.mark.parametrize(("old", "message"), [("a", "2 times"), ("z", "not found"), ("", "empty")])
def test_an_ambiguous_or_missing_match_changes_nothing(old, message):
    with pytest.raises(ToolError, match=message):
        replace_text(b"a b a", old, "c", False)


pieces = st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r\n", b"\xff", "é".encode()]), max_size=8).map(
    b"".join
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(pieces, pieces, pieces, st.text("ab\n", max_size=5))
def test_an_edit_does_what_was_asked_and_keeps_every_other_byte(before, middle, after, new):
    old = f"<{shown(middle)}>"
    assume(old != f"<{new}>")
    changed, count = replace_text(before + b"<" + middle + b">" + after, old, f"<{new}>", False)
    assert (count, shown(changed)) == (1, f"{shown(before)}<{new}>{shown(after)}")
    assert changed.startswith(before + b"<")
    assert changed.endswith(b">" + after)
