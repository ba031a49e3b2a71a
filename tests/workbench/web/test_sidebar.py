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
        "empty": api.patch(f"/sessions/{session}", json={"title": " "}),
    }
    for words, response in refusals.items():
        assert (response.status_code, words in response.json()["detail"]) == (400, True)
    assert titles(api) == ["first"]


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
