"""Choosing a provider: the catalogue, stored keys, and changing the model in mid-session."""

import json
import re
from pathlib import Path

import pytest

from workbench.llm.catalogue_data import CATALOGUE
from workbench.llm.scripted import call

KEY = "made-up-key-for-a-test"
UNSET = {"WORKBENCH_MODEL": None}


def test_the_manual_lists_exactly_the_catalogue():
    text = (Path(__file__).parents[3] / "docs/models.md").read_text()
    listed = re.findall(r"^\| `([\w-]+)` \| (\w+) \| `(\w+)` \|", text, re.MULTILINE)
    assert listed == sorted((name, e["dialect"], e["key_variable"]) for name, e in CATALOGUE.items())


def test_every_entry_is_complete_and_its_key_is_hidden_from_commands(workbench):
    keys = {entry["key_variable"]: KEY for entry in CATALOGUE.values()}
    # Azure alone has no URL of its own.
    listing = workbench("models", "--json", env=keys).stdout
    assert {provider["name"] for provider in json.loads(listing)["providers"]} >= set(CATALOGUE) - {"azure"}
    assert KEY not in listing + workbench.run(call("bash", command="env"), env=keys).results[0]


def test_one_known_key_just_works_and_two_ask_for_a_choice(workbench):
    assert (
        workbench.run(env={**UNSET, "GROQ_API_KEY": KEY, "HF_TOKEN": KEY}).requests[0]["model"]
        == "openai/gpt-oss-120b"
    )
    ran = workbench("run", "go", env={**UNSET, "GROQ_API_KEY": KEY, "XAI_API_KEY": KEY})
    assert (ran.status, ran.requests, "export WORKBENCH_MODEL=xai/" in ran.stderr) == (1, [], True)


def test_login_stores_a_private_key_that_reaches_only_the_provider(workbench, model):
    assert workbench("login", "deepseek", stdin=f"{KEY}\r\n").status == 0
    assert (workbench.home / "keys.json").stat().st_mode & 0o777 == 0o600
    ran = workbench.run(call("bash", command=f"env; cat {workbench.home}/keys.json"), env=UNSET)
    assert model.received[0].headers["authorization"] == f"Bearer {KEY}"
    shown = [workbench(*command, env=UNSET).stdout for command in (["models"], ["doctor"], ["--dump-config"])]
    assert "key from login" in shown[0]
    assert KEY not in str([shown, ran.results, workbench.log()])
    workbench("login", "deepseek", "--remove")
    assert "No model is configured" in workbench("run", "go", env=UNSET).stderr


@pytest.mark.parametrize(
    ("arguments", "stdin"), [(["deepsek"], KEY), (["deepseek"], " "), (["deepseek", KEY], "")]
)
def test_a_bad_login_stores_nothing_and_quotes_no_key(workbench, arguments, stdin):
    ran = workbench("login", *arguments, stdin=stdin)
    assert (ran.status, KEY in ran.stderr, (workbench.home / "keys.json").exists()) == (2, False, False)


def test_a_patch_row_adds_a_provider_and_an_unknown_window_is_reported(workbench, model):
    config = {"provider": "mine", "base_url": model.url, "context_window": 4096}
    workbench.patch(
        json.dumps([{"insert": [{"id": "mine", "name": "workbench.llm.provider", "config": config}]}])
    )
    for command in ("models", "doctor"):
        assert "context window unknown" in workbench(command).stdout
        assert "context window 4,096" in workbench(command, "--model", "mine/m").stdout
    assert workbench.run(options=["--model", "mine/m"]).requests[0]["model"] == "m"


def test_the_model_and_effort_change_in_mid_session_and_outlast_a_resume(workbench):
    ran = workbench(stdin="one\n/model openai-compatible/other\n/effort high\ntwo\n", script=["a", "b"])
    resumed = workbench.run(options=["--continue"])
    overruled = workbench.run(options=["--continue", "--model", "openai-compatible/third"])
    sent = [
        (r["model"], r.get("reasoning_effort")) for r in ran.requests + resumed.requests + overruled.requests
    ]
    assert sent == [("scripted", None), ("other", "high"), ("other", "high"), ("third", "high")]
    workbench.patch("- {id: llm, locked: true}")
    assert "is locked" in workbench(stdin="/model openai-compatible/other\n").stdout


def test_the_base_url_variable_redirects_only_the_provider_named_at_the_start(workbench, model):
    shown = workbench(stdin="/model\n/model groq/other\n", env={"GROQ_API_KEY": KEY}).stdout
    assert re.findall(r"dialect, at (\S+)", shown) == [model.url, CATALOGUE["groq"]["default_url"]]
