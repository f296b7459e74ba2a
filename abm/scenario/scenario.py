"""A scenario: the network, what is known of its people, and the terms of the campaign."""

from __future__ import annotations

import hashlib
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field, ValidationError

from abm.arrays import FloatArray, frozen
from abm.errors import AbmError, did_you_mean, explain
from abm.log import TARGET
from abm.network.network import Network
from abm.policy.terms import largest_offer
from abm.population import PopulationModel
from abm.scenario.budgets import Budgets, check_budgets
from abm.scenario.preferences import arrange_preferences
from abm.scenario.roster import Roster
from abm.scenario.settings import ONLY_IN_WORLD, RULE_SETTINGS, SETTING_NAMES, Settings, Weights, overruled
from abm.scenario.streams import Stream, stream
from abm.scenario.weights import SUIT_EVERY_WORLD, fitted_weights, is_random

MAX_PREFERENCES = 2_000_000_000

HIGHEST_PRICE = 2
"""In units of utility, without noise or habit: a preference of 1 for another option, and in-weights that sum to 1."""


class Scenario(Settings):
    """Everything about a run but the policy and the seed. Whatever is not given is drawn from the run's seed.

    Args:
        network: An `abm.Network`.
        preferences: One row per user and one column per option, in [0, 1]: an array in the network's order,
            or a DataFrame indexed by label.
        users: A table with a row per user, or its file. It joins the network's own columns, and may add users.
        fitted: A model of real people to draw from, as `Fit.scenario` gives it.
        settings: `budget`, `steps`, `world`, `order` and the rest of `Settings`.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    network: Network
    preferences: Any = Field(None, repr=False)
    fitted: PopulationModel | None = Field(None, repr=False)

    def __init__(
        self,
        network: Network,
        preferences: ArrayLike | pd.DataFrame | None = None,
        *,
        users: pd.DataFrame | str | Path | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(network, Network):
            raise AbmError(
                f"A scenario needs an abm.Network, not {type(network).__name__}. "
                "Make one with abm.read_network or abm.Network.from_networkx."
            )
        try:
            parts = {"network": with_users(network, users), "preferences": _own_copy(preferences)}
            super().__init__(**parts, **overruled({}, settings))
        except ValidationError as error:
            raise AbmError(explain(error, SETTING_NAMES)) from None
        changed = self.changed()
        for setting in changed:
            if (world := ONLY_IN_WORLD.get(setting, self.world)) != self.world:
                raise AbmError(f'"{setting}" is a setting of the {world} world, but this is the {self.world} world.')
        check_budgets(self, self.network.n_users)
        if self.network.n_users * self.n_options > MAX_PREFERENCES:
            raise AbmError(f"Users times options may be at most {MAX_PREFERENCES:,}. Use fewer options.")
        if self.fitted is not None:
            self._check_fitted(self.fitted, changed)
        _ = self.roster, self.rival_scenarios  # so that a fault in them shows now

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.network, self.preferences, self.settings | {"fitted": self.fitted})

    @property
    def settings(self) -> dict[str, Any]:
        """The plain settings, by name."""
        return {name: getattr(self, name) for name in Settings.model_fields}

    def replace(self, **changes: Any) -> Scenario:
        """Return a scenario like this one, but for the given settings, network, users or preferences."""
        parts = {"network": self.network, "preferences": self.preferences, "fitted": self.fitted}
        return Scenario(**overruled(parts | self.settings, changes))

    def redrawn(self) -> Scenario:
        """Return this scenario with its given weights and preferences dropped, so that each seed draws its own."""
        changes: dict[str, Any] = {"preferences": None, "population_seed": None}
        if self.kind.has_preferences:
            changes |= {"options": self.option_names, "target": None}
        if self.weight_scheme is None and self.fitted is None:
            changes["weights"] = "random"
        return self.replace(**changes)

    @property
    def users(self) -> pd.DataFrame | None:
        """The users' table, in the network's order and indexed by label."""
        return self.network.users

    @cached_property
    def roster(self) -> Roster:
        return Roster(self, self.users)

    @cached_property
    def budgets(self) -> Budgets:
        return Budgets(self)

    @cached_property
    def whole_budget(self) -> float:
        """The money for the whole campaign."""
        return min(self.budgets.from_step(1)[2], np.inf if self.total_budget is None else self.total_budget)

    @property
    def step_budget(self) -> float:
        """The money for a typical paid step."""
        if self.total_budget is None and isinstance(self.budget, int | float):
            return float(self.budget)
        even = self.whole_budget / max(self.budgets.last, 1)
        return float(min(np.ceil(even), self.network.n_users) if self.kind.whole_budgets else even)

    @property
    def max_offer(self) -> float:
        return largest_offer(self.vouchers, self.money_scale)

    @property
    def max_step_cost(self) -> float:
        """What a step costs if everyone who is eligible takes the largest offer."""
        return self.max_offer * (self.roster.n_eligible or self.network.n_users)

    @cached_property
    def rival_scenarios(self) -> dict[int, Scenario]:
        """For the number of each rival's option, the terms that it campaigns under."""
        found = {}
        for rival in self.rivals or ():
            if rival.option not in self.option_names:
                raise AbmError(f'No option is called "{rival.option}". {did_you_mean(rival.option, self.option_names)}')
            if (option := self.option_names.index(rival.option)) == TARGET or option in found:
                raise AbmError(f'Two providers promote "{rival.option}", but each needs an option of its own.')
            own = {"budget": rival.budget, "total_budget": rival.total_budget}
            money = own if any(value is not None for value in own.values()) else {}
            try:
                found[option] = self.replace(rivals=None, eligible=None, paid_steps=None, **money)
            except AbmError as error:
                raise AbmError(f'The rival for "{rival.option}": {error}') from None
        return found

    @property
    def option_names(self) -> tuple[str, ...]:
        """The options, with the target first."""
        return self._arranged[0]

    @property
    def n_options(self) -> int:
        return len(self.option_names)

    @property
    def given_preferences(self) -> FloatArray | None:
        """The preferences in the network's order, with the target in column 0; None if they are drawn."""
        return self._arranged[1]

    @property
    def weight_scheme(self) -> Weights | None:
        """How the weights are set; None if they are the network's own, or fitted."""
        if self.weights is None and self.network.weights is None and self.fitted is None:
            return self.kind.usual_weights
        return self.weights

    @property
    def bounds_in_weights(self) -> bool:
        """Whether each user's in-weights may sum to at most 1."""
        return self.kind.has_preferences or self.diffusion == "threshold"

    @property
    def drawn(self) -> tuple[str, ...]:
        """Which of "weights" and "preferences" are drawn at random rather than given."""
        weights = is_random(self.weight_scheme) or self.fitted is not None
        return ("weights",) * weights + ("preferences",) * (
            self.kind.has_preferences and self.given_preferences is None
        )

    @cached_property
    def n_scaled(self) -> int:
        """How many users' in-weights are scaled to sum to 1; where they are drawn, in one such draw."""
        if self.fitted is not None or self.weight_scheme in SUIT_EVERY_WORLD:
            return 0
        rng = stream(self.population_seed or 0, Stream.WEIGHTS)
        return fitted_weights(self.network, self.weight_scheme, self.bounds_in_weights, rng)[1]

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """One line for each change made to the network or its weights, and one if the budget cannot be spent."""
        count = f"{'about ' * is_random(self.weight_scheme)}{self.n_scaled:,}"
        scaled = f"Scaled the in-weights of {count} of the users to sum to 1, to suit the {self.world} world."
        return self.network.notes + (scaled,) * bool(self.n_scaled) + tuple(filter(None, [self.unspendable]))

    @property
    def unspendable(self) -> str | None:
        """Say so if the budget or a voucher is more than could be of use, as happens when its unit is mistaken."""
        largest, most = self.max_offer, self.max_step_cost
        advice = "If it is in a currency, set money_scale to the sum that would win almost anyone."
        if self.fitted is None and largest > HIGHEST_PRICE * self.money_scale:
            enough = f"with a money_scale of {self.money_scale:,.10g}, {HIGHEST_PRICE * self.money_scale:,.10g} is"
            return f"A voucher of {largest:,.10g} is far more than it takes: {enough} enough. {advice}"
        if self.kind.whole_budgets or self.step_budget <= most:
            return None
        return (
            f"A budget of {self.step_budget:,.10g} a step can never be spent: offering everyone the most, "
            f"{largest:,.10g}, costs {most:,.10g}. {advice}"
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that can change a run's result, but for the code of rivals' policies."""
        return hashlib.sha256(f"{self.fingerprint_without_users}{self.users_fingerprint}".encode()).hexdigest()

    @property
    def fingerprint_without_users(self) -> str:
        terms = {key: value for key, value in self.settings.items() if key not in ("name", "description")}
        fitted = self.fitted.fingerprint if self.fitted else ""
        digest = hashlib.sha256(f"{self.network.topology.fingerprint}{terms}{self.option_names}{fitted}".encode())
        listed = self.network.listed if self.weights == "random-listed" else None
        for array in (self.network.weights, self.given_preferences, listed):
            digest.update(b"-" if array is None else array.data)
        return digest.hexdigest()

    @cached_property
    def users_fingerprint(self) -> str:
        if self.users is None:
            return ""
        plain = self.users.astype({name: str for name, kind in self.users.dtypes.items() if kind.kind == "O"})
        cells = pd.util.hash_pandas_object(plain, index=False) if plain.size else []
        return hashlib.sha256(f"{self.users.dtypes.to_dict()}".encode() + np.asarray(cells).tobytes()).hexdigest()

    @cached_property
    def _arranged(self) -> tuple[tuple[str, ...], FloatArray | None]:
        if self.kind.options:
            return self.kind.options, None
        return arrange_preferences(self.preferences, self.network, self.options, self.target)

    def _check_fitted(self, fitted: PopulationModel, changed: dict[str, Any]) -> None:
        if fitted.unpayable and self.whole_budget:
            raise AbmError(fitted.unpayable)
        settled = [name for name in (*RULE_SETTINGS, "weights") if name in changed]
        settled += ["preferences"] * (self.preferences is not None) + ["rivals"] * bool(self.rivals)
        if isinstance(self.options, tuple) and self.option_names != self.options:
            settled.append("target")
        if settled:
            raise AbmError(f'A fitted scenario takes its people from their log, so "{settled[0]}" cannot be set.')


def with_users(network: Network, users: pd.DataFrame | str | Path | None) -> Network:
    if users is None or users is network.users:
        return network
    if not isinstance(users, pd.DataFrame | str | Path):
        raise AbmError(f"users is {users!r}, but it should be a table with a row per user, or its file.")
    return network.with_users(users)


def _own_copy(preferences: Any) -> Any:
    """Return preferences that the caller's later edits cannot reach."""
    if isinstance(preferences, np.ndarray):
        return frozen(preferences.copy()) if preferences.flags.writeable else preferences
    return deepcopy(preferences) if isinstance(preferences, pd.DataFrame | list) else preferences


def _rebuild(network: Network, preferences: Any, settings: dict[str, Any]) -> Scenario:
    return Scenario(network, preferences, **settings)
