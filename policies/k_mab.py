"""K-MAB (Zhou et al. 2022, with one level): post the price expected to win the most users."""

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
    """Pick the price v that maximises min(B / v, P × N)."""
    state[OFFERED], state[QUOTED], remaining = False, user, remaining / state[SCALE]
    if remaining <= 0:
        return 0.0
    best, pick = -1.0, 0
    for price in range(N_PRICES):
        affordable = state[BUDGET] / PRICES[price]
        if affordable <= best:
            break  # it only falls at higher prices
        value = min(affordable, state[RATES + price] * state[USERS])
        if value > best:
            best, pick = value, price
    state[PICK], state[OFFERED] = pick, not state[ORIGINAL] or PRICES[pick] <= remaining
    return float(PRICES[pick] * state[SCALE]) if state[OFFERED] else 0.0


@kernel
def _hear(state: FloatArray, user: int, offer: float, adopted: bool) -> None:
    pick = price_tried(state, user, offer)
    if pick >= 0:
        count = COUNTS + pick if state[ORIGINAL] else ROUNDS
        state[count] += 1
        state[RATES + pick] += (adopted - state[RATES + pick]) / state[count]


class KMab(PriceBandit):
    """Learns one price for everyone, from its acceptance rate."""

    first_rate = 0.5
    kernels = _quote, _hear
