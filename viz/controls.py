"""Work out a control for each setting, and for each of a policy's options, from its declared type."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, PydanticUserError, ValidationError
from pydantic_core import to_jsonable_python

import abm

NOTHING = "null"

Schema = dict[str, Any]


@dataclass(frozen=True)
class Control:
    """One setting or option as the page shows it. Values are text, spelled as on the command line.

    Attributes:
        choices: The values to pick from, or none if the value is typed in.
        expected: What a valid value is, in words.
    """

    option: abm.Option
    choices: tuple[str, ...]
    hint: str
    expected: str

    @property
    def default(self) -> str:
        return NOTHING if self.option.required else spelled(self.option.default)

    def value(self, text: str, label: str) -> Any:
        """Return what the text spells, or say in the page's words what it should be."""
        with suppress(abm.AbmError, RecursionError):
            return self.option.check(text)
        raise abm.AbmError(f'{label} is "{text[:40]}", but {self._rule(text)}.')

    def _rule(self, text: str) -> str:
        """A type's own check words its rule better than its schema can."""
        try:
            self.option.adapter.validate_python((json.loads(text) if text.startswith("[") else text,))
        except ValidationError as error:
            for problem in error.errors():
                if problem["type"] == "value_error":
                    return str(problem["ctx"]["error"])
        except (ValueError, RecursionError):
            pass
        return f"it should be {self.expected}"


def spelled(value: object) -> str:
    plain = to_jsonable_python(value)
    return plain if isinstance(plain, str) else re.sub(r"(?<=\d)\.0(?=[,\]]|$)", "", json.dumps(plain))


def control_for(option: abm.Option) -> Control | None:
    """Return a control if the option can hold nothing but numbers and listed values.

    Any other might be taken for a path, or for code, so it can be set only at launch.
    """
    try:
        schema = option.adapter.json_schema()
    except PydanticUserError:  # a type that has no written form
        return None
    own, definitions = schema["prefixItems"][0], schema.get("$defs", {})  # the adapter checks a tuple of one
    forms = _forms(own, definitions)
    if not all(_listed(form) or form.get("type") in ("number", "integer", "array") for form in forms):
        return None
    listed = all(_listed(form) for form in forms)
    choices = tuple(spelled(value) for form in forms for value in _listed(form)) if listed else ()
    return Control(option, choices, own.get("description", ""), _in_words(own, definitions))


def controls_for(kind: type[abm.Policy]) -> dict[str, Control]:
    return {name: control for name, option in abm.policy_options(kind).items() if (control := control_for(option))}


@cache
def setting_control(name: str) -> Control | None:
    declared = abm.Settings.model_fields[name]
    annotation = Annotated[declared.annotation, *declared.metadata, Field(description=declared.description)]  # type: ignore[name-defined]
    return control_for(abm.Option(name, annotation, declared.default))


_LIMITS = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most", "exclusiveMaximum": "below"}


def _in_words(schema: Schema, definitions: dict[str, Schema]) -> str:
    if "anyOf" in schema:
        return ", or ".join(_in_words(each, definitions) for each in schema["anyOf"] if each.get("type") != "null")
    form, *parts = _forms(schema, definitions)
    if values := _listed(form):
        return " or ".join(f'"{spelled(value)}"' for value in values)
    if form["type"] == "array":
        count = f"{len(form['prefixItems'])} values" if "prefixItems" in form else "values"
        return f"a list of {count} in brackets, each {_in_words(parts[0], definitions)}"
    limits = " and ".join(f"{words} {form[limit]:,.15g}" for limit, words in _LIMITS.items() if limit in form)
    return f"a {'whole number' if form['type'] == 'integer' else 'number'}{f' that is {limits}' if limits else ''}"


def _forms(schema: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Return every form that a value, or a part of it, may take."""
    if "$ref" in schema:
        named = definitions[schema["$ref"].rpartition("/")[2]]
        return [named if "enum" in named else {}]
    if "anyOf" in schema:
        return [form for branch in schema["anyOf"] for form in _forms(branch, definitions)]
    if schema.get("type") == "array":
        parts = schema.get("prefixItems") or [schema.get("items", {})]
        return [schema, *(form for part in parts for form in _forms(part, definitions))]
    return [schema]


def _listed(form: Schema) -> list[object]:
    """Return the values of a form that has only a few, or else none."""
    if "const" in form:
        return [form["const"]]
    if "enum" in form:
        return list(form["enum"])
    if form.get("type") == "boolean":
        return [True, False]
    return [None] if form.get("type") == "null" else []
