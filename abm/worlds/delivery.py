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
        listed = serving.look_up, serving.ignore, amounts.tolist()
        return _serve_in_python(listed, provider.or_usual(offers.order), budget, provider, audience)
    done = Delivered(len(amounts), amounts)
    needed = in_blocks(serving.serve_at_once, len(amounts), 4 * USERS_PER_BLOCK, audience.users, amounts, done.choices)
    if sum(needed) > budget * (1 - 1e-6):  # otherwise, even with rounding, no offer was capped and order is moot
        done.offers, order, caps = np.zeros(len(amounts)), provider.or_usual(offers.order), provider.terms.caps
        serving.serve_amounts(amounts, order, budget, caps, audience.users, done.offers, done.choices)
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
    return _serve_in_python(_checked_quotes(plain, provider), order, terms.budget, provider, audience)


def _quote_together(
    quotes: Quotes | CompiledQuotes, order: IntArray, provider: Provider, audience: Audience
) -> Delivered:
    """Collect all the quotes as if each were taken, which counts them at face value. The answers come after."""
    terms, plain = provider.terms, quotes.interpreted() if isinstance(quotes, CompiledQuotes) else quotes
    takers = Audience(lambda users, user, offer: TARGET, None)
    quote, _, state = _checked_quotes(plain, provider)
    sent = _serve_in_python((quote, serving.ignore, state), order, terms.budget, provider, takers).offers
    done = _serve(Offers(sent), np.inf, provider, audience)
    eligible: BoolArray | None = terms.eligible
    tell(plain.hear, done, order if eligible is None else order[eligible[order]])
    return done


def _serve_in_python(
    quoting: tuple[Any, Any, Any], order: IntArray, budget: float, provider: Provider, audience: Audience
) -> Delivered:
    done, caps = Delivered(len(order)), provider.terms.caps
    stopped_at = serving.serve(order.tolist(), budget, caps, *quoting, *audience, done.offers, done.choices, False)
    return _checked(done, stopped_at, provider)


def _checked_quotes(quotes: Quotes, provider: Provider) -> tuple[Any, Any, None]:
    """Return a plain policy's two functions in the form that `serve` calls."""

    def quote(_: None, user: int, remaining: float) -> float:
        asked = quotes.quote(user, remaining)
        try:
            return float(asked)
        except (TypeError, ValueError):
            raise provider.bad_offer(user, repr(asked)) from None

    return quote, lambda _, user, offer, adopted: quotes.hear(user, offer, adopted), None


def _checked(done: Delivered, stopped_at: int, provider: Provider) -> Delivered:
    if stopped_at >= 0:
        raise provider.bad_offer(stopped_at, done.offers[stopped_at])
    return done
