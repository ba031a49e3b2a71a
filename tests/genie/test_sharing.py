from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from genie.arrival import ready_made
from genie.files import MAX_FILE_BYTES
from genie.package import packaging
from tests.harness import WORD_COUNT, WORD_COUNT_TESTS
from tests.workbench.packages.sources import commit, write_files
from workbench.llm.scripted import call

FILES = {
    **packaging("word-count", "Count words."),
    "plugin.py": WORD_COUNT,
    "test_plugin.py": WORD_COUNT_TESTS,
}


def add(workbench, source):
    ran = workbench("wish", "add", source)
    assert ran.status == 0, ran.stderr
    return ran.stdout


def refused(workbench, source):
    ran = workbench("wish", "add", "--", source)
    assert ran.status != 0 and not list(workbench.home.glob("wishes/*"))
    return ran.stderr


def test_an_exported_wish_arrives_pending_in_a_fresh_home_and_works(workbench):
    add(workbench, write_files(workbench.folder / "any-name", FILES))
    workbench.approve()
    (workbench.home / "wishes/word-count/plugin.py").write_text("unapproved")
    assert "left out" in workbench("wish", "export", "word-count", "out").stdout
    assert {path.name: path.read_text() for path in (workbench.workspace / "out").iterdir()} == FILES
    assert "in the way" in workbench("wish", "export", "word-count", "out").stderr
    workbench("wish", "export", "word-count", "dist", "--wheel")

    workbench.environ["WORKBENCH_HOME"] = str(workbench.folder / "fresh")
    add(workbench, "dist/wish_word_count-0.1.0-py3-none-any.whl")
    assert workbench.states() == {"word-count": "pending"}
    assert "word_count" not in workbench.run().tools
    workbench.approve()
    (workbench.workspace / "a.txt").write_text("a b c")
    assert workbench.run(call("word_count", path="a.txt")).results == ["3"]
    assert "already approved" in add(workbench, "out")


def test_a_newer_version_is_modified_and_never_overwrites_edits(workbench):
    source = write_files(workbench.folder / "repository", FILES)
    add(workbench, url := commit(source, tag="v1"))
    workbench.approve()
    commit(write_files(source, {"plugin.py": WORD_COUNT + "# newer\n"}))
    add(workbench, url)
    assert workbench.states() == {"word-count": "modified"}
    (own := workbench.home / "wishes/word-count/plugin.py").write_text("# mine")
    assert "edits by the user" in workbench("wish", "add", f"{url}#v1").stderr
    assert own.read_text() == "# mine"


def test_ready_made_wishes_are_listed_and_added_by_name(workbench):
    name = min(ready_made())
    assert name in workbench("wish", "add").stdout
    assert name in refused(workbench, "no-such-wish")
    write_files(workbench.workspace / name, FILES)  # A folder of the same name does not stand in for it.
    assert workbench("run", f"/wish add {name}").status == 0
    assert workbench.states() == {name: "pending"}


def test_nothing_runs_on_the_way_in(workbench):
    mark = workbench.folder / "ran"
    code = f"open({str(mark)!r}, 'w')\n"
    files = {**FILES, "plugin.py": code + WORD_COUNT, "setup.py": code, ".gitattributes": "* filter=mark"}
    settings = f'[filter "mark"]\nsmudge = touch {mark}\n[core]\nhooksPath = {workbench.folder}/hooks\n'
    write_files(workbench.user_home, {".gitconfig": settings})
    write_files(workbench.folder / "hooks", {"reference-transaction": f"#!/bin/sh\ntouch {mark}\n"})
    (workbench.folder / "hooks/reference-transaction").chmod(0o755)
    add(workbench, source := write_files(workbench.folder / "source", files))
    add(workbench, commit(source))
    assert not mark.exists()


def test_links_are_refused(workbench):
    source = write_files(workbench.folder / "source", FILES)
    (source / "helper.py").symlink_to(source / "plugin.py")
    assert "not a link" in refused(workbench, source)
    assert "not a link" in refused(workbench, commit(source))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"wish_a/../../plugin.py": ""}, "leads out"),
        ({"wish_a/plugin.py": "#" * (MAX_FILE_BYTES + 1)}, "at most 1 MB"),
        ({"other/module.py": ""}, "not a wish"),
        (
            {"wish_a/plugin.py": "", "wish_a/cordis.patch.yml": "- insert: [{id: wish-../a, name: a}]"},
            "a name",
        ),
    ],
)
def test_a_bad_wheel_is_refused(workbench, members, message):
    with ZipFile(path := workbench.folder / "wish.whl", "w", ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    assert message in refused(workbench, path)


def test_a_source_that_is_not_there_is_explained(workbench):
    assert "Cannot get" in refused(workbench, (workbench.folder / "missing").as_uri())
    assert "nothing at" in refused(workbench, "--upload-pack=x")
    assert "as a wheel" in refused(workbench, __file__)
