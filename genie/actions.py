"""What a person can do to a wish, in the words that `workbench wish` and /wish both answer with."""

from __future__ import annotations

from cordis_tools.names import wish_row
from genie import lifecycle
from genie.dependencies import Dependencies
from genie.store import Store
from workbench.confined.storage import STORAGE_FILE, Storage


def revoke(store: Store, name: str, delete_source: bool) -> str:
    lifecycle.revoke(store, name, delete_source=delete_source)
    if not delete_source:
        return f"Revoked {name}. Its source stays in {store.wishes / name}."
    Dependencies(store.home, name).forget()
    storage = Storage(store.home / STORAGE_FILE)
    storage.forget(wish_row(name))
    storage.close()
    return f"Revoked {name}, and deleted its source, its versions and its storage."


def reject(store: Store, name: str) -> str:
    rejected = lifecycle.reject(store, name)
    if store.get(name).state == "revoked":
        return f"Rejected {name}. Its source stays in {store.wishes / name}."
    kept = f" The rejected files are in {store.snapshot_path(rejected)}." if rejected else ""
    return f"Rejected the changes to {name}: its folder holds the approved version again.{kept}"


def restore(store: Store, name: str) -> str:
    lifecycle.restore(store, name)
    return f"Restored {name}: its last approved version runs again."


def roll_back(store: Store, name: str, to: str | None) -> str:
    digest = lifecycle.roll_back(store, name, to)
    waiting = " The unapproved changes in its folder are untouched." if store.get(name).hash != digest else ""
    return f"Rolled {name} back to {digest[:12]}.{waiting}"
