"""What a reviewer should look at twice. These are hints from the source: confinement is what holds."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import libcst as cst

from cordis_tools.check import Checked
from cordis_tools.facts import Facts, dotted
from cordis_tools.needs import covers
from genie.files import PATCH_FILE
from genie.quoting import GAP, is_hidden
from workbench.confined.source import PLUGIN_FILE
from workbench.policy.vocabulary import with_implied

Kind = Literal["hidden text", "dynamic code", "embedded secret", "missing permission", "unused permission"]
KINDS: tuple[Kind, ...] = get_args(Kind)

DYNAMIC = re.compile(
    r"(builtins\.)?(eval|exec|compile|__import__|globals)|__builtins__|sys\.modules"
    r"|importlib\.(import_module|__import__|reload|util\.module_from_spec)|runpy\.\w+|ctypes\.\w+"
    r"|(pickle|marshal)\.loads?|types\.(Function|Code)Type|.+\.__(globals|builtins|subclasses|code)__"
)
SECRETS = {
    "a private key": re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"),
    "an API key or token": re.compile(
        r"\b(sk-[\w-]{20}|[sr]k_live_\w{16}|gh[pousr]_\w{30}|github_pat_\w{30}|glpat-[\w-]{20}"
        r"|xox[abprs]-[\w-]{10}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{35}|Bearer [\w.~+/-]{20})"
    ),
    "a password in a URL": re.compile(r"://[\w.%-]{1,64}:[\w.%!$&*+=-]{3,128}@"),
    "a password or key": re.compile(
        r"""(?i:password|passwd|secret|token|api_?key|secret_\w{0,9}key)["']? ?(: str )?[=:] ?["']"""
        r"""(?=[^"'\s]{0,200}\d)[\w.~+/=!@#$%^&*-]{8,200}["']"""
    ),
}
DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
# A program that it starts has the plugin's own reach into the workspace.
USED_THROUGH = {"workspace:read": {"workspace:write", "exec"}, "workspace:write": {"exec"}}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Kind
    file: str
    line: int
    text: str


def findings_of(checked: Checked, registered_with: set[str]) -> list[Finding]:
    """`registered_with` holds the permissions that its registrations took in the trial mount."""
    found = [*_missing_permissions(checked), *_unused_permissions(checked, registered_with)]
    for name, text in checked.source.files.items():
        for number, line in enumerate(text.split("\n"), 1):
            found += [Finding(kind, name, number, what) for kind, what in _in_line(line)]
    for facts in checked.facts:
        found += [*_dynamic_code(facts), *_look_alikes(facts)]
    return sorted(set(found), key=lambda item: (KINDS.index(item.kind), item.file, item.line, item.text))


def _at(kind: Kind, facts: Facts, node: cst.CSTNode, text: str) -> Finding:
    return Finding(kind, facts.filename, facts.line(node), text)


def _in_line(line: str) -> Iterator[tuple[Kind, str]]:
    for character in filter(is_hidden, set(line)):
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        turns = unicodedata.bidirectional(character) in DIRECTIONS
        yield "hidden text", f"{name} {'changes the direction of text' if turns else 'cannot be seen'}"
    if GAP.search(line.expandtabs(4)):
        yield "hidden text", "a wide gap pushes the rest of the line out of view"
    if secret := next((what for what, pattern in SECRETS.items() if pattern.search(line)), None):
        yield "embedded secret", f'this looks like {secret}; read it from a variable, with "env:NAME"'


def _dynamic_code(facts: Facts) -> Iterator[Finding]:
    """Any mention counts, since `run = eval` is as good as a call."""
    uses = [(use.name, use.node) for use in facts.attributes] + [(dotted(n), n) for n in facts.names]
    for written, node in uses:
        if DYNAMIC.fullmatch(name := facts.qualified(written)):
            yield _at("dynamic code", facts, node, f"{name} can run code that is not shown here")
    for name, call in facts.calls:
        if name == "getattr" and len(call.args) > 1 and not isinstance(call.args[1].value, cst.SimpleString):
            yield _at("dynamic code", facts, call, "getattr reaches something whose name is computed")


def _look_alikes(facts: Facts) -> Iterator[Finding]:
    for node in facts.names:
        if not node.value.isascii():
            scripts = {unicodedata.name(character, "").partition(" ")[0] for character in node.value}
            if dotted(node) != node.value or ("LATIN" in scripts and scripts & {"CYRILLIC", "GREEK"}):
                yield _at("hidden text", facts, node, f"the name {node.value!a} has look-alike letters")


def _missing_permissions(checked: Checked) -> Iterator[Finding]:
    for need in checked.needs:
        if not covers(with_implied(checked.source.permissions), need):
            text = f'{need.what} probably needs "{need.permission}", and would fail'
            yield _at("missing permission", need.facts, need.node, text)


def _unused_permissions(checked: Checked, registered_with: set[str]) -> Iterator[Finding]:
    entry = next(facts for facts in checked.facts if facts.filename == PLUGIN_FILE)
    declaration = entry.assigned("permissions")
    if declaration is None:
        return
    used = registered_with | {need.permission for need in checked.needs}
    texts = [*checked.source.modules.values(), checked.source.files.get(PATCH_FILE, "")]
    for permission in checked.source.permissions - used - {"host"}:
        kind, _, subject = permission.partition(":")
        if kind in ("net", "env"):  # The name is often in a constant, far from the call that uses it.
            named = any(subject.partition(":")[0] in text.replace(permission, "") for text in texts)
            if named and (kind == "env" or "http" in checked.source.inject):
                continue
        if not used & USED_THROUGH.get(permission, set()):
            yield _at("unused permission", entry, declaration, f'nothing appears to use "{permission}"')
