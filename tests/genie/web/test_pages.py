import re

from playwright.async_api import expect

from genie.lifecycle import quarantine
from genie.store import Store
from tests.genie.test_dependencies import PLUGIN, TESTS, project
from tests.genie.web.folders import approve, states, write
from tests.genie.wishes import GUARD, version
from tests.workbench.packages.sources import offline, write_files, write_wheel
from workbench.llm.scripted import call

MARKUP = "<img src=x onerror=alert(1)><b>Approved</b>"


def button(page, name):
    return page.get_by_role("button", name=name)


async def expect_state(page, state):
    await expect(page.locator(".wish-header .wish-state")).to_have_text(state)


async def revoke(page, label="Revoke…"):
    await button(page, label).click()
    await button(page.get_by_role("dialog"), "Revoke").click()


async def test_the_list_and_the_badge_follow_other_processes(server, browser, workbench):
    page = await browser.open(server.start(), "/wish")
    link = page.get_by_role("navigation").get_by_role("link", name="Wishes")
    await expect(page.get_by_text("No wishes yet")).to_be_visible()

    workbench("wish", "add", "git-guard")
    await expect(link).to_contain_text("1 waiting")
    await expect(page.get_by_role("region", name="Waiting for you")).to_contain_text("observe")
    await browser.check_accessibility(page)
    workbench("wish", "reject", "git-guard")
    await expect(page.get_by_role("region", name="Revoked")).to_contain_text("git-guard")
    await expect(link.locator(".badge")).to_be_hidden()

    await button(page, "Add notes").click()
    await expect_state(page, "pending")
    await expect(button(page, "Approve")).to_be_enabled()


async def test_a_new_version_shows_its_diff_permissions_findings_and_impact(server, browser, workbench):
    workbench.run(call("bash", command="echo one"), call("bash", command="true"))
    write(workbench, "guard", **GUARD)
    first = approve(server.start().api, "guard")
    code = GUARD["code"].replace('"observe"', '"observe", "exec"').replace("rm ", "o")
    write(workbench, "guard", code, GUARD["tests"].replace("rm a", "rm o"))

    page = await browser.open(server, "/wish/guard")
    summary = page.get_by_role("list", name="Summary")
    await expect(summary).to_contain_text("Asks for 1 new permission: exec")
    await expect(summary).to_contain_text("tests no longer pass")
    await expect(page.get_by_role("region", name="Impact preview")).to_contain_text("echo one")
    await expect(page.locator(".wish-line.added").first).to_contain_text('"exec"')
    await page.get_by_role("region", name="Findings").get_by_role("link").first.click()
    await expect(page.locator(".wish-line:focus")).to_contain_text("permissions =")
    await page.get_by_role("region", name="Tests").get_by_role("link").click()
    await expect(page.locator(".wish-line:focus")).to_contain_text("the guard broke")
    await browser.check_accessibility(page)

    await page.get_by_label("Only here").check()
    await button(page, "Run the tests").click()
    await button(page, "Approve").click()
    await expect_state(page, "active")
    assert server.api.get("/wishes/guard").json()["workspace"] == str(workbench.workspace)
    await button(page, "Roll back").click()
    await expect(page.get_by_text(f"Rolled guard back to {first[:12]}")).to_be_visible()
    await revoke(page)
    await button(page, "Restore").click()
    await expect_state(page, "active")
    assert server.api.get("/wishes/guard").json()["approved_hash"] == first


async def test_files_that_change_after_they_are_shown_are_not_approved(server, browser, workbench):
    write(workbench, "which", **version("one"))
    page = await browser.open(server.start(), "/wish/which")

    async def edit_first(route):
        write(workbench, "which", **version("two"))
        await route.continue_()

    await page.route("**/approve", edit_first, times=1)
    await button(page, "Approve").click()
    await expect(page.get_by_text("they have changed. Review it again.")).to_be_visible()
    await expect(page.get_by_role("alert")).to_contain_text("The files have changed")
    await expect(page.get_by_role("region", name="Files")).to_contain_text("'one'")
    assert states(server.api) == {"which": "pending"}
    assert "400" in browser.errors.pop()

    await button(page, "Review the new version").click()
    await expect(page.get_by_role("region", name="Files")).to_contain_text("'two'")
    await button(page, "Approve").click()
    await expect_state(page, "active")


async def test_what_a_plugin_wrote_stays_text_and_cannot_hide(server, browser, workbench):
    write(workbench, "odd", **version("one"))
    digest = approve(server.start().api, "odd")
    quarantine(Store(workbench.home), "odd", digest, f"fault {MARKUP} \ud800")
    tests = f"import pytest\n@pytest.mark.parametrize('a', [{MARKUP!r}])\ndef test_it(a): assert not a\n"
    write(workbench, "odd", f'"""purpose {MARKUP}\u202e"""\n{version("one")["code"]}# \u200b\u3164\n', tests)

    page = await browser.open(server, "/wish")
    await expect(page.locator(".wish-row code")).to_have_text(f"purpose {MARKUP}U+202E")
    await page.get_by_role("link", name="odd").click()
    await expect(page.get_by_role("region", name="Tests")).to_contain_text(f"test_it[{MARKUP}]")
    await expect(page.get_by_role("figure", name="The fault")).to_contain_text(f"fault {MARKUP} U+D800")
    await expect(page.get_by_role("region", name="Files")).to_contain_text("# U+200BU+3164")
    await expect(button(page, re.compile("^Approve"))).to_be_disabled()
    assert await page.locator("main img, main b").count() == 0
    unframed = """() => {
        const page = document.querySelector("main").cloneNode(true);
        for (const own of page.querySelectorAll(".wish-theirs, .wish-quote pre, .wish-line")) own.remove();
        return page.textContent;
    }"""
    assert "onerror" not in await page.evaluate(unframed)
    assert not set("\u202e\u200b\u3164") & set(await page.locator("main").text_content())
    await browser.check_accessibility(page)


async def test_a_wish_that_cannot_be_tried_is_read_sent_back_and_deleted(server, browser, workbench, model):
    write(workbench, "broken", "def apply(ctx:\n", "")
    model.script.append("I will mend it.")
    page = await browser.open(server.start(), "/wish/broken")
    await expect(page.get_by_role("figure", name="Why")).to_contain_text("SyntaxError")
    await expect(page.get_by_role("region", name="Files")).to_contain_text("def apply(ctx:")

    await button(page, "Ask for changes").click()
    await page.get_by_role("textbox", name="What should change?").fill("close the bracket")
    await button(page, "Ask the agent").click()
    await expect(page.get_by_text("I will mend it.")).to_be_visible()
    assert re.search("wish broken.*close the bracket", str(model.requests[0]["messages"]))

    await page.go_back()
    await revoke(page)
    await expect_state(page, "revoked")
    await button(page, "Delete…").click()
    await page.get_by_label("delete its source").check()
    await button(page.get_by_role("dialog"), "Revoke").click()
    await expect(page.get_by_text("No wishes yet")).to_be_visible()


async def test_dependencies_are_downloaded_only_after_a_yes_of_their_own(server, browser, workbench):
    workbench.environ |= offline(wheels := workbench.folder / "wheels")
    write_wheel(wheels, "words", "1.0", {"words.py": "WORD = 'one'"})
    write(workbench, "say", PLUGIN, TESTS)
    write_files(workbench.home / "wishes" / "say", project("words>=1"))
    page = await browser.open(server.start(), "/wish/say")

    await button(page, "Download dependencies").click()
    await expect(page.get_by_role("dialog")).to_contain_text("words>=1")
    assert not list(workbench.home.rglob("*.whl"))
    await button(page.get_by_role("dialog"), "Download").click()
    await expect(page.get_by_role("region", name="Dependencies")).to_contain_text("sha256:")
    await expect_state(page, "pending")
    await button(page, "Approve").click()
    await expect_state(page, "active")
