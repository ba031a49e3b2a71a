import json

import pytest
from playwright.async_api import expect

from workbench.llm.scripted import Raw

KEY = "made-up-key-0123456789"
NO_MODEL = {"WORKBENCH_MODEL": None, "WORKBENCH_BASE_URL": None}
REFUSAL = Raw(json.dumps({"error": {"message": f"<b>bad</b> key {KEY}"}}).encode(), 401)


def stored(workbench):
    return [name for name in ("keys.json", "model.json") if (workbench.home / name).exists()]


async def test_a_local_model_is_set_up_used_at_once_and_kept(server, browser, workbench, model):
    model.script.extend([REFUSAL, "OK", "Hello from the local model."])
    page = await browser.open(server.start(env=NO_MODEL))
    await expect(page.get_by_role("heading", name="Welcome")).to_be_visible()
    await page.get_by_label("Provider").select_option("openai-compatible")
    await page.get_by_label("Server URL").fill(model.url)
    await page.get_by_label("API key").fill(KEY)
    await page.get_by_role("textbox", name="Model").fill("small")
    await browser.check_accessibility(page)
    assert not model.received

    await page.get_by_role("button", name="Test and save").click()
    await expect(page.get_by_text("Nothing was saved.")).to_contain_text("<b>bad</b> key")
    assert KEY not in await page.locator("main").text_content()
    assert stored(workbench) == []

    await page.get_by_role("button", name="Test and save").click()
    await page.get_by_label("Message", exact=True).fill("hello")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Hello from the local model.")).to_be_visible()
    assert KEY not in server.api.get("/models").text + server.stop()

    assert workbench.run(env=NO_MODEL).requests[0]["model"] == "small"
    assert {received.headers["authorization"] for received in model.received} == {f"Bearer {KEY}"}
    holders = [
        path for path in workbench.home.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("keys.json", 0o600)]


def test_a_hosted_provider_takes_a_key_and_saving_asks_no_server(server, workbench, model):
    api = server.start(env={"WORKBENCH_MODEL": None}).api
    saved = api.put("/models/current", json={"provider": "deepseek", "model": "other", "key": f" {KEY}\n"})
    assert (saved.json()["current"], KEY in saved.text, model.received) == ("deepseek/other", False, [])
    workbench.run(env={"WORKBENCH_MODEL": None})
    assert (model.requests[0]["model"], model.received[0].headers["authorization"]) == (
        "other",
        f"Bearer {KEY}",
    )
    assert workbench.run().requests[0]["model"] == "scripted"


def test_a_bad_choice_is_named_stores_nothing_and_never_quotes_the_key(server, workbench, model):
    api = server.start(env=NO_MODEL).api
    good = {"provider": "openai-compatible", "model": "small", "url": model.url, "key": KEY}
    for change, advice in [
        ({"model": None}, "model: Field required"),
        ({"model": "two words"}, "model: "),
        ({"key": [KEY]}, "key: "),
        ({"key": f"{KEY} and more"}, "one word"),
        ({"provider": "openai-compatibel"}, "Did you mean"),
        ({"provider": "deepseek"}, "comes from its row"),
        ({"url": None}, "needs the URL"),
        ({"url": "not a url"}, "http://"),
        ({"url": f"{model.url}?key={KEY}"}, "without a password"),
        ({"url": model.url.replace("//", f"//me:{KEY}@")}, "without a password"),
    ]:
        body = {name: value for name, value in {**good, **change}.items() if value}
        for response in (api.post("/models/test", json=body), api.put("/models/current", json=body)):
            assert (response.is_client_error, advice in response.text) == (True, True), response.text
            assert KEY not in response.text
    assert (stored(workbench), model.received) == ([], [])


@pytest.mark.parametrize(
    ("env", "cause"),
    [({}, "WORKBENCH_MODEL"), ({"WORKBENCH_MODEL": None, "DEEPSEEK_API_KEY": "made-up"}, "DEEPSEEK_API_KEY")],
)
def test_a_choice_that_a_variable_would_outrank_is_refused(server, workbench, env, cause):
    choice = {"provider": "deepseek", "model": "other", "key": KEY}
    refused = server.start(env=env).api.put("/models/current", json=choice)
    assert (refused.status_code, cause in refused.text, stored(workbench)) == (400, True, [])


def test_a_damaged_choice_is_named_and_can_be_made_again(server, workbench, model):
    workbench.home.mkdir()
    (workbench.home / "model.json").write_text("{")
    assert "model.json is damaged" in workbench("run", "go", env=NO_MODEL).stderr
    api = server.start(env=NO_MODEL).api
    assert "damaged" in api.get("/models").json()["problem"]
    api.put("/models/current", json={"provider": "openai-compatible", "model": "small", "url": model.url})
    assert api.get("/models").json()["current"] == "openai-compatible/small"
