"""From a first message to a revoked wish, through the pages alone."""

from playwright.async_api import expect

from genie import demo
from tests.genie.web.folders import states, write
from tests.genie.web.test_pages import button, expect_state, revoke
from tests.genie.wishes import version

NO_MODEL = {"WORKBENCH_MODEL": None, "WORKBENCH_BASE_URL": None}


async def say(page, text):
    await page.get_by_label("Message", exact=True).fill(text)
    await page.keyboard.press("Enter")


async def test_define_test_keep_review_approve_use_and_revoke(server, browser, workbench, model):
    (workbench.workspace / "notes.txt").write_text("one two three")
    model.script.extend([*demo.MAKE, *demo.COUNT, *demo.COUNT])
    page = await browser.open(server.start())
    await say(page, demo.REQUEST)
    await page.get_by_role("link", name="Open the full review").click()
    await expect(page.get_by_role("list", name="Summary")).to_contain_text("1 passed")
    await page.get_by_label("Only here").check()
    await button(page, "Approve").click()
    await expect_state(page, "active")

    await page.get_by_role("link", name="Open the session").click()
    await expect(page.get_by_text("The last tool said: The user approved word-count.")).to_be_visible()
    (granted,) = server.api.get("/wishes/word-count").json()["versions"]
    assert granted["workspace"] == str(workbench.workspace)
    await page.goto(server.base)
    await say(page, "count the words")
    await expect(page.get_by_text("The last tool said: 3")).to_be_visible()

    await page.goto(f"{server.base}/wish")
    await expect(page.get_by_role("region", name="Approved")).to_contain_text("1 use")
    await page.get_by_role("link", name="word-count").click()
    await revoke(page)
    await expect_state(page, "revoked")
    await page.goto(server.base)
    await say(page, "count them again")
    await expect(page.get_by_text("The last tool said:")).to_contain_text("word_count")


async def test_the_tour_ends_at_a_review_and_leaves_no_model_and_no_files(server, browser, workbench):
    page = await browser.open(server.start(env=NO_MODEL))
    await button(page, "Take the tour").click()
    await expect(page.get_by_text("This model is scripted.")).to_be_visible()
    await page.get_by_role("link", name="Open the full review").click()
    await expect(page.get_by_role("list", name="Summary")).to_contain_text("1 passed")
    await button(page, "Reject").click()
    await page.get_by_role("link", name="Open the session").click()
    await expect(page.get_by_text("The script has ended.")).to_be_visible()

    assert states(server.api) == {"word-count": "revoked"}
    listed = server.api.get("/models").json()
    assert (listed["current"], listed["models"]) == (None, [])
    assert list(workbench.workspace.iterdir()) == []


async def test_the_tour_leaves_a_wish_of_the_same_name_alone(server, browser, workbench):
    write(workbench, demo.NAME, **version("mine"))
    started = server.start(env=NO_MODEL).api.post("/tour").json()
    page = await browser.open(server, f"/s/{started['id']}")
    await expect(page.get_by_text("The script has ended.")).to_be_visible()
    assert "mine" in (workbench.home / "wishes" / demo.NAME / "plugin.py").read_text()
