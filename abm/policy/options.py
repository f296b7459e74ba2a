"""A policy's options, read from the type annotations of its constructor."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from abm.errors import AbmError, did_you_mean, explain
from abm.policy.contract import Policy


@dataclass(frozen=True)
class Option:
    """One argument of a policy's constructor. `Annotated[float, pydantic.Field(ge=0)]` states limits."""

    name: str
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        wrapped = tuple[self.annotation]  # type: ignore[name-defined]  # pydantic takes no config for a bare model
        return TypeAdapter(wrapped, config=ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False))

    def check(self, value: Any) -> Any:
        """Return the value as the annotated type. Text such as "0.5" or "[1, 19]" is read as what it spells."""
        try:
            return self.adapter.validate_python((value,))[0]
        except ValidationError as error:
            if isinstance(value, str):
                with suppress(ValueError):
                    return self.adapter.validate_python((json.loads(value),))[0]
            raise AbmError(self.name + explain(error).removeprefix("0")) from None


def policy_options(policy_class: type[Policy]) -> dict[str, Option]:
    """Return the options of a kind of policy, by name."""
    return _options_of(policy_class.__init__)


@cache
def _options_of(constructor: Callable[..., None]) -> dict[str, Option]:
    if constructor is object.__init__:
        return {}
    try:
        hints = get_type_hints(constructor, include_extras=True)
    except NameError:  # a type imported only for the type checker
        hints = {}
    options = {}
    for name, parameter in list(inspect.signature(constructor).parameters.items())[1:]:
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            plain = isinstance(parameter.default, bool | int | float | str)
            guess = type(parameter.default) if plain else Any
            options[name] = Option(name, hints.get(name, guess), parameter.default)
    return options


def check_options(name: str, policy_class: type[Policy], given: dict[str, Any]) -> dict[str, Any]:
    """Return the given options as their annotated types, or raise an error that names the one at fault."""
    known = policy_options(policy_class)
    for key in given:
        if key not in known:
            raise AbmError(f'{name} has no option "{key}". {did_you_mean(key, known)}')
    for option in known.values():
        if option.required and option.name not in given:
            raise AbmError(f"{name} needs a value for its option {option.name}, as in {name}:{option.name}=...")
    try:
        return {key: known[key].check(value) for key, value in given.items()}
    except AbmError as error:
        raise AbmError(f"{name}: {error}") from None
