import json

from playwright.async_api import expect

from workbench.llm.scripted import call

MARKUP = "<img src=x onerror=alert(1)>"


def said(workbench, text, reply="done"):
    assert workbench("run", text, script=[reply]).status == 0
    return workbench.log()[0]["data"]["id"]


def titles(api, **params):
    return [session["title"] for session in api.get("/sessions", params=params).json()["sessions"]]


def shelve(workbench, count, workspace):
    """Sessions with a title and one message."""
    folder = workbench.home / "sessions"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        name, title = f"{workspace.name}-{number:05}", f"Task {number}"
        start = {"version": 1, "id": name, "workspace": str(workspace), "parent": None}
        events = [("session/start", start), ("user/message", {"text": title})]
        lines = [
            {"seq": seq, "time": 1, "type": kind, "data": data} for seq, (kind, data) in enumerate(events)
        ]
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        (folder / f"{name}.card").write_text(json.dumps({"version": 1, "title": title}))


def test_the_list_holds_this_workspaces_sessions_and_sees_other_writers(server, workbench):
    shelve(workbench, 2, workbench.folder / "elsewhere")
    first, _ = said(workbench, "first"), said(workbench, "second")
    api = server.start().api
    assert titles(api) == ["second", "first"]
    workbench("run", "--resume", first, "more", script=["done"])
    assert titles(api) == ["first", "second"]
    assert api.patch(f"/sessions/{first}", json={"title": "another"}).status_code == 204
    assert (titles(api, limit=1), api.get("/sessions?limit=1").json()["total"]) == (["another"], 2)


def test_bad_input_is_refused_and_changes_nothing(server, workbench):
    session, api = said(workbench, "first"), server.start().api
    refusals = {
        "whole id": api.delete(f"/sessions/{session[:8]}"),
        "no session": api.delete("/sessions/nothing"),
        "no event 999": api.post(f"/sessions/{session}/fork", json={"seq": 999}),
        "empty": api.patch(f"/sessions/{session}", json={"title": " "}),
    }
    for words, response in refusals.items():
        assert (response.status_code, words in response.json()["detail"]) == (400, True)
    assert titles(api) == ["first"]


def test_a_fork_holds_what_came_before_the_event(server, workbench):
    session = said(workbench, "first")
    workbench("run", "--continue", "second", script=["done"])
    seq = [event["seq"] for event in workbench.log() if event["type"] == "turn/start"][1]
    api = server.start().api
    fork = api.post(f"/sessions/{session}/fork", json={"seq": seq}).json()["id"]
    assert api.get(f"/sessions/{fork}/listing").json()["forked_from"] == session
    assert ["second" in api.get(f"/sessions/{name}/export").text for name in (session, fork)] == [True, False]
    assert api.get(f"/sessions/{fork}/steps/1").json()["verdict"] == "matches"


async def test_search_rename_and_export_keep_markup_as_text(server, workbench, browser):
    said(workbench, "other")
    session = said(workbench, MARKUP, reply=f"a haystack {MARKUP}")
    page = await browser.open(server.start(), "/graph")
    sessions = page.get_by_role("navigation", name="Sessions")
    await page.get_by_label("Search sessions").fill("haysta")
    await expect(sessions.get_by_role("link")).to_have_text([f"{MARKUP}a haystack {MARKUP}"])
    await browser.check_accessibility(page)

    await sessions.get_by_role("button").press("Enter")
    await page.keyboard.press("Enter")
    await page.get_by_label("Title").fill(" ")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("dialog")).to_contain_text("The title is empty")
    await browser.check_accessibility(page)
    await page.get_by_label("Title").fill("<b>new</b>")
    await page.keyboard.press("Enter")
    await expect(sessions.get_by_role("button", name="Actions for <b>new</b>")).to_be_focused()

    await page.keyboard.press("Enter")
    await page.keyboard.press("ArrowDown")
    async with page.expect_download() as started:
        await page.keyboard.press("Enter")
    download = await started.value
    assert download.suggested_filename == f"{session}.md"
    assert "a haystack" in (await download.path()).read_text()
    browser.errors[:] = [error for error in browser.errors if "status of 400" not in error]


async def test_marks_follow_the_sessions_and_a_running_one_is_stopped_to_be_deleted(
    server, workbench, model, browser
):
    page = await browser.open(server.start(), "/graph")
    sessions = page.get_by_role("navigation", name="Sessions")
    await expect(sessions).to_have_text("No sessions here yet.")
    model.script.append(call("bash", command="true", permission="danger-full-access"))
    server.api.post("/sessions", json={"text": "asks"})
    await expect(sessions.get_by_role("link", name="asks waiting")).to_be_visible()
    model.script.append(call("bash", command="sleep 600"))
    busy = server.api.post("/sessions", json={"text": "works"}).json()["id"]
    await sessions.get_by_role("link", name="works running").click()
    await expect(sessions.get_by_role("link", name="works")).to_have_attribute("aria-current", "true")

    for answer in ("Cancel", "Delete"):
        assert (workbench.home / "sessions" / f"{busy}.jsonl").exists()
        await sessions.get_by_role("button", name="Actions for works").click()
        await page.get_by_role("menuitem", name="Delete").click()
        await expect(page.get_by_role("dialog")).to_contain_text("will be stopped first")
        await page.get_by_role("dialog").get_by_role("button", name=answer).click()
        await expect(page.get_by_role("dialog")).to_have_count(0)
    await expect(sessions.get_by_role("link")).to_have_count(1)
    assert (page.url, list(workbench.home.glob(f"sessions/{busy}*"))) == (f"{server.base}/", [])


async def test_of_5000_sessions_a_page_is_drawn(server, workbench, browser):
    shelve(workbench, 5000, workbench.workspace)
    page = await browser.open(server.start(), "/graph")
    await page.get_by_role("button", name="Show more (4,950)").click()
    await expect(page.get_by_role("navigation", name="Sessions").get_by_role("link")).to_have_count(100)
