"""Offers every provider of the catalogue. A row that names one of them takes its place."""

from __future__ import annotations

from workbench import Context
from workbench.llm.catalogue_data import CATALOGUE
from workbench.llm.provider import Config as ProviderConfig
from workbench.llm.provider import Provider

inject = ["llm", "launch"]


def apply(ctx: Context) -> None:
    ctx.llm.catalogue(
        {name: Provider(ctx, ProviderConfig(provider=name, **entry)) for name, entry in CATALOGUE.items()}
    )
