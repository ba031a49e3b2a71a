from hypothesis import given
from hypothesis import strategies as st

from genie.web.files import shown_files
from tests.genie.web.folders import approve, states, write
from tests.genie.wishes import version


def test_an_approval_fails_unless_it_names_the_files_as_they_are(server, workbench):
    write(workbench, "which", **version("one"))
    api = server.start().api
    shown = api.get("/wishes/which/review").json()["review"]["hash"]
    write(workbench, "which", **version("two"))

    late = api.post("/wishes/which/approve", json={"hash": shown, "where": "everywhere"})
    assert (late.status_code, "they have changed" in late.text) == (400, True)
    assert api.post("/wishes/which/reject", json={"hash": shown}).status_code == 400
    for body in ({"where": "here"}, {"hash": "", "where": "here"}, {"hash": shown, "where": "there"}):
        assert api.post("/wishes/which/approve", json=body).status_code == 422
    assert states(api) == {"which": "pending"}


def test_a_wish_whose_tests_fail_or_whose_tool_is_taken_is_not_approved(server, workbench):
    write(workbench, "failing", version("one")["code"], "def test_it(bench):\n    assert False\n")
    write(workbench, "taken", **version("one", tool="bash"))
    api = server.start().api
    for name, reason in (("failing", "Its tests must pass"), ("taken", "already has")):
        review = api.get(f"/wishes/{name}/review").json()["review"]
        refused = api.post(f"/wishes/{name}/approve", json={"hash": review["hash"], "where": "here"})
        assert reason in review["objection"] and reason in refused.text
    assert set(states(api).values()) == {"pending"}


def test_only_a_ready_made_name_can_be_added_and_only_a_wish_can_be_read(server, workbench):
    (workbench.workspace / "mine").mkdir()
    (workbench.workspace / "mine" / "plugin.py").write_text(version("one")["code"])
    api = server.start().api
    assert "no ready-made wish" in api.post("/ready-made-wishes/mine").text
    assert [api.get(f"/wishes/{name}").status_code for name in ("mine", "%2e%2e")] == [400, 400]
    assert api.post("/wishes/mine/changes", json={"text": "more"}).status_code == 400
    assert states(api) == {}


def test_a_wish_for_here_is_limited_to_this_workspace(server, workbench):
    write(workbench, "which", **version("one"))
    approve(server.start().api, "which", "here")
    assert server.api.get("/wishes/which").json()["workspace"] == str(workbench.workspace)


SOURCE = st.text(st.sampled_from(list("ab #'\"\\\n\t\x0c\u2028\ufeff")), max_size=40)


@given(SOURCE, SOURCE)
def test_the_rows_of_a_diff_spell_both_versions_exactly(old, new):
    (file,) = shown_files({"plugin.py": new}, {"plugin.py": old})
    for side, text in (("old", old), ("new", new)):
        rows = [(getattr(row, side), "".join(piece for _, piece in row.pieces)) for row in file.rows]
        assert [row for row in rows if row[0]] == list(enumerate(text.removesuffix("\n").split("\n"), 1))
