import json
import shutil
from importlib.metadata import version

import pytest

from tests.workbench.packages.sources import commit, offline, write_wheel
from workbench.llm.scripted import call

PATCH = "- insert: [{id: hello, name: ./plugin.py}]\n"
PLUGIN = '''
inject = ["tools"]

def apply(ctx):
    @ctx.tools.register
    def hello() -> str:
        """Say hello."""
        return WORD
'''


@pytest.fixture
def package(workbench):
    """Writes the wheel of the package `hello` where pip finds it."""
    wheels = workbench.folder / "wheels"
    workbench.environ |= offline(wheels)

    def write(first_line='WORD = "hi"', *, patch=PATCH, release="1.0", bundle="hello", requires=()):
        files = {
            "hello/__init__.py": "",
            "hello/cordis.patch.yml": patch,
            "hello/plugin.py": first_line + PLUGIN,
            "hello/helper.py": 'WORD = "helped"',
        }
        return write_wheel(wheels, "hello", release, files, requires, bundle)

    return write


def succeed(workbench, *arguments):
    ran = workbench(*arguments)
    assert ran.status == 0, ran.stdout + ran.stderr
    return ran.stdout


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_new_package_passes_its_tests_and_is_added_as_a_copy(workbench, package):
    succeed(workbench, "plugin", "new", "my-plugin")
    assert "1 passed" in succeed(workbench, "plugin", "test", "my-plugin")
    assert "your full rights" in succeed(workbench, "plugin", "add", "my-plugin")
    source = workbench.workspace / "my-plugin/my_plugin/plugin.py"
    source.write_text(source.read_text().replace("Hello", "Edited"))
    assert workbench.run(call("my_plugin_greet", name="you")).results == ["Hello, you!"]
    assert workbench("plugin", "test", "my-plugin").status == 1
    assert "not empty" in workbench("plugin", "new", "my-plugin").stderr

    succeed(workbench, "plugin", "remove", "my-plugin")
    assert "my-plugin" not in succeed(workbench, "--dump-config")
    assert not list(workbench.home.rglob("plugin.py"))


def test_adds_a_tag_of_a_git_repository_to_one_profile(workbench, package):
    succeed(workbench, "plugin", "new", "greeter")
    url = commit(workbench.workspace / "greeter", tag="v1")
    succeed(workbench, "plugin", "add", f"{url}#v1", "--profile", "chat")
    assert "bundle greeter" in succeed(workbench, "--dump-config")
    assert "greeter" not in succeed(workbench, "--profile", "headless", "--dump-config")
    [listed] = json.loads(succeed(workbench, "plugin", "list", "--json"))
    assert (listed["name"], listed["profiles"]) == ("greeter", ["chat"])
    assert "greeter" not in succeed(workbench, "plugin", "list", "--profile", "headless")
    assert workbench("plugin", "remove", "greeter", "--profile", "headless").status == 1


def test_a_requirement_brings_its_libraries_but_not_another_workbench(workbench, package):
    library = "import importlib.metadata\nWORD = importlib.metadata.version('words')"
    write_wheel(workbench.folder / "wheels", "words", "2.5", {"words.py": library})
    patch = PATCH.replace("./plugin.py", "hello.plugin")
    package("from words import WORD", patch=patch, requires=["words", "cordis-workbench"])
    succeed(workbench, "plugin", "add", "hello>=1")
    assert workbench.run(call("hello")).results == ["2.5"]
    assert not list(workbench.home.glob("packages/*/workbench"))


def test_a_library_that_clashes_with_the_workbenchs_is_refused(workbench, package):
    write_wheel(workbench.folder / "wheels", "watchdog", "0.1", {"watchdog.py": ""})
    ran = workbench("plugin", "add", package(requires=["watchdog==0.1"]))
    assert f"needs watchdog 0.1, but {version('watchdog')}" in ran.stderr
    assert not workbench.home.exists()


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"bundle": None}, "declares no bundle"),
        ({"patch": "- insert: ["}, "hello/cordis.patch.yml:"),
        ({"patch": "- {id: sandbox, disabled: true}"}, "policy row"),
        ({"first_line": "1 / 0"}, "ZeroDivisionError"),
        ({"first_line": "import os; os._exit(0)"}, "ends the process"),
    ],
)
def test_a_failed_add_changes_nothing(workbench, package, flaw, message):
    ran = workbench("plugin", "add", package(**flaw))
    assert ran.status == 1 and message in ran.stderr, ran.stderr
    assert not workbench.home.exists()


def test_a_failed_update_keeps_the_old_version_and_a_good_one_replaces_it(workbench, package):
    succeed(workbench, "plugin", "add", package())
    before = contents(workbench.home)
    (workbench.workspace / "pyproject.toml").write_text("not toml")
    assert "Cannot get or build" in workbench("plugin", "add", ".").stderr
    assert workbench("plugin", "add", package("1 / 0", release="1.1")).status == 1
    assert contents(workbench.home) == before
    succeed(workbench, "plugin", "add", package("from helper import WORD", release="1.2"))
    assert workbench.run(call("hello")).results == ["helped"]
    assert len(list(workbench.home.glob("packages/*/"))) == 1


def test_neither_a_dump_nor_safe_mode_imports_a_package_and_a_broken_one_stops_nothing(workbench, package):
    mark = workbench.folder / "imported"
    succeed(workbench, "plugin", "add", package(f"open({str(mark)!r}, 'w').close()"))
    mark.unlink()
    workbench.patch("- {id: hello, disabled: false}")
    assert "bundle hello" in succeed(workbench, "--dump-config")
    assert "hello" not in workbench.run(options=["--safe-mode"]).tools
    assert not mark.exists()

    [folder] = workbench.home.glob("packages/*/hello")
    (folder / "plugin.py").write_text("1 / 0")
    assert "ZeroDivisionError" in workbench.run().stderr
    shutil.rmtree(folder)
    assert "bundle hello is left out" in workbench.run().stderr
    assert "Mend this" in succeed(workbench, "plugin", "remove", "hello")


def test_a_bundle_in_the_environment_is_mounted_too(workbench, package):
    site = workbench.folder / "site"
    shutil.unpack_archive(package(), site, "zip")
    workbench.environ["PYTHONPATH"] = str(site)
    assert workbench.run(call("hello")).results == ["hi"]
    assert "with pip" in workbench("plugin", "remove", "hello").stderr


@pytest.mark.parametrize("source", ["--target=x", "-e", "missing.whl", "./missing"])
def test_a_source_cannot_become_a_pip_option_or_a_download(workbench, package, source):
    ran = workbench("plugin", "add", "--", source)
    assert ran.status == 2 and "nothing at" in ran.stderr
