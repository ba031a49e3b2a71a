import pytest

from workbench.errors import UsageError
from workbench.packages.git import Remote, parse_remote


@pytest.mark.parametrize(
    ("source", "remote"),
    [
        ("github:owner/repo", Remote("https://github.com/owner/repo.git")),
        ("github:owner/repo.git#v1.2", Remote("https://github.com/owner/repo.git", "v1.2")),
        ("git+https://example.invalid/a.git", Remote("https://example.invalid/a.git")),
        ("git@example.invalid:a/b.git", Remote("git@example.invalid:a/b.git")),
        ("./folder", None),
        ("name>=1.0", None),
        ("name@file:///a.whl", None),
        ("--upload-pack=x", None),
    ],
)
def test_tells_git_urls_from_other_sources(source, remote):
    assert parse_remote(source) == remote


@pytest.mark.parametrize(
    "source",
    ["ext::true", "ssh://-oOption=1/a", "github:-a/b", "github:a", "file:///a#--option", "ftp://a/b"],
)
def test_a_url_cannot_become_an_option_or_a_command(source):
    with pytest.raises(UsageError, match="not a git URL"):
        parse_remote(source)


def test_a_token_in_a_url_is_never_shown():
    assert "made-up" not in str(parse_remote("https://me:made-up@example.invalid/a.git"))
