import json
import threading

import pytest
from playwright.async_api import expect

from tests.harness import WORD_COUNT, mounted
from workbench.llm.scripted import Raw, call

MARKUP = "<img src=x onerror=alert(1)>"
PRICES = """
- id: llm
  config: {prices: {openai-compatible/scripted: {input: 1000, cached: 100, output: 2000}}}
"""


def counted(text, prompt, cached):
    usage = {
        "prompt_tokens": prompt,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    event = {"choices": [{"index": 0, "delta": {"content": text}, "finish_reason": "stop"}], "usage": usage}
    return Raw(f"data: {json.dumps(event)}\n\ndata: [DONE]\n\n".encode())


def latest(workbench):
    return workbench.log()[0]["data"]["id"]


def rewrite(workbench, old, new):
    path = workbench.home / "sessions" / f"{latest(workbench)}.jsonl"
    path.write_text(path.read_text().replace(old, new))


def test_each_step_gives_the_bytes_that_were_sent_and_what_changed(server, workbench, model):
    (workbench.workspace / "a.txt").write_text("one 二 \u2028")
    workbench.run(call("read", path="a.txt"), *mounted("words", WORD_COUNT))
    other = ["--model", "openai-compatible/other"]
    assert workbench("run", "--continue", *other, "again", script=["done"]).status == 0
    api, steps = server.start().api, f"/sessions/{latest(workbench)}/steps"

    assert [api.get(f"{steps}/{n}/body").content for n in range(1, 6)] == [got.body for got in model.received]
    details = [api.get(f"{steps}/{n}").json() for n in range(1, 6)]
    assert {detail["verdict"] for detail in details} == {"matches"}
    first, second, *_, switched = (detail["changes"] for detail in details)
    assert (first["first"], second["kept"], second["replaced"], second["resets"]) == (True, 1, 0, [])
    assert [message["role"] for message in second["messages"]] == ["assistant", "tool"]
    assert [reset["reason"] for reset in switched["resets"]] == ["model"]
    assert switched["config"] == {"model": ["openai-compatible/scripted", "openai-compatible/other"]}
    timeline = api.get(steps).json()["steps"]
    assert [(span["kind"], span["failed"]) for span in timeline[0]["spans"]] == [
        ("model", False),
        ("tool", False),
    ]
    assert [(step["turn"], step["reset"]) for step in timeline[-2:]] == [(1, False), (2, True)]


def test_every_part_of_the_prompt_has_its_owner(server, workbench):
    request = workbench.run(call("bash", command="echo hi")).requests[-1]
    shares = server.start().api.get(f"/sessions/{latest(workbench)}/steps/2").json()["shares"]
    sections = [share for share in shares if share["kind"] == "section"]
    assert "\n\n".join(share["text"] for share in sections) == request["messages"][0]["content"]
    assert sections[0]["owner"] == "persona"
    owners = {(share["kind"], share["name"]): share["owner"] for share in shares}
    assert (owners["tool", "read"], owners["results", "bash"]) == ("tool-read", "tool-bash")


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_other_dialects_are_encoded_as_sent_and_no_key_is_shown(server, workbench, model, provider):
    env = {"WORKBENCH_MODEL": f"{provider}/some-model", f"{provider.upper()}_API_KEY": "made-up-key"}
    assert workbench("run", "hello", env=env).status == 1  # The script is empty, so the request is refused.
    api, step = server.start(env=env).api, f"/sessions/{latest(workbench)}/steps/1"
    body, sent = api.get(f"{step}/body"), model.received[0]
    assert (body.content, f"/v1{body.headers['x-path']}") == (sent.body, sent.path)
    assert "made-up-key" in str(sent.headers)
    assert "made-up-key" not in body.text + str(body.headers) + api.get(step).text


def test_a_step_that_overflowed_has_each_attempt_and_the_reason_for_its_reset(server, workbench, model):
    (workbench.workspace / "a.txt").write_text("a long line of text\n" * 900)
    overflow = Raw(b'{"error": {"code": "context_length_exceeded", "message": "too long"}}', 400)
    workbench.run(call("read", path="a.txt"), call("read", path="a.txt"))
    again = workbench("run", "--continue", "again", script=[overflow, *["brief"] * 5])
    assert again.status == 0, again.stderr
    api, steps = server.start().api, f"/sessions/{latest(workbench)}/steps"
    step = api.get(steps).json()["steps"][3]
    assert (step["requests"], step["reset"], step["spans"][0]["failed"]) == (2, True, True)
    bodies = [api.get(f"{steps}/4/body?attempt={n}").content for n in (1, 2)]
    assert bodies == [model.received[3].body, model.received[-1].body]
    detail = api.get(f"{steps}/4").json()
    assert (detail["verdict"], detail["changes"]["resets"][0]["reason"]) == ("matches", "compaction")
    assert detail["changes"]["replaced"] > 0


def test_an_edited_or_damaged_log_is_said_to_be_so(server, workbench):
    workbench.run(call("read", path="a.txt"))
    api, steps = server.start().api, f"/sessions/{latest(workbench)}/steps"
    for path, words in {f"{steps}/9": "no request", f"{steps}/1?attempt=2": "no attempt"}.items():
        assert words in api.get(path).json()["detail"]
    assert "There is no session" in api.get("/sessions/nothing/steps").json()["detail"]
    rewrite(workbench, '"text": "go"', '"text": "stop \\ud800"')
    assert api.get(f"{steps}/1").json()["verdict"] == "differs"
    rewrite(workbench, '"text": "done"', '"text": "\\ud800"')
    assert len(api.get(steps).json()["steps"]) == 2
    rewrite(workbench, '"step/start", "data": {"step": 2}}', "")
    progress = api.get(steps).json()
    assert (len(progress["steps"]), progress["damaged"]) == (1, True)


def test_the_stream_follows_a_session_that_another_workbench_runs(server, workbench):
    workbench.run(call("read", path="a.txt"))
    with server.start().api.stream("GET", f"/sessions/{latest(workbench)}/steps/stream") as response:
        batches = (json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line)
        assert [step["step"] for step in next(batches)["steps"]] == [1, 2]
        workbench("run", "--continue", "again", script=["later"])
        batch = next(batch for batch in batches if batch["steps"][-1]["label"] == "later")
    assert (batch["steps"][0]["step"] > 1, batch["spent"]["calls"]) == (True, 3)


async def test_the_page_follows_a_running_session_and_keeps_markup_as_text(server, workbench, model, browser):
    workbench.patch(PRICES)
    page = await browser.open(server.start(), "/trajectory")
    await expect(page.get_by_text("No trajectory yet")).to_be_visible()
    go_on = threading.Event()
    model.script.extend([call(MARKUP), lambda _: go_on.wait(60) and counted(MARKUP, 1000, 750)])
    session = server.api.post("/sessions", json={"text": MARKUP}).json()["id"]
    await page.get_by_role("link", name="Trajectory").click()
    steps, panel = page.get_by_role("listbox", name="Steps"), page.get_by_role("region", name="Selected step")
    await expect(steps.get_by_role("option").nth(1)).to_contain_text("Unfinished")
    go_on.set()
    await expect(steps.get_by_role("option").nth(1)).to_contain_text(MARKUP)
    for words in ("75%", "$0.3450", "Matches the logged hash", "2 appended"):
        await expect(panel).to_contain_text(words)
    await browser.check_accessibility(page)

    await steps.press("ArrowUp")
    await expect(panel.locator(".trajectory-message")).to_have_text(f"user{MARKUP}")
    assert page.url.endswith(f"/trajectory/{session}/1")
    await panel.get_by_role("button", name="Wire").click()
    await panel.get_by_text('{"role":"user"').click()
    await expect(panel.get_by_text(f"content {MARKUP}")).to_be_visible()
    await panel.get_by_role("button", name="Prompt by plugin").click()
    await expect(panel.get_by_text("tool-bash")).to_be_visible()
    await browser.check_accessibility(page)


def lengthen(workbench, steps):
    """Repeat the second step of the latest log, which holds a tool call."""
    log = workbench.log()
    start, end = [event["seq"] for event in log if event["type"] == "step/start"][1:3]
    events = log[:start]
    for number in range(2, steps + 1):
        for event in log[start:end]:
            data = {"step": number} if event["type"].startswith("step/") else event["data"]
            events.append({**event, "seq": len(events), "time": event["time"] + number, "data": data})
    path = workbench.home / "sessions" / f"{latest(workbench)}.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path.stem


async def test_of_5000_steps_only_those_in_sight_are_drawn(server, workbench, browser):
    workbench.run(call("read", path="a.txt"), call("read", path="b.txt"))
    page = await browser.open(server.start(), f"/trajectory/{lengthen(workbench, 5000)}")
    await expect(page.get_by_role("heading", name="Step 5000")).to_be_visible()
    await expect(page.get_by_role("option", selected=True)).to_be_in_viewport()
    await page.get_by_role("button", name="Wire").click()
    await expect(page.get_by_role("button", name="Show earlier (9,960)")).to_be_visible()
    await page.get_by_role("listbox").press("Home")
    await expect(page.get_by_text("Matches the logged hash")).to_be_visible()
    assert await page.get_by_role("option").count() < 50
