"""Settle offers against the budget, one user after another (Algorithm 1 of the GAC paper)."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from abm.arrays import FloatArray, IntArray
from abm.compute import inlined, kernel
from abm.log import TARGET
from abm.policy.terms import Caps, permitted
from abm.worlds.rule import respond

Users = tuple[FloatArray, IntArray, float]
"""Each user's gap and fallback, and the utility that one unit of money is worth."""


def serve(
    order: Any,
    budget: float,
    caps: Caps,
    quote: Callable[[Any, int, float], float],
    hear: Callable[[Any, int, float, bool], None],
    policy: Any,
    choose: Callable[[Any, int, float], int],
    users: Any,
    offers: FloatArray,
    choices: IntArray,
    until_spent: bool,
) -> int:
    """Fill in `offers` and `choices`. Return -1, or the first user whose quote was not a valid offer.

    This one loop runs as plain Python, for Mesa agents and plain policies, and compiled, for the rest.
    """
    remaining, (max_offer, vouchers, eligible) = budget, caps
    for user in order:
        quoted = len(eligible) == 0 or eligible[user]
        asked = quote(policy, user, remaining) if quoted else 0.0
        if not 0 <= asked < np.inf:
            offers[user] = asked
            return user  # type: ignore[no-any-return]
        offer = permitted(asked, remaining, max_offer, vouchers)
        choice = choose(users, user, offer)
        if choice == TARGET:
            remaining = max(remaining - offer, 0.0)
        offers[user], choices[user] = offer, choice
        if quoted:
            hear(policy, user, offer, choice == TARGET)
        if until_spent and remaining == 0:
            break
    return -1


_serve = inlined(serve)


@inlined
def choose_by_rule(users: Users, user: int, offer: float) -> int:
    gaps, fallbacks, money_worth = users
    return respond(gaps[user], fallbacks[user], offer * money_worth)


def look_up(amounts: FloatArray, user: int, remaining: float) -> float:
    return amounts[user]  # type: ignore[no-any-return]


def ignore(amounts: FloatArray, user: int, offer: float, adopted: bool) -> None:
    pass


_look_up, _ignore = kernel(look_up), kernel(ignore)


@kernel
def serve_amounts(
    amounts: FloatArray, order: IntArray, budget: float, caps: Caps, users: Users, offers: FloatArray, choices: IntArray
) -> None:
    """Serve amounts fixed beforehand. `offers` are zeros, and stay so for those who come after the money is gone."""
    serve_at_once(0, len(offers), users, offers, choices)
    # The rest have their answer already, and each user served in turn is a wait on memory.
    offered, count = np.empty(len(order), dtype=order.dtype), 0
    for user in order:
        offered[count] = user
        count += amounts[user] > 0
    _serve(offered[:count], budget, caps, _look_up, _ignore, amounts, choose_by_rule, users, offers, choices, True)


@kernel
def serve_at_once(start: int, stop: int, users: Users, offers: FloatArray, choices: IntArray) -> float:
    """Let users answer as if the budget could not run out, which needs no order.

    Return the budget that is enough for that: what it costs, and the largest offer on top.
    """
    (gaps, fallbacks, money_worth), cost, largest = users, 0.0, 0.0
    for user in range(np.uint64(start), np.uint64(stop)):
        choices[user] = choice = respond(gaps[user], fallbacks[user], offers[user] * money_worth)
        cost += offers[user] * (choice == TARGET)
        largest = max(largest, offers[user])
    return cost + largest


@kernel
def _serve_quotes(
    order: IntArray,
    budget: float,
    caps: Caps,
    quote: Any,
    hear: Any,
    state: Any,
    users: Users,
    offers: Any,
    choices: Any,
) -> int:
    return _serve(order, budget, caps, quote, hear, state, choose_by_rule, users, offers, choices, False)


@cache
def quote_server() -> Callable[..., int]:
    """Return the loop for compiled quotes. Only with the functions' types fixed can numba keep it on disk."""
    types = numba.types
    floats, shorts = types.float64[::1], types.int16[::1]
    signature = types.int64(
        types.Array(types.int32, 1, "C", readonly=True),
        types.float64,
        types.NamedTuple((types.float64, floats, types.Array(types.boolean, 1, "C", readonly=True)), Caps),
        types.FunctionType(types.float64(floats, types.int64, types.float64)),
        types.FunctionType(types.none(floats, types.int64, types.float64, types.boolean)),
        floats,
        types.Tuple((floats, shorts, types.float64)),
        floats,
        shorts,
    )
    # Called this way, the dispatcher does not spend 0.2 ms a step working out the types again.
    return _serve_quotes.compile(signature)  # type: ignore[attr-defined, no-any-return]


@kernel
def tally(
    start: int, stop: int, choices: IntArray, offers: FloatArray, gaps: FloatArray, balance: IntArray
) -> tuple[int, float, float, int]:
    """Return the adopters, what they were paid, the part of it that they did not need, and their `balance`."""
    adopters, spent, deadweight, total = 0, 0.0, 0.0, 0
    for user in range(np.uint64(start), np.uint64(stop)):
        adopted = choices[user] == TARGET
        adopters += adopted
        spent += offers[user] * adopted
        deadweight += offers[user] * (adopted & (gaps[user] == 0))
        total += balance[user] * adopted
    return adopters, spent, deadweight, total
