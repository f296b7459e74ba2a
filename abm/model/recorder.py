"""Note the measures of each step of a run, beside its log."""

from typing import Any

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.log import TARGET, UNKNOWN
from abm.model.attribution import Causes
from abm.model.result import Result
from abm.model.users_model import UsersModel
from abm.policy.contract import Policy
from abm.policy.registry import policy_label
from abm.worlds.cascade import CascadeWorld

COUNTS = ("step", "adopters", "regret", "present")


class Recorder:
    """Keeps a row of measures for each step and, where the users have a table, each user's totals.

    Attributes:
        last_row: The measures of the last step.
    """

    def __init__(self, model: UsersModel, policy: Policy, seed: int) -> None:
        self._model, self._world, self._policy, self._seed = model, model.world, policy, seed
        self._rows: list[dict[str, float]] = []
        self._prices: list[FloatArray | None] = []
        users = model.world.scenario.users
        self._totals = None if users is None else np.zeros((3, len(users)))
        self.note()

    def note(self) -> None:
        world = self._world
        self.last_row = world.measures(self._policy)
        if not world.step:
            self._rows += [self.last_row] * (world.scenario.kind.first_step == 0)
            return
        self._rows.append(self.last_row)
        if self._totals is not None:
            (adoptions, presences, paid), adopted = self._totals, world.choices == TARGET
            adoptions += adopted
            presences += world.choices != UNKNOWN
            paid += world.offers * adopted
        if world.log.keeps_all:
            prices = world.last_prices()
            self._prices.append(None if prices is None else prices[(world.choices == TARGET) & (world.offers > 0)])

    def result(self) -> Result:
        model, world, policy = self._model, self._world, self._policy
        columns: dict[str, FloatArray | IntArray] = {}
        for name in dict.fromkeys(name for row in (*self._rows[:1], self.last_row) for name in row):
            kind: Any = np.int64 if name.partition("_")[0] in COUNTS else np.float64
            missing = world.network.n_users if name == "present" else np.nan  # nobody counts until an agent is removed
            columns[name] = np.array([row.get(name, missing) for row in self._rows], dtype=kind)
        draws = tuple(world.draws) if isinstance(world, CascadeWorld) else ()
        return Result(
            scenario=world.scenario,
            seed=int(self._seed),
            policy=policy_label(policy),
            variant=policy.describe(),
            privileged=world.needs,
            practice_steps=policy.practice_steps,
            rivals={rival.option: policy_label(rival.policy) + "*" * bool(rival.side.needs) for rival in model.rivals},
            columns=columns,
            log=world.log.copy(),
            _totals=None if self._totals is None else self._totals.copy(),
            _causes=Causes(model.agent_class, tuple(self._prices), draws),
        )
