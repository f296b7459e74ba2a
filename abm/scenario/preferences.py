"""Line a table of preferences up with a network's users and the scenario's options."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, frozen
from abm.errors import AbmError, did_you_mean
from abm.network.network import Network
from abm.scenario.settings import MAX_OPTIONS

DEFAULT_OPTIONS = 4


def arrange_preferences(
    given: ArrayLike | pd.DataFrame | None,
    network: Network,
    options: int | tuple[str, ...] | None,
    target: str | int | None,
) -> tuple[tuple[str, ...], FloatArray | None]:
    """Return the options' names and the users' preferences, with the target first in both."""
    names = options if isinstance(options, tuple) else None
    count = len(options) if isinstance(options, tuple) else options
    if isinstance(given, pd.DataFrame):
        titles = tuple(map(str, given.columns))
        if len(set(titles)) < len(titles):
            raise AbmError(f"The preferences have the columns {list(titles)}, but each option needs its own name.")
        table = network.align(given, "preferences").set_axis(titles, axis="columns")
        unnamed = all(title.isdigit() for title in titles)  # only then may the options give the columns names
        for name in names or ():
            if name not in titles and not unnamed:
                raise AbmError(f'The preferences have no column for the option "{name}". {did_you_mean(name, titles)}')
        given = table[list(names)] if names and set(names) <= set(titles) else table
        names = names or titles
    values = None if given is None else _checked(given, network, count)
    count = values.shape[1] if values is not None else count or DEFAULT_OPTIONS
    names = names or ("target", *(f"option {number}" for number in range(1, count)))
    if target is not None and str(target) not in names:
        raise AbmError(f'The target "{target}" is not one of the options. {did_you_mean(str(target), names)}')
    first = 0 if target is None else names.index(str(target))
    columns = [first, *(column for column in range(count) if column != first)]
    arranged = None if values is None else frozen(np.ascontiguousarray(values[:, columns]))
    return tuple(names[column] for column in columns), arranged


def _checked(given: ArrayLike, network: Network, n_options: int | None) -> FloatArray:
    try:
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise AbmError(f"Preferences should be numbers: {error}.") from None
    if values.ndim != 2 or len(values) != network.n_users or not 2 <= values.shape[1] <= MAX_OPTIONS:
        raise AbmError(
            f"The preferences have shape {values.shape}, but need a row for each of the {network.n_users:,} "
            f"users and a column for each of 2 to {MAX_OPTIONS:,} options."
        )
    if n_options not in (None, values.shape[1]):
        raise AbmError(f"The scenario has {n_options} options, but the preferences have {values.shape[1]} columns.")
    valid = (values >= 0) & (values <= 1)
    if not valid.all():
        user, option = np.argwhere(~valid)[0]
        label = network.topology.label_of(user)
        raise AbmError(f"User {label!r} has a preference of {values[user, option]:g}, but it should be in [0, 1].")
    return values
