"""Controls for a scenario's settings, made from their declarations in `abm.Settings`."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

import abm
from viz.controls import NOTHING, control_for, setting_control, spelled
from viz.form import Form
from viz.playback import group_columns

_DECLARED = abm.Settings.model_fields
_SEED = control_for(abm.Option("seed", Annotated[int, Field(ge=0, lt=10**15)], 0))
TARGET_LABEL, RANDOMISED_LABEL = "Pay for", "Offers were drawn by lot"
_LABELS = {"target": TARGET_LABEL, "randomised": RANDOMISED_LABEL}

TERMS = [name for name, declared in _DECLARED.items() if abm.Role.TERM in declared.metadata]
COLUMN_SETTINGS = [name for name in TERMS if _DECLARED[name].annotation == str | None]
"""Each names a column of the users' table."""


def label_of(name: str) -> str:
    return name.replace("_", " ").capitalize()


def ask_settings(
    form: Form,
    prefix: str,
    names: Iterable[str],
    defaults: Mapping[str, Any],
    users: pd.DataFrame | None = None,
    labels: Mapping[str, str] | None = None,
    hinted: bool = True,
) -> dict[str, Any]:
    """Add a control for each of these settings that can have one, and return the values that the visitor gave."""
    given = {}
    for name in names:
        key, label, default = prefix + name, (labels or {}).get(name, label_of(name)), spelled(defaults.get(name))
        if name == "vouchers":  # they need no brackets, since they are always a list
            default = default.strip("[]")
        if control := setting_control(name):
            value = form.control(key, label, control, default, hinted)
        elif name in COLUMN_SETTINGS and users is not None and len(users.columns):
            columns = {NOTHING: "none"} | {str(column): str(column) for column in users.columns}
            value = form.menu(key, label, columns, default, _DECLARED[name].description or "")
            value = None if value == NOTHING else value
        else:
            continue
        if key in form.entries:
            given[name] = value
    return given


def ask_seed(form: Form, key: str, default: int) -> int:
    assert _SEED is not None
    return int(form.control(key, "Seed", _SEED, str(default)))


def ask_group(form: Form, key: str, users: pd.DataFrame | None) -> None:
    if columns := group_columns(users):
        form.group = form.menu(key, "Colour by", {"": "what they do"} | {name: name for name in columns}) or None


def in_labels(text: str) -> str:
    """Replace the names of settings in a message by the labels of their controls."""
    text = abm.reworded(text, lambda name, value: f"“{_LABELS.get(name, label_of(name))}”")
    for name in _DECLARED:
        text = re.sub(rf"\b{name}\b" if "_" in name else rf"^{name}\b", label_of(name), text)
    return text
