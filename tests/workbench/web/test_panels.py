"""Plugins' panels, in a real browser."""

import json
import time

from playwright.async_api import expect

from tests.harness import mounted
from tests.sandbox.confinement.scene import PATIENCE
from workbench.llm.scripted import call

NOTES = """
from pathlib import Path
inject = ["panels"]
permissions = ["workspace:write"]

def apply(ctx):
    def draw():
        notes = Path("notes").read_text().splitlines() if Path("notes").exists() else []
        return [f"{len(notes)} notes", *notes, [{"field": "Note"}, {"button": "Add"}]]

    def press(action, fields):
        with open("notes", "a") as file:
            print(fields["Note"], file=file)

    ctx.panels.add("Notes", draw, press)
"""
NOTES_TESTS = """
async def test_adds_a_note(bench):
    assert "milk" in await bench.panel("Notes", press="Add", fields={"Note": "milk"})
"""
MARKUP = "<img src=/x onerror=alert(1)><a href=/y>z</a>"
MARKED_UP = f"""
inject = ["panels"]
TEXT = {MARKUP!r}

def apply(ctx):
    blocks = [TEXT, {{"table": [[TEXT], [TEXT]]}}, {{"progress": 0.5}}]
    blocks += [{{kind: TEXT}} for kind in ("heading", "code", "field", "button")]
    ctx.panels.add(TEXT, lambda: blocks)
    ctx.panels.add("Broken", lambda: [{{"html": TEXT}}])
"""


def turn(server, *script):
    """A turn in a new session. Gives its id, and what the model was told for each call."""
    server.workbench.model.script.extend([*script, "done"])
    session = server.api.post("/sessions", json={"text": "go"}).json()["id"]
    log, deadline = server.workbench.home / f"sessions/{session}.jsonl", time.monotonic() + PATIENCE
    while '"turn/end"' not in (text := log.read_text()) or not text.endswith("\n"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    events = map(json.loads, text.splitlines())
    return session, [event["data"]["content"] for event in events if event["type"] == "tool/result"]


def frame_of(page, title):
    return page.get_by_title(f"Panel: {title}").content_frame


async def test_a_prototypes_panel_calls_back_shows_only_in_its_session_and_goes_with_it(server, browser):
    session, _ = turn(server.start(), *mounted("notes", NOTES))
    other, _ = turn(server)
    assert server.api.get(f"/sessions/{other}/panels").json() == []
    press = {"panel": "Notes", "action": "Add", "fields": {"Note": "x"}}
    assert server.api.post(f"/sessions/{other}/panels/press", json=press).status_code == 400

    page = await browser.open(server, f"/s/{session}")
    frame = frame_of(page, "Notes")
    await frame.get_by_label("Note").fill("buy milk")
    await frame.get_by_label("Note").press("Enter")
    await expect(frame.locator("p")).to_have_text(["1 notes", "buy milk"])
    await expect(frame.get_by_label("Note")).to_be_focused()
    await expect(frame.get_by_label("Note")).to_be_empty()
    await browser.check_accessibility(page)

    server.workbench.model.script.extend([call("cordis_stop", id="notes"), "done"])
    server.api.post(f"/sessions/{session}/messages", json={"text": "stop it"})
    await expect(page.locator("iframe")).to_have_count(0)


async def test_markup_stays_text_and_the_frame_reaches_nothing(server, browser):
    session, _ = turn(server.start(), *mounted("marked-up", MARKED_UP))
    page = await browser.open(server, f"/s/{session}")
    frame = frame_of(page, MARKUP)
    await expect(frame.get_by_text(MARKUP)).to_have_count(7)
    await expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    await expect(page.locator("#session-panels [role=alert]:visible")).to_contain_text("is not a panel block")
    assert (
        await frame.locator("a, img").count() + await page.locator("#session-panels :is(a, img)").count() == 0
    )
    assert browser.errors == []

    # No plugin can run script there. If one could, these would still be refused.
    for attempt in ("parent.document.title", "localStorage.token", "fetch('/')", "top.location = '/x'"):
        script = f"async () => {{ try {{ await ({attempt}) }} catch {{ return 'refused' }} }}"
        assert await frame.locator("main").evaluate(script) == "refused", attempt
    browser.errors.clear()


def test_a_wishs_panel_is_reviewed_mounts_headless_and_obeys_the_sessions_mode(server, workbench):
    workbench.keep("notes", NOTES, NOTES_TESTS)
    assert "panels.add(Notes, draw, press)" in workbench("wish", "show", "notes").stdout
    workbench.approve("notes")
    workbench.run()
    assert workbench.states() == {"notes": "active"}
    api = server.start().api
    for mode, status in (("workspace-write", 204), ("read-only", 400)):
        path = f"/sessions/{api.post('/sessions', json={'permission': mode}).json()['id']}/panels"
        press = {"panel": "Notes", "action": "Add", "fields": {"Note": mode}}
        assert api.post(f"{path}/press", json=press).status_code == status
        assert api.get(path).json()[0]["blocks"][:2] == ["1 notes", "workspace-write"]
