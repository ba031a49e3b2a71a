"""Store a provider's key, readable by you alone."""

from __future__ import annotations

import sys
from getpass import getpass

from runtime.errors import did_you_mean
from workbench.errors import UsageError
from workbench.launcher.arguments import Parser
from workbench.launcher.launch import Launch
from workbench.launcher.signals import run_until_stopped
from workbench.llm.keys import MAX_KEY_LENGTH, StoredKeys
from workbench.llm.models_cli import look


def main(arguments: list[str], launch: Launch) -> int:
    parser = Parser("workbench login", f"{__doc__} It is typed unseen, or read from stdin.")
    parser.add_argument("provider", metavar="PROVIDER", nargs="?", help="one from `workbench models --all`")
    parser.add_argument("--remove", action="store_true", help="forget its key")
    options, extra = parser.parse_known_args(arguments)
    if extra:  # Not quoted back, since it may be the key.
        raise UsageError("Give only the provider. The key is asked for, or read from stdin.")
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    name = options.provider or (input("Provider (such as deepseek): ").strip() if at_terminal else "")
    keys = StoredKeys(launch.home)
    if options.remove:
        print(f"Removed the key for {name}." if keys.remove(name) else "No key was stored for that provider.")
        return 0
    providers = {provider["name"]: provider for provider in run_until_stopped(look(launch))[1]}
    if name not in providers:
        raise UsageError(f"Name a provider from `workbench models --all`.{did_you_mean(name, providers)}")
    typed = getpass(f"Key for {name}: ") if at_terminal else sys.stdin.read(MAX_KEY_LENGTH + 2)
    keys.store(name, typed.removeprefix("\ufeff"))
    print(f"Stored the key for {name} in {keys.path}.")
    if providers[name]["key_from"] not in (None, "login"):
        launch.warn(f"{providers[name]['key_from']} is set, and wins over the stored key.")
    return 0
