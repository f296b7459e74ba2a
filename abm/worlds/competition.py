"""Settle several providers' offers by deferred acceptance, so that going first gives no advantage.

Each provider serves its list against the offers that users already hold. Money that is set aside for a user comes
back when a rival outbids it, and then goes to the next on the list. No offer is ever withdrawn.
"""

from collections.abc import Callable, Sequence

import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.log import UNKNOWN
from abm.policy.offers import Allocation, CompiledQuotes, Offers, Quotes
from abm.worlds.delivery import Delivered
from abm.worlds.provider import Provider
from abm.worlds.rule import ROUNDING

MOST_ROUNDS = 10
"""Little money comes back after these. Who is first, which settles what is left to settle, goes round by step."""


def compete(
    bids: Sequence[tuple[Provider, Allocation]],
    held: FloatArray,
    money_worth: float,
    deliver: Callable[[Allocation, Provider], Delivered],
) -> tuple[IntArray, dict[Provider, FloatArray]]:
    """Return the users' choices and each provider's offers.

    Args:
        held: Zeros, by user and option. It gathers the utility of the offers that users took, for `deliver` to add.
    """
    offers = {provider: np.zeros(len(held)) for provider, _ in bids}
    choices = np.full(len(held), UNKNOWN, dtype=np.int16)

    def serve(provider: Provider, allocation: Allocation) -> None:
        done = deliver(allocation, provider)
        offers[provider] = np.maximum(offers[provider], done.offers)
        now = provider.sees(done.choices)
        for each, amounts in offers.items():
            # An agent with a rule of its own may come back to an offer whose money has since gone to others.
            returned = (now == each.option) & (choices != each.option)
            amounts[returned] = done.offers[returned] if each is provider else 0
        choices[:] = now
        # A little more, so that an offer of exactly the price goes on winning.
        held[:, provider.option] += done.paid * money_worth + 3 * ROUNDING * (done.paid > 0)

    for provider, allocation in bids:
        serve(provider, allocation)
    # Quotes have all been heard by now, and offers that go out together have all been made.
    lists = {
        provider: provider.checked_offers(allocation)
        for provider, allocation in bids
        if provider.terms.delivery == "in-turn" and not isinstance(allocation, Quotes | CompiledQuotes)
    }
    for _ in range(MOST_ROUNDS):
        before = held.sum()
        for provider, wanted in lists.items():
            amounts, taken = np.asarray(wanted.amounts), held[:, provider.option] > 0
            waiting = (offers[provider] < amounts) & ~taken & (choices != provider.option)
            left = provider.terms.budget_for(wanted) - offers[provider][choices == provider.option].sum()
            if waiting.any() and left > ROUNDING * provider.terms.limit:
                serve(provider, Offers(amounts * waiting, wanted.order, budget=left))
        if held.sum() == before:
            break
    return choices, offers
