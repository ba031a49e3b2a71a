"""A person's choice of provider, model, key and URL: checking it, trying it, and keeping it."""

from __future__ import annotations

import asyncio
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from runtime import CordisError
from runtime.errors import did_you_mean
from workbench.errors import UsageError
from workbench.llm.keys import is_key
from workbench.llm.messages import Message, Prefix, Request, RequestConfig
from workbench.llm.provider import Provider, Trial
from workbench.llm.service import Models
from workbench.network import resolve_url

TEST_SECONDS = 60
TEST_TOKENS = 32
TEST_TEXT = "Reply with the word OK."


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    provider: str
    model: Annotated[str, Field(pattern=r"^\S{1,200}$")]
    """Without the provider's name before it."""
    key: SecretStr | None = None
    """Leave it out to go on with the key that is set, if any."""
    url: Annotated[str, Field(max_length=2000)] | None = None
    """Only for a provider that `takes_url`."""

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def new_key(self) -> str:
        return self.key.get_secret_value().strip() if self.key else ""


async def problem_with(llm: Models, choice: Choice) -> str | None:
    """Ask the model for one word. Nothing is stored, and nothing of the user's is sent."""
    provider = _checked(llm, choice)
    config = RequestConfig("", choice.name, TEST_TOKENS)
    request = Request(config, Prefix(""), (Message("user", TEST_TEXT),), aside=True)
    try:
        async with asyncio.timeout(TEST_SECONDS):
            await provider.stream(request, choice.model)
    except TimeoutError:
        return f"There was no answer within {TEST_SECONDS} s."
    except CordisError as error:
        return str(error)
    return None


def keep(llm: Models, choice: Choice) -> None:
    _checked(llm, choice)
    try:
        if choice.new_key:
            llm.keys.store(choice.provider, choice.new_key)
        llm.start_with(choice.name, choice.url)
    except OSError as error:
        raise CordisError(f"Cannot write in {llm.keys.path.parent}: {error.strerror}.") from None


def _checked(llm: Models, choice: Choice) -> Provider:
    """The provider as it would be. What something else would outrank is refused, and not ignored."""
    entry = llm.providers().get(choice.provider)
    if entry is None or not isinstance(provider := entry.value, Provider):
        raise UsageError(f"There is no such provider.{did_you_mean(choice.provider, llm.providers())}")
    llm.check_may_start_with(choice.name)
    if choice.url is not None:
        _check_url(provider, choice.url)
    if choice.new_key and not is_key(choice.new_key):
        raise UsageError("A key is one word of printable ASCII. Paste it again.")
    if choice.new_key and provider.key_source() == provider.config.key_variable:
        raise UsageError(f"{provider.config.key_variable} is set, and outranks a stored key. Unset it first.")
    trial = Trial(provider, choice.url, choice.new_key)
    if problem := trial.setup_problem():
        raise UsageError(problem)
    return trial


def _check_url(provider: Provider, url: str) -> None:
    if not provider.takes_url:
        raise UsageError("This provider's URL comes from its row or WORKBENCH_BASE_URL. Change it there.")
    parts = urlsplit(resolve_url(url, ""))
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise UsageError("Give the URL without a password or a query. A key has a field of its own.")
