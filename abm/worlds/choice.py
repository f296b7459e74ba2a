"""The choice world (ADM): at every step each user takes the option of highest utility."""

from collections.abc import Collection, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from abm.arrays import FloatArray, IntArray, frozen
from abm.compute import USERS_PER_BLOCK, in_blocks, random_bits, random_key
from abm.log import TARGET, UNKNOWN, Outcome, Privileged, Snapshot
from abm.policy.contract import Policy
from abm.policy.offers import Allocation
from abm.population import Population
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream
from abm.worlds import rule, serving
from abm.worlds.competition import compete
from abm.worlds.delivery import Audience, Delivered, deliver
from abm.worlds.gaps import GapCache, Gaps
from abm.worlds.provider import Provider
from abm.worlds.world import World


class ChoiceWorld(World):
    """The choice world on arrays alone. The Mesa engine subclasses it to let agents choose.

    Attributes:
        preferences: The users' preferences for the next step, which may have drifted.
        tastes: The same, with the next step's noise.
        lots: For each option, the key of the lots that break users' ties. It goes by the option's name.
        money_worth: The utility of one unit of money.
        held: With rivals, the utility that the offers taken so far in this step add to each user's options.
    """

    secrets = ("preferences", "weights", "prices")

    def __init__(self, scenario: Scenario, population: Population, seed: int, needs: Collection[str] = ()) -> None:
        super().__init__(scenario, population, seed, needs)
        self.preferences = self.tastes = population.preferences
        key = random_key(stream(seed, Stream.TIES))
        names = (name.encode(errors="replace") for name in scenario.option_names)
        self.lots = np.array([random_bits(key, crc32(name)) >> 1 for name in names], dtype=np.int64)
        self.held: FloatArray | None = None
        self.money_worth = 1 / scenario.money_scale
        self._standard: FloatArray | None = None
        self._first_turn = key
        self._balance = (self.network.out_degree - self.network.in_degree).astype(np.int32)
        # Mutual ties leave many users swapping options for ever, so a step is most like the one before last.
        self._caches = GapCache(self.network, self.lots), GapCache(self.network, self.lots)

        self._last_gaps, behaviour = Gaps.of(self.preferences, self.lots), population.behaviour
        choices = behaviour.first_choices.astype(np.int16) if behaviour else self._last_gaps.unpaid_choices()
        self.present = scenario.roster.present_at(0)
        self._begin(frozen(self._without_absent(choices)))
        self._row = self._tally(self.provider, self.choices, self.offers, 0.0)
        for rival in self.rivals:
            self._add_to_row(rival, self._tally(rival, rival.sees(self.choices), self.offers, 0.0))
        self._open_step()

    def inputs(self) -> rule.UtilityInputs:
        network, weights, choices = self.network, self.population.weights, self._without_absent(self.choices)
        habit = float(self.scenario.habit)
        return rule.UtilityInputs(network.in_starts, network.sources, weights, self.tastes, choices, habit)

    def utilities(self) -> FloatArray:
        """Return every user's utility for every option at the next step, before any offer."""
        return self.standard_utilities

    @property
    def standard_utilities(self) -> FloatArray:
        """Everyone's utilities under the standard rule, worked out together once a step."""
        if self._standard is None:
            self._standard = utilities = np.empty(self.tastes.shape)
            in_blocks(rule.fill_utilities, len(utilities), USERS_PER_BLOCK, self.inputs(), utilities)
            if self.population.behaviour:
                gaps = Gaps.of(utilities, self.lots)
                utilities[:, TARGET] -= self._as_priced(gaps).sizes - gaps.sizes
        return self._standard

    def gaps(self, provider: Provider) -> Gaps:
        """Return how far each user is from a provider's option, with the options as that provider sees them."""
        if self.rivals:
            return self._gaps_from_utilities(provider)
        return self._as_priced(self._caches[self.step % 2].at(self.inputs()))

    def _as_priced(self, gaps: Gaps) -> Gaps:
        """Fitted people do not value money in proportion, so the target is put as far behind as their price."""
        if (behaviour := self.population.behaviour) is None:
            return gaps
        prices = np.maximum(behaviour.prices(gaps.sizes) * self.money_worth, 2 * rule.ROUNDING)
        return Gaps(np.where(gaps.sizes > 0, prices, 0), gaps.fallbacks)

    def _gaps_from_utilities(self, provider: Provider) -> Gaps:
        utilities = self.utilities() if self.held is None else self.utilities() + self.held
        return Gaps.of(utilities[:, provider.view], self.lots[provider.view])

    def reveal(self, name: str, provider: Provider) -> NDArray[Any]:
        if name == "prices":
            return frozen(self.gaps(provider).sizes * self.scenario.money_scale)
        if name == "preferences":
            return self.preferences if provider is self.provider else frozen(self.preferences[:, provider.view])
        return self.population.weights

    def settle(self, *allocations: Allocation) -> list[Outcome]:
        if self.rivals:
            choices, offers = self._compete(allocations)
        else:
            done = self._deliver(allocations[0], self.provider)
            choices, offers = done.choices, [done.offers]
        choices = frozen(self._without_absent(choices))
        outcome, self._row = self._close(self.provider, allocations[0], choices, offers[0])
        outcomes = [outcome]
        for place, rival in enumerate(self.rivals, 1):
            outcome, row = self._close(rival, allocations[place], rival.sees(choices), offers[place])
            outcomes.append(outcome)
            self._add_to_row(rival, row)
        self._open_step()
        return outcomes

    def measures(self, policy: Policy) -> dict[str, float]:
        return {"step": self.step} | self._row

    def last_prices(self) -> FloatArray:
        return self._last_gaps.sizes * self.scenario.money_scale

    def _deliver(self, allocation: Allocation, provider: Provider) -> Delivered:
        self._last_gaps = gaps = self.gaps(provider)
        return deliver(allocation, provider, Audience(serving.choose_by_rule, (*gaps, self.money_worth)))

    def _compete(self, allocations: Sequence[Allocation]) -> tuple[IntArray, list[FloatArray]]:
        providers = [self.provider, *self.rivals]
        bids, first = list(zip(providers, allocations, strict=True)), (self._first_turn + self.step) % len(providers)
        self.held = np.zeros(self.tastes.shape)
        choices, offers = compete(bids[first:] + bids[:first], self.held, self.money_worth, self._deliver)
        self.held[:, TARGET] = 0  # to find who would have adopted anyway, against all the rivals' offers
        for rival in self.rivals:
            self.held[:, rival.option] = offers[rival] * self.money_worth
        self._last_gaps, self.held = self.gaps(self.provider), None
        return choices, [offers[provider] for provider in providers]

    def _close(
        self, provider: Provider, allocation: Allocation, choices: IntArray, offers: FloatArray
    ) -> tuple[Outcome, dict[str, float]]:
        step, previous = provider.step, provider.log.snapshots[-1].choices
        row = self._tally(provider, choices, frozen(offers), provider.terms.budget_for(allocation))
        provider.note(Snapshot(step, choices, offers), row["spent"])
        totals = int(row["adopters"]), row["spent"], row["reward"]
        return Outcome(step, choices, offers, previous, *totals, Privileged()), row

    def _tally(self, provider: Provider, choices: IntArray, offers: FloatArray, budget: float) -> dict[str, float]:
        """Return the adopters, the spend, the reward (Eq. 4, 5) and the deadweight."""
        n_users, arrays = self.network.n_users, (choices, offers, self._last_gaps.sizes, self._balance)
        blocks = in_blocks(serving.tally, n_users, 4 * USERS_PER_BLOCK, *arrays)
        totals: Sequence[float] = blocks[0] if len(blocks) == 1 else list(map(sum, zip(*blocks, strict=True)))
        adopters, spent, deadweight, balance = totals
        if provider.terms.delivery == "in-turn":
            spent = min(spent, budget)  # added up in another order than they were paid, offers can pass it by rounding
        present, their_balance = n_users, 0  # out-degree less in-degree sums to 0 over all users
        if self.present is not None:
            present, their_balance = int((choices != UNKNOWN).sum()), int(self._balance[choices != UNKNOWN].sum())
        standing = 2 * adopters - present + (2 * balance - their_balance) / n_users
        reward = standing + adopters - (spent / budget if budget else 0)
        row = {"adopters": adopters, "spent": spent, "reward": reward, "deadweight": min(deadweight, spent)}
        return row if self.present is None else row | {"present": present}

    def _add_to_row(self, rival: Provider, theirs: dict[str, float]) -> None:
        name = self.scenario.option_names[rival.option]
        self._row |= {f"{measure}_{name}": theirs[measure] for measure in ("adopters", "spent")}

    def _without_absent(self, choices: IntArray) -> IntArray:
        return choices if self.present is None else frozen(np.where(self.present, choices, np.int16(UNKNOWN)))

    def _open_step(self) -> None:
        """Settle who is present, the terms, and the drift and noise. No offer affects the draws."""
        self._update_presence()
        drift, noise, shape = self.scenario.drift, self.scenario.noise, self.preferences.shape
        if behaviour := self.population.behaviour:
            self.tastes = frozen(np.array(behaviour.tastes(self.step + 1, self.choices, self.rng), order="C"))
        if drift:
            moved = self.preferences + self.rng.normal(0, drift, shape)
            # Reflected at 0 and 1, uniform preferences stay uniform.
            self.preferences = self.tastes = frozen(np.abs(moved - 2 * np.round(moved / 2)))
        if noise:
            self.tastes = frozen(self.preferences - noise * np.log(self.rng.standard_exponential(shape)))

    def _update_presence(self) -> None:
        self.present, self._standard = self._present_at(self.step + 1), None
        for provider in (self.provider, *self.rivals):
            provider.open_step(self.present)

    def _present_at(self, step: int) -> NDArray[np.bool_] | None:
        return self.scenario.roster.present_at(step)
