"""The providers and models that a page can offer. Nothing here holds a key."""

from __future__ import annotations

from pydantic import BaseModel

from runtime import CordisError
from workbench.llm.listing import providers_in_brief
from workbench.llm.provider import Provider
from workbench.llm.service import Models


class ProviderInfo(BaseModel):
    name: str
    usable: bool
    """Nothing is left to set. No server was asked."""
    problem: str | None
    default_model: str | None
    url: str | None
    takes_url: bool
    """Whether its URL can be set through this API."""
    key_required: bool
    key_from: str | None
    """A variable's name, `login`, or null if there is no key."""


class ModelList(BaseModel):
    current: str | None
    """The PROVIDER/MODEL that a new session gets, or null if none is set."""
    problem: str | None
    """Why there is no current model."""
    fixed: str | None
    """The model that a row, an option or a variable names. No other can be saved."""
    models: list[str]
    """The current model, then the default model of each usable provider."""
    providers: list[ProviderInfo]


def list_models(llm: Models) -> ModelList:
    try:
        current, problem = llm.model(), None
    except CordisError as error:
        current, problem = None, str(error)
    adapters = {name: entry.value for name, entry in llm.providers().items()}
    providers = [
        ProviderInfo(**item, key_required=adapter.config.key_required, takes_url=adapter.takes_url)
        for item in providers_in_brief(llm)
        if isinstance(adapter := adapters[item["name"]], Provider)
    ]
    defaults = [
        f"{item.name}/{item.default_model}" for item in providers if item.usable and item.default_model
    ]
    defaults += [
        f"{name}/{model}"
        for name, adapter in adapters.items()
        if not isinstance(adapter, Provider) and (model := adapter.default_model())
    ]
    models = list(dict.fromkeys([current, *defaults] if current else defaults))
    return ModelList(
        current=current, problem=problem, fixed=llm.named or None, models=models, providers=providers
    )
