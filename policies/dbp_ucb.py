"""DBP-UCB (Singla et al. 2015): post the price with the best optimistic yield that the budget can sustain."""

import numpy as np

from abm.arrays import FloatArray
from abm.compute import kernel
from policies.price_bandit import (
    BUDGET,
    COUNTS,
    N_PRICES,
    OFFERED,
    ORIGINAL,
    PICK,
    PRICES,
    QUOTED,
    RATES,
    ROUNDS,
    SCALE,
    USERS,
    PriceBandit,
    price_tried,
)


@kernel
def _quote(state: FloatArray, user: int, remaining: float) -> float:
    """Pick the price v that maximises min(F + √(2 ln c / n), (remaining / N) / v)."""
    original, remaining, state[QUOTED] = state[ORIGINAL], remaining / state[SCALE], user
    state[PICK], state[OFFERED] = 0, (remaining >= PRICES[0] if original else remaining > 0)
    state[ROUNDS] += remaining > 0
    if not state[OFFERED]:
        return 0.0
    doubt = 2 * np.log(state[ROUNDS])
    per_user = (state[BUDGET] if original else remaining) / state[USERS]
    best, pick = -1.0, 0
    for price in range(N_PRICES):
        sustainable = per_user / PRICES[price]
        if sustainable <= best or (original and PRICES[price] > remaining):
            break  # both only get worse at higher prices
        value = min(state[RATES + price] + np.sqrt(doubt / state[COUNTS + price]), sustainable)
        if value > best:
            best, pick = value, price
    state[PICK] = pick
    return float(PRICES[pick] * state[SCALE])


@kernel
def _hear(state: FloatArray, user: int, offer: float, adopted: bool) -> None:
    state[ROUNDS] += state[USERS] == 0  # in a log, before any quote of ours
    pick = price_tried(state, user, offer)
    if pick >= 0:
        state[COUNTS + pick] += 1
        state[RATES + pick] += (adopted - state[RATES + pick]) / state[COUNTS + pick]


class DbpUcb(PriceBandit):
    """Learns one price for everyone, with upper confidence bounds."""

    first_rate = 0.0
    kernels = _quote, _hear
