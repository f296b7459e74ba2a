"""`abm.fit`: a real campaign's log goes in; what it shows, next step's offers and a forecast come out."""

from collections.abc import Mapping
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from abm.advice.backtest import backtest
from abm.advice.effects import effects
from abm.advice.findings import findings
from abm.advice.forecast import Forecast, forecast
from abm.advice.offers import next_offers
from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.fitting.matching import Source
from abm.fitting.model import FittedModel
from abm.fitting.reading import Records, read_log
from abm.log import Log
from abm.network.network import Network
from abm.network.tables.cells import find_labels
from abm.policy.practice import Progress, Watcher
from abm.policy.registry import PolicyLike
from abm.scenario.fitted import FittedPopulation, fitted_scenario, option_names
from abm.scenario.scenario import Scenario


def _unwatched(progress: Progress) -> None:
    pass


def fit(
    log: Source | Records,
    network: Network | Source | None = None,
    users: Source | None = None,
    target: object = None,
    seed: int = 0,
    *,
    randomised: bool = False,
    watch: Watcher | None = None,
) -> "Fit":
    """Fit the model to a campaign's log. Nothing is written to disk.

    Args:
        log: A file or DataFrame with user, step, choice and perhaps offer; or what `abm.read_log` returned.
        network: A `Network`, a file or a DataFrame of edges, in which the source influences the target.
        users: A file or DataFrame with a row for every user, and any columns.
        target: The choice that is paid for. A log of yes and no needs none.
        seed: Decides the draws in advice and forecasts. The fit itself has none.
        randomised: The offers were drawn by lot, so that users whose offers never changed may be compared.
        watch: Is told of progress, and cancels by raising.
    """
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise AbmError(f"seed is {seed!r}, but it should be a whole number from 0 up.")
    records = (log if isinstance(log, Records) else read_log(log)).aimed_at(target)
    model = FittedModel.of(records, network, users, randomised, lambda share: (watch or _unwatched)(Progress(share)))
    return Fit(model, records, int(seed))


class Fit:
    """A fitted campaign. `terms` are the settings of a scenario, in which `steps` counts the steps to come.

    Attributes:
        options: The target, and a name for all other choices.
        steps: The label of each step of the log.
        understood: For each of "log", "network" and "users", lines that say how it was read.
    """

    def __init__(self, model: FittedModel, records: Records, seed: int) -> None:
        self._model, self.options, self.steps = model, option_names(records), records.steps
        # Each week's log gets a lottery of its own.
        self._seed = int(np.random.SeedSequence([seed, len(self.steps)]).generate_state(1)[0])
        network, unused = model.network, model.design.unused
        used = [] if network.users is None else [str(name) for name in network.users if str(name) not in unused]
        self.understood = {
            "log": [*_lines(records.about), *records.notes],
            "network": [network.size_in_words, *_lines(network.about), *network.notes] if network.n_edges else ["none"],
            "users": _lines({"columns used": ", ".join(used) or "none", "left out": ", ".join(unused)}),
        }

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    @property
    def network(self) -> Network:
        """Everyone, in the order of every array and table. It has no edges if none were given."""
        return self._model.network

    @property
    def users(self) -> pd.DataFrame | None:
        return self.network.users

    @property
    def log(self) -> Log:
        """The log with two options: 0 for the target and 1 for any other."""
        return self._population.log

    @property
    def adopters(self) -> pd.Series:
        """The adopters at each step of the log. An unknown answer counts for its chance of being a yes."""
        return pd.Series(self._model.adopters(), self.steps.rename("step"), name="adopters")

    @property
    def knows_money(self) -> bool:
        """Whether the log shows what offers do. If not, advice is a pilot, and only doing nothing can be forecast."""
        return self._model.money_unknown is None

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What money, influence and habit add to the chance of adopting, with 90% intervals; NaN if not known.

        They are the effects of the log's median offer, of all one's influencers adopting rather than none, and of
        having adopted at the step before.
        """
        return effects(self._model)

    @cached_property
    def findings(self) -> list[str]:
        """What the log shows and what it cannot, in sentences."""
        return findings(self._model, self.effects, self.options[0])

    def chances(self, offers: pd.Series | Mapping[Any, float] | float | None = None) -> pd.Series:
        """Return each user's chance of adopting at the next step. Users whom a Series leaves out get no offer."""
        amounts = self._amounts(offers)
        if amounts.any() and self._model.unpayable:
            raise AbmError(self._model.unpayable)
        chances = self._model.beliefs().chances(amounts) * self._model.present
        return pd.Series(chances, self.network.labels.rename("user"), name="chance")

    def backtest(self, steps: int | None = None, *, watch: Watcher | None = None) -> pd.DataFrame:
        """Foretell each of the last steps from a fit to the ones before it: by default up to 5, and at most half.

        Returns:
            A row for each step: the `users` who answered, the `adopters` among them, how many were `foretold`, and
            the `log_loss`, beside that of three rivals. Where adoption lasts, only those yet to adopt count.
        """
        n_steps = len(self.steps)
        if steps is None:
            steps = min(n_steps // 2, int(np.clip(10_000_000 // self._model.choices.size, 1, 5)))
        elif not isinstance(steps, int | np.integer) or not 0 < steps < n_steps:
            raise AbmError(f"steps is {steps!r}, but a log of {n_steps} allows a backtest of 1 to {n_steps - 1}.")
        return backtest(self._model, self.steps, steps, lambda share: (watch or _unwatched)(Progress(share)))

    def advise(self, policy: PolicyLike = "bayes", *, watch: Watcher | None = None, **terms: Any) -> pd.DataFrame:
        """Return the next step's offers. `attrs["notes"]` says what they should cost, or that they are a pilot.

        `attrs["cost"]` has that cost's `estimate`, and the `low` and `high` of its 90% interval.

        Returns:
            By user: the `offer`, the `chance` of adopting with it and `chance_unpaid`, and `reach`: the
            adopter-steps that the user's adoption should bring over the steps to come, their own included.
        """
        return next_offers(self._model, self._scenario(terms), policy, self._seed, watch)

    def forecast(
        self,
        policy: PolicyLike = "bayes",
        *,
        runs: int | None = None,
        against: PolicyLike | None = None,
        by: str | None = None,
        watch: Watcher | None = None,
        **terms: Any,
    ) -> Forecast:
        """Forecast following a policy at every step.

        Args:
            runs: By default from 19 to 199, as the size allows.
            against: Another policy to play on the same people with the same luck, such as one that need not be fair.
            by: A column of the users, to see what each of its groups is paid and gains.
        """
        return forecast(self._model, self._scenario(terms), policy, self._seed, runs, against, by, watch or _unwatched)

    def scenario(self, **terms: Any) -> Scenario:
        """Return an ordinary scenario. Each seed draws people who could have given the log, and starts at its end."""
        return fitted_scenario(self._population, self.options, **terms)

    @cached_property
    def _population(self) -> FittedPopulation:
        return FittedPopulation(self._model)

    def _scenario(self, terms: dict[str, Any]) -> Scenario:
        """Return the scenario even if money is not known, for a pilot or for doing nothing."""
        population = copy(self._population)
        population.unpayable = None
        return fitted_scenario(population, self.options, **terms)

    def _amounts(self, offers: pd.Series | Mapping[Any, float] | float | None) -> FloatArray:
        amounts = np.zeros(self.network.n_users)
        try:
            if isinstance(offers, pd.Series | Mapping):
                given = pd.Series(offers).fillna(0)
                places = find_labels(self.network.labels, given.index)
                if (wrong := (places < 0) | given.index.duplicated()).any():
                    raise AbmError(f'The offers name "{given.index[wrong][0]}", who is not a user, or comes twice.')
                amounts[places] = given.to_numpy(float)
            else:
                amounts[:] = 0 if offers is None else offers
        except (TypeError, ValueError):
            raise AbmError("Offers are one number, or a Series of numbers by user.") from None
        if not (np.isfinite(amounts) & (amounts >= 0)).all():
            raise AbmError("An offer is a finite number and cannot be negative.")
        return amounts


def _lines(about: Mapping[str, str]) -> list[str]:
    return [f"{topic}: {text}" for topic, text in about.items() if text]
