"""The contract between the provider and a policy."""

from __future__ import annotations

import inspect
from collections.abc import Collection
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from abm.arrays import FloatArray
from abm.errors import AbmError
from abm.log import Outcome
from abm.policy.observation import Campaign, Observation
from abm.policy.offers import Allocation, Quotes
from abm.policy.practice import Practice, Watcher


class Policy:
    """Decides whom to pay, and how much. Only `allocate` is required.

    A run calls `refusal`, `prepare` and `start` once, then `allocate` and `learn` at every step. The
    constructor's typed arguments become the policy's options on the command line, in sweeps and in the app.
    """

    worlds: ClassVar[Collection[str]] = ("choice",)
    """Where the policy works: "choice", "cascade" or both."""

    needs: Collection[str] = ()
    """Hidden facts that the policy reads, which mark it as privileged in every result.

    In `observation.privileged`: "weights"; "preferences" and "prices" (choice); "best_seeds" (cascade).
    In `outcome.privileged`: "live_edges" (cascade). A fact that a world does not have is not given there.
    """

    orders: bool = False
    """Whether the policy chooses who is served first, which marks it in results. The GAC paper's actor does not."""

    note: ClassVar[str] = ""
    """A few words that go wherever the policy's name is shown, such as how it departs from its namesake."""

    reads_fit: ClassVar[bool] = False
    """Whether the policy takes a fitted scenario's past from `campaign.fitted`, rather than `learn` each step of it."""

    practice_steps: int = 0
    """How many steps of practice on this population went into the policy. Set it in `prepare`."""

    rng: np.random.Generator
    """The run's random generator. A policy that draws from any other is not repeatable."""

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        policy = super().__new__(cls)
        policy._arguments = args, kwargs  # so that results can name the options, with no work for the author
        return policy

    def refusal(self, campaign: Campaign) -> str | None:
        """Return why the policy cannot run this campaign, such as its size, or None if it can."""
        return None

    def idle_options(self, campaign: Campaign) -> Collection[str]:
        """Return the options that have no effect here. The app hides them, and a run warns if one was set."""
        return ()

    def start(self, observation: Observation, rng: np.random.Generator) -> None:
        """Begin a run, forgetting any before it. `observation` is the one that step 1 will show."""

    def allocate(self, observation: Observation) -> Allocation:
        """Return one amount per user, `Offers` to set the order too, or `CompiledQuotes`.

        A policy that overrides `quote` need not override this.
        """
        return Quotes(self.quote, self.hear)

    def quote(self, user: int, remaining: float) -> float:
        """Return the offer for one user, when `remaining` is left of this step's budget."""
        raise AbmError(f"{type(self).__name__} should define allocate(observation) or quote(user, remaining).")

    def hear(self, user: int, offer: float, adopted: bool) -> None:
        """Take note of one user's answer to a quote, before the next user is quoted."""

    def learn(self, outcome: Outcome) -> None:
        """Take note of what came of a step. In a log, others made the offers and some answers are `UNKNOWN`."""

    def estimated_weights(self) -> FloatArray | None:
        """Return the current estimate of each edge's weight, if any. Cascade results record its error."""
        return None

    def describe(self) -> str:
        """Say which variant this is, for result tables. By default, list the options."""
        return ", ".join(f"{name}={value}" for name, value in chosen_options(self).items() if value is not None)

    def training_seconds(self, practice: Practice) -> float | None:
        """Estimate how long `prepare` would train for, or return None if it need not train."""
        return None

    def prepare(self, practice: Practice, watch: Watcher) -> None:
        """Get ready for this population, by loading weights or by training."""

    def train(self, practice: Practice, out: Path, *, seed: int, time_limit: float | None, watch: Watcher) -> None:
        """Train, and keep the best result in `out`. This is `abm train`; a second call resumes the first."""
        raise AbmError(f"{type(self).__name__} has nothing to train: it learns during the campaign, or not at all.")


def chosen_options(policy: Policy, *, defaults: bool = True) -> dict[str, Any]:
    """Return the arguments that a policy was built with; without `defaults`, only those that differ from them."""
    constructor = type(policy).__init__
    if constructor is object.__init__:
        return {}
    signature = inspect.signature(constructor)
    args, kwargs = policy._arguments
    bound = signature.bind(policy, *args, **kwargs)
    bound.apply_defaults()
    return {
        name: value
        for name, value in list(bound.arguments.items())[1:]
        if (parameter := signature.parameters[name]).kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        and (defaults or not _is_same(value, parameter.default))
    }


def _is_same(value: object, default: object) -> bool:
    """Compare numbers by value, so that 5.0 is 5, and the rest by spelling, since an array has no plain equality."""
    if isinstance(value, Real) and isinstance(default, Real):
        return value == default
    return repr(value) == repr(default)
