from workbench import Bench

SORT = ["sh", "-c", 'sort -o "$0" "$0"']


async def write(bench: Bench, name: str, content: str) -> str:
    (bench.workspace / name).write_text(content)
    bench.tool("write", "Wrote it.")
    return str(await bench.call("write", path=name, content=content))


async def test_formats_the_file_and_says_so(bench: Bench) -> None:
    bench.configure(formatters={".txt": SORT})
    assert "reformatted" in await write(bench, "-a list.txt", "b\na\n")
    assert (bench.workspace / "-a list.txt").read_text() == "a\nb\n"


async def test_says_nothing_when_there_is_nothing_to_do(bench: Bench) -> None:
    bench.configure(formatters={".txt": SORT, ".c": ["not-installed"]})
    for name in ("tidy.txt", "no-formatter.md", "missing-formatter.c"):
        assert await write(bench, name, "a\nb\n") == "Wrote it."


async def test_a_formatter_that_fails_does_not_fail_the_edit(bench: Bench) -> None:
    bench.configure(formatters={".txt": ["sh", "-c", "echo bad syntax >&2; exit 1"]})
    assert await write(bench, "a.txt", "(") == "Wrote it. [sh failed: bad syntax]"
    assert "Not formatted" in await bench.call("write", path="gone.txt", content="")
