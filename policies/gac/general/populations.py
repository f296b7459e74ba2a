"""The campaigns that gac-general trains on. Every network is generated."""

from typing import Any

import numpy as np

import abm


def draw_scenario(rng: np.random.Generator) -> abm.Scenario:
    """Draw a network, its people and a campaign's terms."""

    def between(low: float, high: float) -> float:
        """Draw evenly on a logarithmic scale."""
        return float(low * (high / low) ** rng.random())

    def one_of(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    n_users, steps = int(between(300, 1500)), int(between(6, 50))
    recipe = one_of(
        {"generator": "scale-free"},
        {"generator": "scale-free"},
        {"generator": "random"},
        {"generator": "small-world", "mixing": rng.uniform(0, 0.3)},
        *[{"generator": "communities", "communities": int(n_users / between(25, 150)), "mixing": between(0.02, 0.3)}]
        * 2,
    )
    network = abm.generate_network(
        users=n_users, degree=between(2.5, 14), directed=rng.random() < 0.4, seed=int(rng.integers(1 << 32)), **recipe
    )
    people = {
        "weights": one_of("random", "random", "random-listed", "in-degree"),
        "influence": min(rng.uniform(0.3, 1.5), 1),
        "options": one_of(2, 3, 4, 4, 6),
        "noise": one_of(0, 0, between(0.02, 0.25)),
        "habit": one_of(0, 0, rng.uniform(0, 0.4)),
        "drift": one_of(0, 0, 0, 0, between(0.005, 0.03)),
        "population_seed": int(rng.integers(1 << 32)),
    }
    budget, voucher = n_users * between(0.004, 0.05), between(0.06, 0.2)
    terms = {
        "budget": budget,
        "vouchers": one_of(None, None, None, (voucher, 2 * voucher, 4 * voucher)),
        "delivery": one_of("in-turn", "in-turn", "together"),
    }
    return abm.Scenario(network, steps=steps, **people, **terms)
