from tests.workbench.launcher.scene import GUARD, doctor, dumped, install
from workbench.llm.scripted import call

EXITS = "import os\nos._exit(7)\n"


def test_outside_plugins_are_left_out_and_named_and_the_policy_stays(workbench):
    install(workbench, "fatal", EXITS)
    install(workbench, "careful", GUARD)
    workbench.patch("""
        - insert: [{id: module, name: some.module}]
        - {id: permissions, config: {mode: read-only}}
        """)
    assert workbench("run", "go").status == 7
    workbench.patch("- {id: row-of-a-bundle, disabled: true}")
    ran = workbench.run(call("write", path="a.txt", content="x"), options=["--safe-mode"])
    assert not (workbench.workspace / "a.txt").exists()
    assert "careful (./careful.py) is left out. Any guard that it mounts is absent." in ran.stderr
    assert "module (some.module) is left out" in ran.stderr


def test_no_wish_runs(workbench):
    workbench.keep()
    workbench.approve()
    assert "word_count" in workbench.run().tools
    assert "word_count" not in workbench.run(options=["--safe-mode"]).tools


def test_a_replaced_row_goes_back_with_the_settings_that_the_built_in_knows(workbench):
    workbench.patch(f"""
        - id: llm-openai-compatible
          name: my.adapter
          config: {{base_url: "{workbench.environ["WORKBENCH_BASE_URL"]}", flavour: mine}}
        """)
    ran = workbench.run(options=["--safe-mode"], env={"WORKBENCH_BASE_URL": None})
    assert "runs the built-in plugin in place of my.adapter" in ran.stderr


def test_a_replaced_policy_row_is_off_because_the_built_in_may_allow_more(workbench):
    workbench.patch("- {id: subprocess, name: my.stricter_processes}")
    assert dumped(workbench, "--safe-mode")["subprocess"]["disabled"]
    ran = workbench.run(call("bash", command="touch made"), options=["--safe-mode"])
    assert "what needs this row is denied" in ran.stderr
    assert not (workbench.workspace / "made").exists()


def test_a_misspelt_policy_row_is_still_a_mistake(workbench):
    workbench.patch("- {id: permisions, config: {mode: read-only}}")
    assert "Did you mean 'permissions'?" in doctor(workbench, "--safe-mode")["problems"][0]
