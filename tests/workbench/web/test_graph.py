import pytest
from playwright.async_api import expect

from tests.harness import WORD_COUNT, mounted

MARKUP = "<img src=x onerror=alert(1)>"
ROWS = f"""
- insert:
    - id: clock
      name: ./clock.py
      config: {{api_key: made-up-key, zone: !env ZONE, face: "{MARKUP}"}}
    - {{id: alarm, name: ./alarm.py}}
    - {{id: lonely, name: ./lonely.py}}
    - {{id: broken, name: ./broken.py}}
    - {{id: spare, name: ./clock.py, disabled: true}}
- {{id: loop, config: {{max_steps: 77}}}}
"""
PLUGINS = {
    "clock": "def apply(ctx, config): ctx.provide('time', config)",
    "alarm": "inject = ['time', 'prompt']\ndef apply(ctx): ctx.prompt.section('alarm', 'Ring.')",
    "lonely": "inject = ['friend']\ndef apply(ctx): pass",
    "broken": f"def apply(ctx): raise ValueError('{MARKUP} sk-madeup123456')",
}


@pytest.fixture
def served(server, workbench):
    workbench.patch(ROWS)
    for name, code in PLUGINS.items():
        (workbench.home / f"{name}.py").write_text(code)
    return server.start(env={"ZONE": "value-of-the-variable"})


def test_the_graph_has_states_edges_and_layers_but_no_secret(served):
    response = served.api.get("/graph")
    graph = response.json()
    nodes = {node["id"]: node for node in graph["plugins"]}
    states = [nodes[name]["state"] for name in ("clock", "lonely", "broken", "spare")]
    assert states == ["active", "pending", "failed", "off"]
    assert nodes["alarm"]["injects"][0] == {"service": "time", "provider": "clock", "live": True}
    assert nodes["lonely"]["injects"] == [{"service": "friend", "provider": None, "live": False}]
    assert nodes["alarm"]["effects"] == ["prompt section alarm"]
    assert nodes["loop"]["changed_by"] == [nodes["clock"]["layer"]] == graph["layers"][-1:]
    assert "cordis.patch.yml:" in nodes["loop"]["config"][0]["place"]
    assert [item["value"] for item in nodes["clock"]["config"][:2]] == ['"<hidden>"', '"!env ZONE"']
    for secret in ("made-up-key", "value-of-the-variable", "sk-madeup", served.token):
        assert secret not in response.text
    assert {item["provider"] for node in nodes.values() for item in node["injects"]} <= {*nodes, None}


async def test_selecting_by_mouse_or_keyboard_shows_details_as_text_and_lights_edges(served, browser):
    page = await browser.open(served, "/graph")
    details = page.get_by_role("complementary", name="Details")
    await page.get_by_role("button", name="alarm (active)").click()
    await expect(page.locator(".graph-edges .provider")).to_have_count(2)
    await details.get_by_role("button", name="clock").click()
    await expect(details).to_contain_text(f'face: "{MARKUP}"')
    await expect(page.locator(".graph-edges .consumer")).to_have_count(1)
    await browser.check_accessibility(page)

    await page.get_by_role("button", name="lonely (waiting)").focus()
    await page.keyboard.press("ArrowRight")
    await page.keyboard.press("Enter")
    await expect(details).to_contain_text(f"ValueError: {MARKUP}")
    await page.reload()
    await expect(details.get_by_role("heading", name="broken")).to_be_visible()
    await page.get_by_label("Filter plugins").fill("waiting")
    await expect(page.locator(".graph-node")).to_have_count(1)


async def test_a_prototype_appears_and_goes_and_100_plugins_fit_a_phone(server, workbench, model, browser):
    workbench.patch("\n".join(f"- insert: [{{id: extra-{n}, name: ./extra.py}}]" for n in range(45)))
    (workbench.home / "extra.py").write_text("inject = ['tools']\ndef apply(ctx): pass")
    page = await browser.open(server.start(), "/graph")
    await page.set_viewport_size({"width": 390, "height": 800})
    await expect(page.locator(".graph-node").nth(100)).to_be_attached()
    assert await page.locator(".graph-main").evaluate("main => main.scrollWidth <= main.clientWidth")

    model.script.extend([*mounted("words", WORD_COUNT), "done"])
    session = server.api.post("/sessions", json={"text": "go"}).json()["id"]
    prototypes = page.get_by_role("region", name="prototypes")
    await prototypes.get_by_role("button", name="prototype:words (active)").click()
    await expect(page.get_by_role("complementary", name="Details")).to_contain_text("tool word_count")
    server.api.delete(f"/sessions/{session}").raise_for_status()
    await expect(prototypes).to_have_count(0)
