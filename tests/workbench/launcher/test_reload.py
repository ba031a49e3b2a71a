import os

from tests.workbench.launcher.scene import GREETER, HELPED, install, started
from workbench.llm.scripted import call


def test_a_patch_made_later_and_edits_to_a_plugin_and_its_helper_take_effect(workbench):
    with started(workbench) as chat:
        folder = workbench.home / "profiles" / "chat"
        folder.mkdir(parents=True)
        (words := folder / "words.py").write_text("TEXT = 'first'")
        (plugin := folder / "greeter.py").write_text(HELPED)
        (folder / "cordis.patch.yml").write_text("- insert: [{id: greeter, name: ./greeter.py}]")
        chat.until("Reloaded.")
        assert "first" in chat.type("/greet")

        times = words.stat()
        words.write_text("TEXT = 'again'")
        os.utime(words, ns=(times.st_atime_ns, times.st_mtime_ns))
        chat.until("Reloaded.")
        assert "again" in chat.type("/greet")

        for text in ("saved once", "saved twice"):
            (draft := folder / ".greeter.swp").write_text(GREETER.replace("greeting one", text))
            draft.rename(plugin)
            chat.until("Reloaded.")
            assert text in chat.type("/greet")

        (folder / "cordis.patch.yml").unlink()
        chat.until("Reloaded.")
        assert "no command /greet" in chat.type("/greet")
    assert not list(folder.glob("__pycache__"))


def test_a_broken_edit_is_reported_at_once_and_the_last_good_tree_runs(workbench):
    plugin = install(workbench, "greeter", GREETER)
    with started(workbench) as chat:
        for code, error in [
            ("def apply(", "greeter.py, line 1"),
            (GREETER.replace('s"]', '"]'), "waiting for"),
        ]:
            plugin.write_text(code)
            assert "Not reloaded" in chat.until(error)
            assert "greeting one" in chat.type("/greet")
        workbench.patch("- {id: greetr, disabled: true}")
        chat.until("cordis.patch.yml:2: there is no row 'greetr'. Did you mean 'greeter'?")
        assert "greeting one" in chat.type("/greet")


def test_a_change_to_what_the_app_holds_needs_a_restart(workbench):
    with started(workbench) as chat:
        workbench.home.mkdir(exist_ok=True)
        for row, named in [("loop, config: {max_steps: 9}", "chat"), ("sandbox, disabled: true", "sandbox")]:
            (workbench.home / "cordis.patch.yml").write_text(f"- {{id: {row}}}")
            chat.until("needs a restart")
            assert named in chat.until("\n")
        workbench.model.script.append("still here")
        assert "still here" in chat.type("hello")


def test_a_file_in_the_workspace_reloads_only_with_a_yes_to_the_bytes_shown(workbench):
    workbench.keep()
    plugin = install(workbench, "greeter", GREETER, workbench.workspace)
    with started(workbench) as chat:
        plugin.write_text(GREETER.replace("one", "two"))
        chat.until("needs your yes")
        assert "greeting one" in chat.type("/greet")

        workbench.model.script.append("answered")
        assert '+    ctx.commands.register(lambda: "greeting two"' in chat.type(
            "hello", "? Reload greeter.py?"
        )
        assert "answered" in chat.type("n")
        workbench.approve()
        workbench.model.script.extend([call("word_count", path="greeter.py"), "counted"])
        chat.type("count")  # The new wish has refreshed the tree.
        results = [item for item in workbench.model.requests[-1]["messages"] if item["role"] == "tool"]
        assert results[-1]["content"].isdigit()
        assert "greeting one" in chat.type("/greet")

        chat.type("/reload", "? Reload greeter.py?")
        plugin.write_text(GREETER.replace("one", "six"))
        assert "Reloaded." in chat.type("y")
        assert "greeting two" in chat.type("/greet")


def test_with_full_access_any_changed_file_needs_a_yes(workbench):
    with started(workbench, "--permission", "danger-full-access") as chat:
        install(workbench, "greeter", GREETER)
        chat.until("needs your yes")
        assert "no command /greet" in chat.type("/greet")


def test_the_agent_cannot_write_a_plugin_or_its_helper(workbench):
    (workbench.workspace / "words.py").write_text("TEXT = 'first'")
    install(workbench, "greeter", HELPED, workbench.workspace)
    workbench.run(*(call("write", path=name, content="x = 1") for name in ("greeter.py", "words.py", "a.py")))
    assert (workbench.workspace / "a.py").exists()
    assert workbench("run", "/greet").stdout == "first\n"


def test_headless_never_reloads_and_the_home_patch_may_still_name_the_row(workbench):
    assert "reload" not in workbench("run", "--dump-config").stdout
    workbench.patch("- {id: reload, disabled: true}")
    assert workbench.run().stderr == ""


def test_a_workspace_plugin_that_the_running_sandbox_does_not_protect_needs_a_restart(workbench):
    with started(workbench) as chat:
        workbench.model.script.extend([call("bash", command="true"), "ran"])
        chat.type("go")
        install(workbench, "greeter", GREETER, workbench.workspace)
        chat.until("so that the sandbox protects")
        assert "no command /greet" in chat.type("/greet")
