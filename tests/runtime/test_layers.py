import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from runtime import ConfigError
from runtime.dump import dump_tree
from runtime.layers import Layer, Rules, compose
from runtime.patches import parse_patch
from runtime.profiles import find_profile

BASE = """
- insert:
    - {id: sandbox, name: pkg.sandbox}
    - {id: model, name: pkg.model, config: {size: 1, colour: red}}
    - id: extras
      group:
        - {id: inner, name: pkg.inner}
"""


def layer(name, text, **options):
    return Layer(name, parse_patch(text, f"{name}.yml"), **options)


def stack(*layers):
    return compose([layer("base", BASE), *layers], Rules({"sandbox"}, lambda row: row.startswith("wish-")))


def test_config_is_replaced_whole_and_each_layer_is_recorded():
    row = stack(layer("mine", "- {id: model, config: {size: 2}}")).rows["model"]
    assert (row.config, row.set_by, row.where) == ({"size": 2}, ("base", "mine"), "mine.yml:1")


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "\ufeff# nothing\r\n", "---\n", "- insert:\n"])
def test_an_empty_patch_is_valid(text):
    assert parse_patch(text.encode(), "p.yml") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n- {id: modle, disabled: true}", "mine.yml:2: there is no row 'modle'. Did you mean 'model'?"),
        ("- {id: model, disable: true}", "mine.yml:1: unknown key 'disable'. Did you mean 'disabled'?"),
        ("- {id: model, disabled: maybe}", "mine.yml:1: `disabled` must be true or false"),
        ("- insert:\n  - {id: model, name: x}", "mine.yml:2: the row 'model' already exists (base.yml:4)"),
        ("- id: model\n  id: inner", "mine.yml:2: not valid YAML: 'id' is set twice"),
        ("id: model", "a patch is a list"),
        ("- id: model\n\tdisabled: true", "Indent with spaces"),
        ("[]\n- id: model", "mine.yml:2: not valid YAML"),
        ("- {id: model, config: !!python/object/apply:os.getcwd []}", "mine.yml:1: not valid YAML"),
        ("- insert: [{id: lonely}]", "needs `id`, and either `name`"),
        ("- {id: extras, config: {a: 1}}", "is a group"),
        ("[" * 100_000, "nesting depth"),
        ("[{a: " * 200 + "}]" * 200, "nesting depth"),
        (
            "- &a [1,1,1,1]\n" + "".join(f"- &a{'a' * n}a [{f'*a{chr(97) * n},' * 9}]\n" for n in range(9)),
            "expands",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_patch_is_named_with_its_line(text, message):
    with pytest.raises(ConfigError) as caught:
        stack(layer("mine", text, user=True))
    assert message in str(caught.value)


def test_no_later_layer_changes_a_locked_row_or_the_group_around_it():
    lock = layer("home", "- {id: inner, locked: true}", user=True)
    for change in (
        "{id: inner, disabled: true}",
        "{id: inner, locked: false}",
        "{id: extras, disabled: true}",
    ):
        with pytest.raises(ConfigError, match=r"'inner' is locked by home\.yml:1"):
            stack(lock, layer("later", f"- {change}", user=True))


def test_only_the_user_locks_rows_or_changes_policy_rows():
    with pytest.raises(ConfigError, match="may set `locked`"):
        stack(layer("bundle", "- {id: model, locked: true}"))
    with pytest.raises(ConfigError, match="policy row"):
        stack(layer("bundle", "- {id: sandbox, disabled: true}"))
    assert stack(layer("mine", "- {id: sandbox, disabled: true}", user=True)).rows["sandbox"].disabled


def test_an_optional_layer_that_does_not_apply_is_left_out_whole():
    tree = stack(layer("wish", "- {id: model, disabled: true}\n- {id: sandbox, name: mine}", optional=True))
    assert not tree.rows["model"].disabled
    assert "wish is left out" in tree.warnings[0]


def test_a_row_that_may_be_absent_only_warns():
    assert "no row 'wish-gone'" in stack(layer("mine", "- {id: wish-gone, disabled: true}")).warnings[0]


def test_a_dump_is_plain_yaml_without_secrets():
    config = "{api_key: hunter2, key: !env KEY, url: 'https://me:hunter2@h/v1?sig=hunter2', max_tokens: 5}"
    text = dump_tree(stack(layer("mine", f"- {{id: model, config: {config}}}")))
    rows = {row["id"]: row for row in yaml.safe_load(text)}
    assert "hunter2" not in text
    assert (rows["model"]["layer"], rows["model"]["changed_by"]) == ("base", ["mine"])
    assert (rows["model"]["config"]["key"], rows["model"]["config"]["max_tokens"]) == ("!env KEY", 5)
    assert rows["extras"]["group"][0]["id"] == "inner"


def test_a_profile_is_built_in_or_defined_in_the_home(tmp_path):
    (tmp_path / "profiles/mine").mkdir(parents=True)
    (tmp_path / "profiles/mine/profile.yml").write_text("bundles: [base]")
    assert find_profile("mine", tmp_path, {}).bundles == ["base"]
    assert find_profile("chat", tmp_path, {"chat": ["base", "chat"]}).bundles == ["base", "chat"]
    with pytest.raises(ConfigError, match="Did you mean 'mine'"):
        find_profile("mien", tmp_path, {})


WORDS = [
    *"-:[]{},\n &*?",
    "  ",
    "id",
    "insert",
    "name",
    "group",
    "config",
    "model",
    "!env",
    "true",
    "1",
    "into",
]


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.binary(max_size=40) | st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join))
def test_any_patch_gives_a_tree_or_a_message_that_names_the_file(text):
    try:
        assert "model" in stack(layer("mine", text, user=True)).rows
    except ConfigError as error:
        assert "mine.yml" in str(error)
