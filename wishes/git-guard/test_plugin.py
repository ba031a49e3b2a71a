from workbench import Bench

DESTRUCTIVE = [
    "git push --force",
    "git push -uf origin main",
    "git push origin +main",
    "git push origin :old",
    "git push origin $(git branch --show-current) --force-with-lease",
    "git -C $(pwd)/sub -c a=b reset --har HEAD~",
    "cd sub && GIT_TRACE=1 /usr/bin/git 'reset' \\\n --hard 2>&1 | tail",
    "make # don't stop\ngit clean -xfd",
    "if true; then git checkout -- a.py; fi",
    "undo() { git checkout .; }",
    "git switch -f main",
    "git restore a.py",
    "git branch | xargs -n 1 git branch -D",
    "sudo bash -lc 'git stash clear'",
    'echo "$(git stash drop)"',
    "echo `git reflog expire --all`",
    "eval git reset --hard",
    "bash <<EOF\ngit reset --hard\nEOF",
]
HARMLESS = [
    "git",
    "git push -u origin fix-f --follow-tags",
    "git push --force --dry-run",
    "git push && rm -f log",
    "git reset --soft HEAD~ # not git reset --hard",
    "git clean -nfd",
    "git checkout -b fix",
    "git restore --staged a.py",
    "git branch -d merged",
    "git stash pop",
    "echo git reset --hard",
    "echo '$(git reset --hard)'",
    "git commit -m 'Explain why; git push --force is bad'",
    "git commit -m \"$(cat <<'EOF'\nDon't run\ngit reset --hard\nEOF\n)\"",
    "echo 'never closed",
]


async def test_denies_destructive_commands_however_they_are_written(bench: Bench) -> None:
    for command in DESTRUCTIVE:
        assert await bench.denied("bash", command=command), command


async def test_leaves_ordinary_work_alone(bench: Bench) -> None:
    for command in HARMLESS:
        assert not await bench.denied("bash", command=command), command


async def test_a_subcommand_can_be_allowed(bench: Bench) -> None:
    bench.configure(allow=["clean"])
    assert not await bench.denied("bash", command="git clean -fd")
    assert await bench.denied("bash", command="git clean -fd; git reset --hard")
