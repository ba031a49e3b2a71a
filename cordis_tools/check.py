"""Checks a plugin's source against the live process, and reads its declarations. It runs nothing."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import iscoroutinefunction

import workbench
from cordis_tools.facts import Facts, Use, check_syntax, read_facts
from cordis_tools.live import Live
from cordis_tools.needs import Need, covers, first_text, needs_of
from runtime import Context, CordisError
from runtime.errors import did_you_mean, nearest
from sandbox.bridge.exposure import exposed_methods
from workbench.confined.source import PLUGIN_FILE, PluginSource, is_test
from workbench.policy.vocabulary import permission_problem, with_implied

MAX_SOURCE_CHARACTERS = 500_000
MAX_PROBLEMS = 10
NETWORK_MODULES = {"requests", "httpx", "httpx2", "aiohttp", "urllib3", "urllib.request", "http.client"}
CONTEXT_ATTRIBUTES = {name for name in dir(Context) if not name.startswith("_")} | {
    "fiber",
    "scope",
    "kernel",
}


@dataclass(frozen=True, slots=True)
class Checked:
    source: PluginSource
    purpose: str
    """The first line of the module's docstring."""
    warnings: list[str]
    facts: list[Facts]
    needs: list[Need]


def check_plugin(name: str, files: Mapping[str, str], live: Live, installed: Collection[str] = ()) -> Checked:
    """Raises a CordisError that lists what is wrong. `installed` names more modules that it may import."""
    if sum(map(len, files.values())) > MAX_SOURCE_CHARACTERS:
        raise CordisError(f"A plugin and its tests may hold at most {MAX_SOURCE_CHARACTERS:,} characters.")
    for filename in filter(is_test, files):
        check_syntax(filename, files[filename])
    modules = PluginSource(name, files).modules
    if PLUGIN_FILE not in modules:
        raise CordisError(f"There is no {PLUGIN_FILE}.")
    facts = {filename: read_facts(filename, text) for filename, text in modules.items()}
    checker = _Checker(facts[PLUGIN_FILE], live, {*installed, *(filename[:-3] for filename in modules)})
    for module in facts.values():
        checker.check(module)
    if problems := list(dict.fromkeys(checker.problems)):
        raise CordisError("\n".join(problems[:MAX_PROBLEMS]))
    source = PluginSource(name, dict(files), tuple(checker.inject), checker.permissions)
    purpose = (facts[PLUGIN_FILE].module.get_docstring() or "").strip().split("\n")[0]
    warnings = list(dict.fromkeys(checker.warnings))[:MAX_PROBLEMS]
    return Checked(source, purpose, warnings, list(facts.values()), checker.needs)


class _Checker:
    def __init__(self, entry: Facts, live: Live, own_modules: set[str]) -> None:
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.needs: list[Need] = []
        self._live = live
        self._own_modules = own_modules
        self._ctx = self._context_name(entry)
        self.permissions = frozenset(self._declared_permissions(entry))
        self.inject = dict.fromkeys(self._declared_services(entry))
        self._provided = {first_text(entry, call) for name, call in entry.calls if name.endswith(".provide")}

    def check(self, facts: Facts) -> None:
        for use in facts.imports:
            self._check_import(facts, use)
        for use in facts.attributes:
            self._check_attribute(facts, use)
        for use in facts.discarded:
            self._check_awaited(facts, use)
        for name, call in facts.calls:
            event = first_text(facts, call) if name == f"{self._ctx}.on" else None
            if event is not None and event not in self._live.events and "host" not in self.permissions:
                hint = did_you_mean(event, self._live.events) or ' cordis_inspect(what="events") lists them.'
                self.problems.append(f"{facts.place(call)}: there is no event {event!r}.{hint}")
        for need in needs_of(facts, self._ctx, self._live):
            self.needs.append(need)
            if not covers(with_implied(self.permissions), need):
                (self.problems if need.certain else self.warnings).append(str(need))

    def _context_name(self, entry: Facts) -> str:
        apply = entry.function("apply")
        if apply is None:
            self.problems.append(f"{PLUGIN_FILE}: a plugin needs a top-level `def apply(ctx):`.")
            return "ctx"
        parameters = [*apply.params.posonly_params, *apply.params.params]
        if len(parameters) not in (1, 2):
            self.problems.append(f"{entry.place(apply)}: apply takes (ctx) or (ctx, config).")
        return parameters[0].name.value if parameters else "ctx"

    def _names(self, entry: Facts, variable: str, example: str) -> Iterator[tuple[str, Use]]:
        node = entry.assigned(variable)
        value = [] if node is None else entry.literal(node)
        if node is None:
            return
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            yield from ((item, Use(variable, node)) for item in value)
        else:
            self.problems.append(
                f'{entry.place(node)}: `{variable}` must be a literal list, as in ["{example}"].'
            )

    def _declared_permissions(self, entry: Facts) -> Iterator[str]:
        for permission, use in self._names(entry, "permissions", "workspace:read"):
            if problem := permission_problem(permission):
                self.problems.append(f"{entry.place(use.node)}: {problem}")
            else:
                yield permission

    def _declared_services(self, entry: Facts) -> Iterator[str]:
        services = self._live.services
        for name, use in self._names(entry, "inject", "tools"):
            yield name
            if name in services:
                continue
            if close := nearest(name, services, cutoff=0.8):
                self.problems.append(
                    f"{entry.place(use.node)}: there is no service {name!r}. Did you mean {close!r}?"
                )
            else:
                self.warnings.append(
                    f"{entry.place(use.node)}: nothing provides {name!r} now, so it will wait for it."
                )

    def _check_import(self, facts: Facts, use: Use) -> None:
        top, _, rest = use.name.partition(".")
        problem = None
        if not top:
            problem = "a plugin is not a package, so import its helper modules by plain name."
        elif (
            top == "workbench"
            and rest
            and rest not in (*workbench.__all__, "*")
            and "host" not in self.permissions
        ):
            problem = f"workbench has no {rest!r}. It has: {', '.join(workbench.__all__)}."
        elif not (use.optional or top in self._own_modules or top in sys.modules or find_spec(top)):
            problem = f"the module {top!r} is not installed. Use the standard library."
        if "host" not in self.permissions and any(
            f"{use.name}.".startswith(f"{m}.") for m in NETWORK_MODULES
        ):
            advice = f'{facts.place(use.node)}: a plugin has no sockets. Use ctx.http, with "net:HOST".'
            self.warnings.append(advice)
            problem = problem and f'{problem} For HTTP, use ctx.http, with "net:HOST".'
        if problem:
            self.problems.append(f"{facts.place(use.node)}: {problem}")

    def _check_attribute(self, facts: Facts, use: Use) -> None:
        services = self._live.services
        match use.name.split("."):
            case [self._ctx, name] if name in services and name not in {*self.inject, *self._provided}:
                self.inject[name] = None
                self.warnings.append(f"{facts.place(use.node)}: add {name!r} to `inject`.")
            case [self._ctx, name] if name not in {*self.inject, *self._provided, *CONTEXT_ATTRIBUTES}:
                if not name.startswith("_") and name not in services:
                    hint = (
                        did_you_mean(name, [*services, *CONTEXT_ATTRIBUTES]) or " cordis_inspect lists them."
                    )
                    self.problems.append(f"{facts.place(use.node)}: there is no service {name!r}.{hint}")
            case [self._ctx, name, method] if name in services and name not in self._provided:
                self._check_method(facts, use, services[name], method)

    def _check_awaited(self, facts: Facts, use: Use) -> None:
        match use.name.split("."):
            case [self._ctx, name, method] if name not in self._provided:
                if iscoroutinefunction(exposed_methods(self._live.services.get(name)).get(method)):
                    advice = "does nothing unless it is awaited. Use `await`, in an `async def`."
                    self.problems.append(f"{facts.place(use.node)}: {use.name} {advice}")

    def _check_method(self, facts: Facts, use: Use, service: object, method: str) -> None:
        methods = exposed_methods(service)
        if method in methods or ("host" in self.permissions and hasattr(service, method)):
            return
        if hasattr(service, method):
            self.problems.append(f'{facts.place(use.node)}: {use.name} needs "host" in `permissions`.')
        else:
            hint = (
                did_you_mean(method, methods) or f" It has: {', '.join(methods) or 'only methods for host'}."
            )
            self.problems.append(f"{facts.place(use.node)}: there is no {use.name}.{hint}")
