"""The time and memory of the bayes policy."""

from collections.abc import Iterator
from functools import partial

import abm
from benchmarks.harness import Figure, in_fresh_process, seconds

FIRST_STEPS = """
import abm
from benchmarks.choice import scipy_step_seconds
from benchmarks.harness import seconds
abm.run("karate", "bayes", steps=3)
network = abm.generate_network("{generator}", 1_000_000, degree=10, seed=1)
model = abm.IncentiveModel(abm.Scenario(network, budget=20_000), "bayes")
times = [seconds(model.step, repeats=1) for _ in range(10)]
print(max(times), sum(times) / 10, scipy_step_seconds(network))
"""


def measure() -> Iterator[Figure]:
    # The first steps are the slowest: the least is known, and the most users move.
    for generator in ("scale-free", "random"):
        printed, memory = in_fresh_process(FIRST_STEPS.format(generator=generator))
        slowest, mean, scipy_step = map(float, printed.split())
        yield Figure(
            f"a step at 1M users and 10M edges, of the first ten, {generator}", mean, 4 * scipy_step, "4 SciPy"
        )
        yield Figure("the slowest of them", slowest, 2, "limit")
        yield Figure("its memory", memory, 6, "limit", unit="GB")
    yield Figure("150 steps of wiki-vote", seconds(partial(abm.run, "wiki-vote", "bayes")), 0.5, "limit")
