import pytest

from workbench import Bench, ToolError

ISSUES = "https://api.github.com/repos/acme/app/issues"


async def test_lists_issues_but_not_pull_requests(bench: Bench) -> None:
    pulls = [{"number": 8, "title": "Fix it", "pull_request": {}}] * 29
    bench.http(ISSUES, json=[{"number": 7, "title": "It crashes"}, *pulls])
    assert await bench.call("github_issues", repo="acme/app") == "#7 It crashes\n[More may follow on page 2.]"
    (request,) = (await bench.sent())["http"]
    assert "state=open" in request["url"]
    assert request["headers"]["authorization"].endswith("test-GITHUB_TOKEN")


async def test_reads_an_issue_with_its_comments(bench: Bench) -> None:
    issue = {"title": "It crashes", "state": "open", "comments": 1, "user": None, "body": None}
    bench.http(f"{ISSUES}/7", json=issue)
    bench.http(f"{ISSUES}/7/comments", json=[{"user": {"login": "a-user"}, "body": "Here too."}])
    text = await bench.call("github_issue", repo="acme/app", number=7)
    assert text.startswith("#7 It crashes (open, comments: 1)")
    assert text.endswith("a-user wrote:\nHere too.")


async def test_passes_on_a_refusal(bench: Bench) -> None:
    bench.http(ISSUES, json={"message": "API rate limit exceeded"}, status=403)
    with pytest.raises(ToolError, match=r"403.*rate limit"):
        await bench.call("github_issues", repo="acme/app")


async def test_sends_nothing_for_a_name_that_is_not_a_repository(bench: Bench) -> None:
    for repo in ("acme", "acme/..", "../user", "acme/app/keys?"):
        with pytest.raises(ToolError, match="pattern"):
            await bench.call("github_issues", repo=repo)
    assert (await bench.sent())["http"] == []
