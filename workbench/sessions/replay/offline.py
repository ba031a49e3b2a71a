"""The `network` service of a replay. It sends nothing."""

from __future__ import annotations

from typing import NoReturn

from workbench import Context
from workbench.network import NetworkError


class Offline:
    def open(self, *request: object, **options: object) -> NoReturn:
        raise NetworkError("a replay has no network", transient=False)


def apply(ctx: Context, config: object = None) -> None:
    ctx.provide("network", Offline())
