"""A step of cmab-im in the choice world, in SciPy steps on the same network."""

from collections.abc import Iterator

import abm
from benchmarks.choice import scipy_step_seconds
from benchmarks.harness import Figure, seconds

SCIPY_STEPS = 5


def measure() -> Iterator[Figure]:
    abm.run("karate", "cmab-im", steps=9)
    for generator in ("scale-free", "random"):
        network = abm.generate_network(generator, 1_000_000, degree=10, seed=1)
        model = abm.IncentiveModel(abm.Scenario(network, budget=20_000, steps=50), "cmab-im")
        times, limit = [seconds(model.step, repeats=1) for _ in range(50)], SCIPY_STEPS * scipy_step_seconds(network)
        for count in (10, 50):  # three of the five reviews fall in the first ten steps
            what = f"a step at 1M users, {generator}, over the first {count}"
            yield Figure(what, sum(times[:count]) / count, limit, f"{SCIPY_STEPS} SciPy steps")
