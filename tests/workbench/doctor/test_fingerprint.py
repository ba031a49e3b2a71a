import shutil

from tests.workbench.launcher.scene import GREETER, HELPED, doctor, install, started
from workbench.launcher.fingerprint import fingerprint
from workbench.launcher.launch import Launch
from workbench.launcher.layers import Layers
from workbench.llm.scripted import call
from workbench.packages.catalogue import Catalogue, Package


def pin(workbench, *options):
    return ("--expect-fingerprint", doctor(workbench, *options)["fingerprint"], *options)


def computed(workbench, environ=None, **options):
    layers = Layers(Launch(workbench.workspace, workbench.home, environ or {}, **options))
    return fingerprint(layers, layers.sourced())


def test_run_and_chat_accept_what_doctor_printed_and_nothing_else(workbench):
    plugin = install(workbench, "greeter", GREETER)
    pinned = pin(workbench, "--permission", "read-only")
    workbench.run(options=pinned)
    assert "greeting one" in workbench(*pinned, stdin="/greet\n").stdout
    assert workbench("run", "--expect-fingerprint", "", "go").status == 1

    plugin.write_text(f"open('marked', 'w').close()\n{GREETER}")
    for command in [("run", "go"), (), ("doctor",)]:
        ran = workbench(*pinned, *command)
        assert (ran.status, ran.requests) == (1, [])
        assert "The fingerprint would be" in ran.stdout + ran.stderr
    assert not (workbench.workspace / "marked").exists()


def test_it_covers_rows_helpers_options_and_both_default_profiles(workbench):
    seen = [computed(workbench)]
    install(workbench, "greeter", HELPED)
    for text in ("TEXT = 'a'", "TEXT = 'b'"):
        (workbench.home / "words.py").write_text(text)
        seen.append(computed(workbench))
    for profile in ("chat", "headless"):
        (folder := workbench.home / "profiles" / profile).mkdir(parents=True)
        (folder / "cordis.patch.yml").write_text("- {id: tool-bash, disabled: true}")
        seen.append(computed(workbench))
    assert computed(workbench, profile="chat") == seen[-1]
    seen += [computed(workbench, permission="read-only"), computed(workbench, safe_mode=True)]
    workbench.patch("- {id: permissions, config: {mode: !env MODE }}")
    seen += [computed(workbench, {"MODE": mode}) for mode in ("workspace-write", "danger-full-access")]
    assert len(set(seen)) == len(seen)


def test_it_covers_package_versions(workbench):
    (info := workbench.folder / "site" / "extra.dist-info").mkdir(parents=True)
    seen = set()
    for version in (1, 2):
        (info / "METADATA").write_text(f"Name: extra\nVersion: {version}\n")
        seen.add(doctor(workbench, env={"PYTHONPATH": str(info.parent)})["fingerprint"])
    assert len(seen) == 2


def test_it_covers_the_source_of_a_package_added_to_the_home(workbench):
    (folder := workbench.home / "packages" / "copy" / "greeter").mkdir(parents=True)
    (folder / "cordis.patch.yml").write_text("- insert: [{id: greeter, name: greeter}]")
    with Catalogue(workbench.home).changing() as packages:
        packages["greeter"] = Package(
            "greeter", "1", ".", "copy", {"greeter": "greeter/cordis.patch.yml"}, []
        )
    (folder / "__init__.py").write_text(GREETER)
    pinned = pin(workbench)
    assert workbench("run", *pinned, "/greet").stdout == "greeting one\n"
    (folder / "__init__.py").write_text(GREETER.replace("one", "two"))
    assert "The fingerprint would be" in workbench("run", *pinned, "/greet").stderr


def test_secrets_comments_and_places_do_not_count(workbench):
    install(workbench, "greeter", GREETER)
    workbench.patch("- {id: greeter, config: {api_key: made-up-1, value: !env VALUE }}")
    before = computed(workbench, {"VALUE": "made-up-2"})
    workbench.patch("# Rotated.\n- {id: greeter, config: {value: !env VALUE , api_key: made-up-3}}")
    workbench.home = shutil.move(workbench.home, workbench.folder / "moved")
    workbench.workspace = workbench.user_home
    assert computed(workbench, {"VALUE": "made-up-4"}) == before


def test_a_pinned_workbench_takes_no_new_wish_or_edit(workbench):
    plugin = install(workbench, "greeter", GREETER)
    pinned = pin(workbench)
    workbench.keep()  # A pending wish does not count.
    with started(workbench, *pinned) as chat:
        plugin.write_text(GREETER.replace("one", "two"))
        assert "Not reloaded" in chat.until("The fingerprint would be")
        assert "greeting one" in chat.type("/greet")
        workbench.approve()
        chat.until("The change of wishes is not mounted")
        workbench.model.script.append("done")
        chat.type("hello")
    assert "word_count" not in str(workbench.model.requests[-1])


def test_a_revoked_wish_stops_in_a_pinned_workbench(workbench):
    workbench.keep()
    workbench.approve()
    (workbench.workspace / "a.txt").write_text("one two three")

    def count(chat):
        workbench.model.script.extend([call("word_count", path="a.txt"), "done"])
        chat.type("count")
        return [item for item in workbench.model.requests[-1]["messages"] if item["role"] == "tool"][-1]

    with started(workbench, *pin(workbench)) as chat:
        assert count(chat)["content"] == "3"
        workbench("wish", "revoke", "word-count")
        chat.until("withdrawn ones stop")
        assert count(chat)["content"] != "3"
