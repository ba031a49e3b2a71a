import re
import sys

import httpx2
import pytest
from playwright.async_api import expect

ROUTE = """
from fastapi import APIRouter
inject = ["web"]

def apply(ctx):
    router = APIRouter()
    router.get("/mine")(lambda: "private")
    router.get("/broken")(lambda: 1 / 0)
    ctx.web.routes(router)
"""


@pytest.fixture
def stranger(server, workbench):
    workbench.patch("- insert: [{id: mine, name: ./mine.py}]")
    (workbench.home / "mine.py").write_text(ROUTE)
    with httpx2.Client(base_url=server.start().base, verify=False, trust_env=False) as client:
        yield client


def test_every_route_needs_the_token_also_one_that_a_plugin_adds(server, stranger):
    paths = server.api.get("/openapi.json").json()["paths"]
    assert "/api/mine" in paths
    for path, methods in {**paths, "/api/openapi.json": ["get"], "/%61pi/mine": ["get"]}.items():
        for method in methods:
            for headers in ({}, {"authorization": "Bearer wrong"}):
                assert (
                    stranger.request(method, re.sub(r"{.*?}", "x", path), headers=headers).status_code == 401
                )
    assert server.api.get("/mine").json() == "private"
    assert server.token not in stranger.get("/").text + stranger.get("/enter/guess").headers["location"]


@pytest.mark.parametrize(
    "headers", [{"host": "other.example"}, {"origin": "http://other.example"}, {"origin": "null"}]
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(server, headers):
    api = server.start().api
    assert (api.get("/views", headers=headers).status_code, api.get("/views").status_code) == (403, 200)


def test_a_route_that_fails_is_named_without_a_traceback(server, stranger):
    assert server.api.get("/broken").status_code == 500
    assert "ZeroDivisionError" in server.stop()


def test_a_port_in_use_gets_a_clear_message(server, workbench):
    ran = workbench("web", "--no-open", "--port", server.start().port)
    assert (ran.status, ran.stdout) == (1, "")
    assert f"Port {server.port} is in use" in ran.stderr


def test_the_browser_is_opened_with_a_link_that_works_once_and_is_not_the_token(workbench):
    fake = workbench.folder / "browser.py"
    fake.write_text("import sys\nprint(sys.argv[1], file=sys.stderr, flush=True)")
    process = workbench.start("web", "--port", 0, env={"BROWSER": f"{sys.executable} {fake} %s"})
    try:
        token, link = (
            process.stdout.readline().strip().partition("token=")[2],
            process.stderr.readline().strip(),
        )
        locations = [httpx2.get(link, trust_env=False).headers["location"] for _ in range(2)]
    finally:
        process.terminate()
        process.communicate()
    assert (token in link, locations) == (False, [f"/?token={token}", "/"])


async def test_the_page_takes_the_token_out_of_the_address_and_forbids_markup(server, browser):
    page = await browser.open(server.start(), "/nowhere")
    await expect(page.get_by_text("There is no such page.")).to_be_visible()
    assert page.url == f"{server.base}/nowhere"
    await browser.check_accessibility(page)
    assert (
        await page.evaluate("try { document.body.innerHTML = '<b>x</b>' } catch { 'refused' }") == "refused"
    )
    browser.errors[:] = [error for error in browser.errors if "TrustedHTML" not in error]
