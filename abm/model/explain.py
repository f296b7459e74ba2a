"""Keep enough of each step to say later why any user chose as they did."""

from typing import NamedTuple

import numpy as np

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.log import Snapshot
from abm.model.engines import AgentChoiceWorld
from abm.model.model import IncentiveModel
from abm.policy.terms import Terms
from abm.worlds import rule
from abm.worlds.choice import ChoiceWorld


class Explanation(NamedTuple):
    """One user's utilities at one step, before our offer, and their parts (Eq. 2, 3). Each array is by option.

    Attributes:
        other: Habit, noise, rivals' offers, and whatever an agent's own `utilities` added.
        price: The least money for which the rule gives the target.
        by_rule: The option that the rule gives for the offer made. An agent's own `choose` may take another.
    """

    utilities: FloatArray
    preference: FloatArray
    influence: FloatArray
    other: FloatArray
    price: float
    by_rule: int


class _StepInputs(NamedTuple):
    """What one step's choices rested on. The world makes new arrays rather than change these.

    Attributes:
        utilities: Everyone's, if the rule alone does not give them.
    """

    inputs: rule.UtilityInputs
    preferences: FloatArray
    utilities: FloatArray | None


class Journal:
    """Steps a new model, and keeps every step in its log. The run is the same as it would be unwatched.

    Attributes:
        terms: What could be offered at each step; for step 0, the same as for step 1.
        step_bytes: About how much memory each step takes.
    """

    def __init__(self, model: IncentiveModel) -> None:
        if model.world.step:
            raise AbmError(f"A journal starts at step 0, but this model is at step {model.world.step}.")
        self.model, world, scenario = model, model.world, model.world.scenario
        for provider in (world.provider, *world.rivals):
            provider.log.keeps_all = True
        self.terms: list[Terms] = [world.provider.terms]
        self._steps: list[_StepInputs] = []
        own = isinstance(world, AgentChoiceWorld) and world.own_utilities
        self._keeps_utilities = own or scenario.fitted is not None
        tables = bool(scenario.drift) + bool(scenario.noise or scenario.fitted) + self._keeps_utilities
        per_user = 10 * (1 + len(world.rivals)) + 4 * (not scenario.kind.has_preferences)
        self.step_bytes = scenario.network.n_users * (per_user + 8 * tables * scenario.n_options)

    @property
    def snapshots(self) -> list[Snapshot]:
        """Every user's state, by step, from step 0 in either world."""
        return self.model.log.snapshots

    def step(self) -> None:
        world = self.model.world
        terms = world.provider.terms
        if isinstance(world, ChoiceWorld):
            utilities = ChoiceWorld.utilities(world) if self._keeps_utilities else None
            kept = _StepInputs(world.inputs(), world.preferences, utilities)
            self.model.step()
            if utilities is not None and isinstance(world, AgentChoiceWorld) and world.last_asked:
                utilities[list(world.last_asked)] = list(world.last_asked.values())
            self._steps.append(kept)
        else:
            self.model.step()
        self.terms.append(terms)

    def explain(self, step: int, user: int) -> Explanation:
        """Return what the user with this index weighed at a past step of the choice world."""
        world = self.model.world
        if not isinstance(world, ChoiceWorld):
            raise AbmError("Users have no utilities in the cascade world. A snapshot's times say who was reached.")
        if not 0 <= step <= len(self._steps):
            raise AbmError(f"step is {step}, but the journal holds steps 0 to {len(self._steps)}.")
        if step == 0:
            preference = world.population.preferences[user]
            utilities, influence = preference.copy(), np.zeros_like(preference)
        else:
            inputs, preferences, kept = self._steps[step - 1]
            preference, (utilities, influence) = preferences[user], rule.utility_parts(inputs, user)
            utilities = utilities if kept is None else kept[user].copy()
        scale = world.scenario.money_scale
        for rival in world.rivals:
            utilities[rival.option] += rival.log.snapshots[step].offers[user] / scale
        by_rule, gap = rule.decide(utilities, world.lots, user, float(self.snapshots[step].offers[user]) / scale)
        other = utilities - (influence + preference)
        return Explanation(utilities, preference, influence, other, gap * scale, by_rule)
