"""Simulated towns on which to test `abm.fit`. They import nothing from `abm`, and break its model on purpose.

A town has three options where the fit has two, logit noise where it has probit, a weight of its own on every tie
where it has one for all, and a value of money that is lognormal and bends.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import softmax

OPTIONS = np.array(["bus", "car", "bike"])
VOUCHERS = np.array([5.0, 10.0, 20.0])


@dataclass(frozen=True)
class Plan:
    """What kind of town to build. Utilities are in logits.

    Attributes:
        hubs: A few people influence many.
        influence: What an option gains when all of a person's influencers take it.
        homophily: Ties run between people with a like taste for the bus.
        money: What 10 euros are worth to the median person.
        weather: The standard deviation of the weekly shock to the bus, and `persistence` its autocorrelation.
        lost: The share of answers that never reach the log.
        aim: Who gets the first weeks' vouchers: anyone, last week's riders, or those who secretly like the bus.
        lasting: Whoever takes the bus keeps to it.
    """

    people: int = 2000
    teams: int = 8
    degree: int = 6
    hubs: bool = True
    influence: float = 1.5
    homophily: bool = False
    habit: float = 1.0
    money: float = 1.2
    weather: float = 0.1
    persistence: float = 0.5
    lost: float = 0.1
    aim: Literal["random", "riders", "taste"] = "random"
    lasting: bool = False


class Town:
    """A town and its history. Copies made with `copy.deepcopy` meet the same luck, whatever they are offered."""

    def __init__(self, plan: Plan, seed: int) -> None:
        rng, n = np.random.default_rng([seed, 0]), plan.people
        self.plan, self.luck, self.lottery = plan, np.random.default_rng([seed, 1]), np.random.default_rng([seed, 2])
        self.names = pd.Index([f"u{number:04d}" for number in range(1, n + 1)], name="user")
        self.team = rng.integers(plan.teams, size=n)
        self.distance = rng.gamma(4, 2, n).round(1)
        self.tastes = rng.normal(0, 0.9, (n, 3)) + rng.normal(0, 0.35, (plan.teams, 3))[self.team]
        self.tastes[:, 0] -= (4.0 if plan.lasting else 0.5) + 0.06 * (self.distance - 8)
        self.value = plan.money * rng.lognormal(0, 0.5, n)
        self.weights = self._ties(rng)
        self.sky = rng.normal(0, plan.weather)
        self.choices = (self.tastes + rng.gumbel(size=(n, 3))).argmax(axis=1)
        self.weeks: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def _ties(self, rng: np.random.Generator) -> csr_array:
        """Return the matrix whose entry [i, j] is j's weight on i. Four ties in five stay within a team."""
        plan, n = self.plan, self.plan.people
        fame = rng.pareto(1.3, n) + 1 if plan.hubs else np.ones(n)
        tries = 8 if plan.homophily else 1
        listeners = np.repeat(np.arange(n), 1 + rng.poisson(plan.degree - 1, n))
        speakers = rng.choice(n, (len(listeners), tries), p=fame / fame.sum())
        local = rng.random(len(listeners)) < 0.8
        for team in range(plan.teams):
            members, ties = np.flatnonzero(self.team == team), local & (self.team[listeners] == team)
            if len(members):
                speakers[ties] = rng.choice(members, (ties.sum(), tries), p=fame[members] / fame[members].sum())
        liking = self.tastes[:, 0] - self.tastes[:, 1:].max(axis=1)
        nearest = np.abs(liking[speakers] - liking[listeners, None]).argmin(axis=1)
        speakers = speakers[np.arange(len(listeners)), nearest]
        mutual = rng.random(len(listeners)) < (0 if plan.hubs else 0.5)
        listeners, speakers = np.append(listeners, speakers[mutual]), np.append(speakers, listeners[mutual])
        other = listeners != speakers
        weights = csr_array((rng.gamma(2, size=other.sum()), (listeners[other], speakers[other])), shape=(n, n))
        weights.data /= weights.sum(axis=1).repeat(np.diff(weights.indptr))
        return weights

    def utilities(self, offers: np.ndarray | float, choices: np.ndarray | None = None) -> np.ndarray:
        """Return the coming week's utilities, but for its luck and the change in the weather."""
        taken = np.eye(3)[self.choices]
        own = taken if choices is None else np.eye(3)[choices]
        utilities = self.tastes + self.plan.influence * (self.weights @ taken) + self.plan.habit * own
        utilities[:, 0] += self.plan.persistence * self.sky + self.value * (offers / 10) ** 0.8
        if self.plan.lasting:
            utilities[:, 0] += 50 * own[:, 0]
        return utilities

    def chances(self, offers: np.ndarray | float, choices: np.ndarray | None = None) -> np.ndarray:
        return softmax(self.utilities(offers, choices), axis=1)

    def week(self, offers: np.ndarray) -> tuple[int, float]:
        """Play a week. Return the riders, and what they were paid."""
        plan, utilities = self.plan, self.utilities(offers)
        change = self.luck.normal(0, plan.weather * np.sqrt(max(1 - plan.persistence**2, 0.1)))
        self.sky = plan.persistence * self.sky + change
        utilities[:, 0] += change
        self.choices = (utilities + self.luck.gumbel(size=utilities.shape)).argmax(axis=1)
        self.weeks.append((self.choices.astype(np.int8), offers, self.luck.random(plan.people) >= plan.lost))
        return int((self.choices == 0).sum()), float(offers[self.choices == 0].sum())

    def pilot(self, weeks: int = 8, share: float = 0.3) -> "Town":
        """Play the first weeks, in which a share of the town gets a voucher of a random size."""
        n, liking = self.plan.people, self.tastes[:, 0] - self.tastes[:, 1:].max(axis=1)
        for _ in range(weeks):
            favoured = {"random": 0.5, "riders": self.choices == 0, "taste": liking > np.median(liking)}[self.plan.aim]
            lucky = self.lottery.random(n) < share * (0.2 + 1.6 * favoured)
            self.week(lucky * self.lottery.choice(VOUCHERS, n))
        return self

    def log(self) -> pd.DataFrame:
        """Return the long table that the town's analyst has. A lost answer is blank, and its offer is known."""
        choices, offers, heard = (np.concatenate(part) for part in zip(*self.weeks, strict=True))
        return pd.DataFrame(
            {
                "user": pd.Categorical.from_codes(np.tile(np.arange(len(self.names)), len(self.weeks)), self.names),
                "step": np.arange(1, len(self.weeks) + 1).repeat(len(self.names)),
                "choice": pd.Categorical.from_codes(np.where(heard, choices, -1), OPTIONS),
                "offer": offers,
            }
        )

    def edges(self) -> pd.DataFrame:
        ties = self.weights.tocoo()
        return pd.DataFrame({"source": self.names[ties.col], "target": self.names[ties.row]})

    def users(self) -> pd.DataFrame:
        teams = np.array([f"team {number + 1}" for number in range(self.plan.teams)])
        return pd.DataFrame({"user": self.names, "team": teams[self.team], "distance": self.distance})
