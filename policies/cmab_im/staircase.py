"""Track each user's price from their answers (ours): a little down after a yes, up after a no."""

import numpy as np

import abm
from abm.arrays import FloatArray, IntArray
from abm.compute import inlined, kernel

FIRST_PRICE = 0.25
LEAST_STEP, MOST_STEP = 0.01, 0.25
"""These three are in units of utility."""

MEMORY = 0.7
"""The weight that earlier answers keep, at each step, in the chance that a quote is taken."""


class Staircase:
    """The step halves when the answer flips, and grows while it repeats.

    So it both homes in on a price, and follows one that the neighbours have moved.

    Attributes:
        quotes: What to offer each user, in money: their price, rounded up to a voucher.
    """

    def __init__(self, observation: abm.Observation) -> None:
        terms, adopted = observation.terms, observation.adopted
        self._limits = float(terms.money_scale), float(terms.max_offer), np.array(terms.vouchers, dtype=np.float64)
        self._eligible = True if terms.eligible is None else terms.eligible
        first = min(FIRST_PRICE * terms.money_scale, terms.max_offer)
        self._prices = np.where(adopted, 0.0, first)
        self._steps = np.where(adopted, -FIRST_PRICE, FIRST_PRICE)  # negative after a yes
        self.quotes = np.where(adopted, 0.0, rounded_up(first, self._limits[2]))
        self._answers = np.zeros((2, 2))  # money quoted after a no and after a yes, and how much of each was taken

    def learn(self, outcome: abm.Outcome) -> None:
        unserved = (outcome.offers < self.quotes) & outcome.observed & self._eligible
        self._answers *= MEMORY
        state = self._prices, self._steps, self.quotes, self._answers
        _move(outcome.choices, outcome.offers, bool(unserved.any()), *self._limits, *state)

    def chances(self) -> FloatArray:
        """Return each quote's chance of being taken: the share of recent ones that followed the same answer."""
        quoted, taken = self._answers.T + FIRST_PRICE  # as if one had been taken, so that it starts at face value
        after_no, after_yes = taken / quoted
        chances: FloatArray = np.where(self._steps < 0, after_yes, after_no)
        return chances


@inlined
def rounded_up(price: float, vouchers: FloatArray) -> float:
    """Return the least voucher that covers the price, or the price itself if it is 0 or there are no vouchers."""
    quote = price
    for at in range(len(vouchers) - 1, -1, -1):
        quote = vouchers[at] if 0 < price <= vouchers[at] else quote
    return quote


@inlined
def next_step(step: float, yes: bool) -> float:
    """Return the size of the step after an answer. `step` is the last one, negative if it followed a yes."""
    factor = 0.5 if yes != (step < 0) else 1.35 if yes else 1.5
    return min(max(factor * abs(step), LEAST_STEP), MOST_STEP)


@inlined
def fall(step: float, short_of_money: bool) -> float:
    """Return how far a price falls after a yes: less than a step, since a no loses an adopter.

    Too high a price loses one only if money is short, and only a price that is still far off is much too high.
    """
    return step * (min(0.15 + 4 * step, 0.5) if short_of_money else 0.1)


@kernel
def _move(
    choices: IntArray,
    offers: FloatArray,
    short_of_money: bool,
    money_scale: float,
    max_offer: float,
    vouchers: FloatArray,
    prices: FloatArray,
    steps: FloatArray,
    quotes: FloatArray,
    answers: FloatArray,
) -> None:
    for user in range(len(prices)):
        yes, offer, quote = choices[user] == abm.TARGET, offers[user], quotes[user]
        # A yes to more than the quote says nothing of it, and nor does a no to less.
        if choices[user] == abm.UNKNOWN or (offer > quote if yes else offer < quote):
            continue
        after_yes = int(steps[user] < 0)
        counted = offer / money_scale * (offer == quote)
        answers[after_yes, 0] += counted
        answers[after_yes, 1] += counted * yes
        step = next_step(steps[user], yes)
        if yes:
            prices[user] = max(min(offer, prices[user]) - fall(step, short_of_money) * money_scale, 0.0)
        else:
            prices[user] = min(offer + step * money_scale, max_offer)
        steps[user], quotes[user] = -step if yes else step, rounded_up(prices[user], vouchers)
