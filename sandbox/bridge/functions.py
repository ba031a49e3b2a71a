"""Functions that are called with JSON arguments, with a schema taken from their type hints."""

from __future__ import annotations

import asyncio
import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, NotRequired, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticSerializationError, to_jsonable_python
from typing_extensions import TypedDict

from runtime import DeadlineError, PluginError
from runtime.callables import name_of
from runtime.plugin import describe_invalid
from sandbox.bridge.errors import BadArguments

Json = Any


def jsonable(value: object) -> Json:
    try:
        plain = to_jsonable_python(value)
        # JSON has no NaN or Infinity, so those become text.
        return plain if isinstance(plain, str) else json.loads(json.dumps(plain), parse_constant=str)
    except (PydanticSerializationError, ValueError) as error:
        raise PluginError(
            f"A value is not JSON-typed ({error}). Use str, numbers, bool, None, lists, dicts or dataclasses."
        ) from None


class TypedFunction(ABC):
    """The same face for a function in this process and for one in a worker."""

    name: str
    doc: str
    schema: dict[str, Json]

    def allow(self, seconds: float) -> None:  # noqa: B027 (only a worker keeps time on plain calls)
        """Give each plain call of it this long, in place of a listener's deadline."""

    @abstractmethod
    async def check(self, arguments: dict[str, Json]) -> dict[str, Json]:
        """The arguments as the function would get them, after conversions such as "5" to 5."""

    @abstractmethod
    async def run(self, arguments: dict[str, Json], deadline: float | None) -> Json: ...


class LocalFunction(TypedFunction):
    def __init__(self, function: Callable[..., object]) -> None:
        self.name = name_of(function)
        self.doc = inspect.getdoc(function) or ""
        self.function = function
        parameters = inspect.signature(function).parameters
        try:
            self._arguments: TypeAdapter[Any] = TypeAdapter(_arguments_type(function))
            self.schema = self._arguments.json_schema(schema_generator=_ShortSchema)
        except (PydanticUserError, NameError) as error:
            reason = str(error).split(". ")[0]
            advice = " Define it at the top of the module." if isinstance(error, NameError) else ""
            raise PluginError(
                f"The type hints of {self.name} give no JSON schema: {reason}.{advice}"
            ) from None
        self.schema.pop("title", None)
        optional = self.schema["properties"].keys() - self.schema.get("required", ())
        self._never_null = {name for name in optional if "type" in self.schema["properties"][name]}
        for name, described in self.schema["properties"].items():
            _show_default(described, parameters[name].default if name in parameters else None)

    async def check(self, arguments: dict[str, Json]) -> dict[str, Json]:
        return {name: jsonable(value) for name, value in self._validate(arguments).items()}

    async def run(self, arguments: dict[str, Json], deadline: float | None) -> Json:
        values = self._validate(arguments)
        try:
            async with asyncio.timeout(deadline) as timeout:
                if inspect.iscoroutinefunction(self.function):
                    return jsonable(await self.function(**values))
                result = await asyncio.to_thread(self.function, **values)
                return jsonable(await result if inspect.isawaitable(result) else result)
        except TimeoutError:
            if timeout.expired():
                raise DeadlineError(f"{self.name} did not finish within {deadline:g} s.") from None
            raise

    def _validate(self, arguments: dict[str, Json]) -> dict[str, Any]:
        # Many models write null for an argument that they mean to leave out.
        arguments = {k: v for k, v in arguments.items() if v is not None or k not in self._never_null}
        try:
            return dict(self._arguments.validate_python(arguments))
        except ValidationError as error:
            takes = ", ".join(self.schema["properties"]) or "no arguments"
            raise BadArguments(
                f"Bad arguments for {self.name}: {describe_invalid(error)}. It takes: {takes}."
            ) from None


def _arguments_type(function: Callable[..., object]) -> Any:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise PluginError(f"{name_of(function)} needs named parameters, so {parameter} will not do.")
        hint = hints.get(name, Any)
        if isinstance(parameter.default, FieldInfo):
            fields[name] = Annotated[hint, parameter.default]
        else:
            fields[name] = hint if parameter.default is parameter.empty else NotRequired[hint]
    return with_config(extra="forbid")(TypedDict("Arguments", fields))  # type: ignore[operator]


def _show_default(described: dict[str, Json], default: object) -> None:
    if default is None:
        # Leaving the argument out already says None, and the schema is sent with every request.
        match described.get("anyOf"):
            case [only, {"type": "null"}]:
                del described["anyOf"]
                described.update(only)
    elif isinstance(default, str | int | float):
        described["default"] = jsonable(default)


class _ShortSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False
