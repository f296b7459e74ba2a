"""Who takes part in a campaign: the columns of the users' table that `eligible`, `joins` and `leaves` name."""

import numpy as np
import pandas as pd

from abm.arrays import BoolArray, FloatArray, frozen
from abm.errors import AbmError, did_you_mean
from abm.scenario.settings import Settings

_YES, _NO = ("yes", "y", "true", "t", "1", "1.0"), ("no", "n", "false", "f", "0", "0.0")


class Roster:
    """A user is present from the step at which they join, up to but not at the step at which they leave."""

    def __init__(self, settings: Settings, users: pd.DataFrame | None) -> None:
        self.eligible = None if settings.eligible is None else _yes_or_no(column(users, settings.eligible))
        self._joins = None if settings.joins is None else _steps(column(users, settings.joins), 0)
        self._leaves = None if settings.leaves is None else _steps(column(users, settings.leaves), np.inf)
        if self.eligible is not None and not self.eligible.any():
            raise AbmError(f'Nobody is eligible: the column "{settings.eligible}" says no for every user.')
        if self._joins is not None and self._leaves is not None and (early := self._leaves < self._joins).any():
            label = column(users, str(settings.joins)).index[early].tolist()[0]
            raise AbmError(f"User {label!r} leaves before they join. Correct their row in the users' table.")

    @property
    def n_eligible(self) -> int | None:
        return None if self.eligible is None else int(self.eligible.sum())

    def present_at(self, step: int) -> BoolArray | None:
        """Return who is present, or None if the scenario has nobody come or go."""
        joined = None if self._joins is None else self._joins <= step
        return both(joined, None if self._leaves is None else step < self._leaves)

    def eligible_at(self, step: int) -> BoolArray | None:
        return both(self.eligible, self.present_at(step))


def both(first: BoolArray | None, second: BoolArray | None) -> BoolArray | None:
    """Return the users who are in both masks. None stands for everyone."""
    mask = first if second is None else second if first is None else first & second
    return None if mask is None else frozen(mask)


def column(users: pd.DataFrame | None, name: str) -> pd.Series:
    if users is None or users.columns.empty:
        raise AbmError(f'"{name}" should be a column of the users\' table, but this scenario has none. Give it users.')
    titles = list(map(str, users.columns))
    if name not in titles:
        raise AbmError(f'The users\' table has no column "{name}". {did_you_mean(name, titles)}')
    return users.iloc[:, titles.index(name)]


def _yes_or_no(values: pd.Series) -> BoolArray:
    words = values.astype(str).str.strip().str.lower()
    _require(words.isin(_YES + _NO), values, "yes or no (or true or false, or 1 or 0)")
    return frozen(np.array(words.isin(_YES), dtype=bool))


def _steps(values: pd.Series, blank: float) -> FloatArray:
    steps: FloatArray = pd.to_numeric(values.astype(str), errors="coerce").to_numpy(np.float64, na_value=np.nan)
    empty = (values.isna() | (values.astype(str).str.strip() == "")).to_numpy()
    _require(empty | ((steps >= 0) & (np.floor(steps) == steps)), values, "the number of a step, or empty")
    return np.where(empty, blank, steps)


def _require(valid: BoolArray, values: pd.Series, rule: str) -> None:
    if not valid.all():
        label, value = next(iter(values[~valid].items()))
        shown = "empty" if pd.isna(value) else f'"{value}"'
        raise AbmError(f'"{values.name}" is {shown} for user {label!r}, but it should be {rule}.')
