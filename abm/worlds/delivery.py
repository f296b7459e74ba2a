"""Put one provider's offers to the users of the choice world: in turn, or all together."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from abm.arrays import BoolArray, FloatArray, IntArray
from abm.compute import USERS_PER_BLOCK, in_blocks
from abm.log import TARGET, Answers
from abm.policy.offers import Allocation, CompiledQuotes, Offers, Quotes
from abm.policy.replay import tell
from abm.worlds import serving
from abm.worlds.provider import Provider


class Audience(NamedTuple):
    """Those who answer. Unless `choose` is the compiled rule, they are asked one by one in Python."""

    choose: Callable[[Any, int, float], int]
    users: Any


class Delivered(Answers):
    """Offers as they were made, and the answers to them."""

    def __init__(self, n_users: int, offers: Any = None) -> None:
        self.offers = np.empty(n_users) if offers is None else offers
        self.choices = np.empty(n_users, dtype=np.int16)


def deliver(allocation: Allocation, provider: Provider, audience: Audience) -> Delivered:
    terms = provider.terms
    if isinstance(allocation, Quotes | CompiledQuotes):
        order = provider.or_usual(provider.checked_order(allocation.order))
        quote = _quote_together if terms.delivery == "together" else _quote_in_turn
        return quote(allocation, order, provider, audience)
    offers = provider.checked_offers(allocation)
    if terms.delivery == "together":
        sent = terms.send(replace(offers, order=provider.or_usual(offers.order)))
        return _serve(Offers(sent), np.inf, provider, audience)
    return _serve(offers, terms.budget_for(offers), provider, audience)


def _serve(offers: Offers, budget: float, provider: Provider, audience: Audience) -> Delivered:
    """Serve amounts that are valid and capped, and are ours to change."""
    amounts: FloatArray = np.asarray(offers.amounts)
    if audience.choose is not serving.choose_by_rule:
        listed, order = amounts.tolist(), provider.or_usual(offers.order)
        return _serve_in_python(lambda user, _: listed[user], _ignore, order, budget, provider, audience)
    done = Delivered(len(amounts), amounts)
    costs = in_blocks(serving.serve_at_once, len(amounts), 4 * USERS_PER_BLOCK, audience.users, amounts, done.choices)
    # If even the largest offer would still fit, with room for rounding, none was capped and order is moot.
    largest = amounts.max()
    if largest and sum(costs) + largest >= budget * (1 - 1e-6):
        order = provider.or_usual(offers.order)
        serving.serve_amounts(order, budget, provider.terms.caps, audience.users, amounts, done.choices)
    return done


def _quote_in_turn(
    quotes: Quotes | CompiledQuotes, order: IntArray, provider: Provider, audience: Audience
) -> Delivered:
    terms = provider.terms
    if isinstance(quotes, CompiledQuotes) and audience.choose is serving.choose_by_rule:
        done, quoting = Delivered(len(order)), (quotes.quote, quotes.hear, quotes.state)
        serve = serving.quote_server()
        stopped_at = serve(order, terms.budget, terms.caps, *quoting, audience.users, done.offers, done.choices)
        return _checked(done, stopped_at, provider)
    plain = quotes.interpreted() if isinstance(quotes, CompiledQuotes) else quotes
    return _serve_in_python(plain.quote, plain.hear, order, terms.budget, provider, audience)


def _quote_together(
    quotes: Quotes | CompiledQuotes, order: IntArray, provider: Provider, audience: Audience
) -> Delivered:
    """Collect all the quotes as if each were taken, which counts them at face value. The answers come after."""
    terms, plain = provider.terms, quotes.interpreted() if isinstance(quotes, CompiledQuotes) else quotes
    takers = Audience(lambda users, user, offer: TARGET, None)
    sent = _serve_in_python(plain.quote, _ignore, order, terms.budget, provider, takers).offers
    done = _serve(Offers(sent), np.inf, provider, audience)
    eligible: BoolArray | None = terms.eligible
    tell(plain.hear, done, order if eligible is None else order[eligible[order]])
    return done


def _serve_in_python(
    ask: Callable[[int, float], float],
    answer: Callable[[int, float, bool], None],
    order: IntArray,
    budget: float,
    provider: Provider,
    audience: Audience,
) -> Delivered:
    def quote(_: None, user: int, remaining: float) -> float:
        asked = ask(user, remaining)
        try:
            return float(asked)
        except (TypeError, ValueError):
            raise provider.bad_offer(user, repr(asked)) from None

    def hear(_: None, user: int, offer: float, adopted: bool) -> None:
        answer(user, offer, adopted)

    done, caps = Delivered(len(order)), provider.terms.caps
    stopped_at = serving.serve(order.tolist(), budget, caps, quote, hear, None, *audience, done.offers, done.choices)
    return _checked(done, stopped_at, provider)


def _ignore(user: int, offer: float, adopted: bool) -> None:
    pass


def _checked(done: Delivered, stopped_at: int, provider: Provider) -> Delivered:
    if stopped_at >= 0:
        raise provider.bad_offer(stopped_at, done.offers[stopped_at])
    return done
