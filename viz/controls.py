"""Work out a control for each of a policy's options, from its type."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import PydanticUserError
from pydantic_core import to_jsonable_python

import abm

NOTHING = "null"

Schema = dict[str, Any]


@dataclass(frozen=True)
class Control:
    """One option as the page shows it. Values are text, spelled as on the command line.

    Attributes:
        choices: The values to pick from, or none if the value is typed in.
    """

    option: abm.Option
    choices: tuple[str, ...]
    hint: str

    @property
    def default(self) -> str:
        return NOTHING if self.option.required else spelled(self.option.default)

    def checked(self, text: str) -> str:
        """Return what was entered as it stands in a policy's name, or raise an error. Blank means the default."""
        value = self.option.check(text.strip() or self.default)
        return self.default if value == self.option.default else spelled(value)  # so that 5.0 is no change from 5


def spelled(value: object) -> str:
    plain = to_jsonable_python(value)
    return plain if isinstance(plain, str) else json.dumps(plain)


def controls_for(kind: type[abm.Policy]) -> dict[str, Control]:
    """Return controls for the options that can hold nothing but numbers and listed values.

    Any other might be taken for a path, or for code, so it can be set only at launch.
    """
    controls = {}
    for name, option in abm.policy_options(kind).items():
        try:
            schema = option.adapter.json_schema()
        except PydanticUserError:  # a type that has no written form
            continue
        own = schema["prefixItems"][0]  # the adapter checks a tuple of one
        forms, hint = _forms(own, schema.get("$defs", {})), own.get("description", "")
        if all(_listed(form) for form in forms):
            choices = tuple(spelled(value) for form in forms for value in _listed(form))
            controls[name] = Control(option, choices, hint)
        elif all(_listed(form) or form.get("type") in ("number", "integer", "array") for form in forms):
            controls[name] = Control(option, (), hint)
    return controls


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
