"""GAC: its training times, its sparse towers beside dense ones, and its steps at a million users.

Set ABM_BENCH_LONG=1 to add the training on 100,000 users, which takes minutes.
"""

import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch_geometric.nn import SAGEConv

import abm
from benchmarks._dense_gac import make_dense
from benchmarks.harness import Figure, in_fresh_process, seconds
from policies.gac.graph import Direction, Links, one_thread
from policies.gac.large import N_FEATURES
from policies.gac.library import SHIPPED
from policies.gac.paper import BATCH
from policies.gac.settings import Settings
from policies.gac.training import new_trainer
from policies.gac.weights import Record, Subject

HUNDRED_THOUSAND = """
import abm
network = abm.generate_network("scale-free", 100_000, degree=10, seed=7)
abm.train("gac-large:device=cpu", abm.Scenario(network, budget=2000, population_seed=7), {out!r})
"""


def two_paper_updates(scenario: str, dense: bool) -> Callable[[], None]:
    """Return the work of two updates, of which one also updates the actor. Both forms use every thread."""
    practice, rng = abm.Rehearsal(abm.load_scenario(scenario)), np.random.default_rng(0)
    settings = Settings(policy="gac", trainer="paper", updates=BATCH)
    trainer = new_trainer(
        Record(settings=settings, subject=Subject.of(practice), seed=0), practice, torch.device("cpu")
    )
    while trainer.replay.count < BATCH:
        list(trainer.round(rng))
    if dense:
        make_dense(trainer, practice.campaign.network)

    def work() -> None:
        with one_thread():
            trainer.update(rng)
            trainer.update(rng)

    return work


def neighbour_means(network: abm.Topology) -> Iterator[Figure]:
    """Time Eq. 6 as gac-large does it, beside the mean that PyTorch Geometric's SAGEConv takes of a sparse matrix."""
    values, starts = torch.rand(network.n_users, 1, N_FEATURES), torch.tensor(network.in_starts)
    links = Links(network.in_starts, network.sources, torch.device("cpu"))
    sources = torch.tensor(network.sources).long()
    with warnings.catch_warnings(action="ignore"):  # torch calls its sparse matrices a beta
        matrix = torch.sparse_csr_tensor(starts, sources, torch.ones(network.n_edges), check_invariants=False)
    ours, layer = Direction(links, links), SAGEConv(N_FEATURES, 1)
    with one_thread():
        theirs = seconds(lambda: layer.propagate(matrix, x=(values[:, 0], values[:, 0])))
        yield Figure("a tower's mean at 1M users", seconds(lambda: ours.mean(values)), theirs, "SAGEConv")


def first_steps(policy: str) -> float:
    model = abm.IncentiveModel("million", policy)
    return float(np.median([seconds(model.step, repeats=1) for _ in range(5)]))


def measure() -> Iterator[Figure]:
    yield Figure("a step of gac-general at 1M users", first_steps("gac-general"), first_steps("bayes"), "bayes", 0.5)
    yield from neighbour_means(abm.load_scenario("million").network.topology)
    carried = abm.make_policy("gac-large", checkpoint=SHIPPED / "communities.gac-large.safetensors")
    model = abm.IncentiveModel("million", carried)
    yield Figure("a step of gac-large at 1M users", seconds(model.step), 3, "limit")
    del model

    with tempfile.TemporaryDirectory() as folder:
        if os.environ.get("ABM_BENCH_LONG"):
            start = time.perf_counter()
            _, memory = in_fresh_process(HUNDRED_THOUSAND.format(out=str(Path(folder, "large"))))
            yield Figure("training gac-large on 100,000 users", time.perf_counter() - start, 900, "limit")
            yield Figure("its memory", memory, 4, "limit", unit="GB")
        for policy, limit in (("gac", 180), ("gac-large", 120)):
            for scenario in ("dolphins", "twitter", "wiki-vote"):
                start = time.perf_counter()
                abm.train(f"{policy}:device=cpu", scenario, Path(folder, f"{policy}-{scenario}"))
                yield Figure(f"training {policy} on {scenario}", time.perf_counter() - start, limit, "limit")

    for scenario, target in (("twitter", 2), ("wiki-vote", 5)):
        sparse, dense = (seconds(two_paper_updates(scenario, form), repeats=2) / 2 for form in (False, True))
        yield Figure(f"an update of the paper's trainer on {scenario}", sparse, dense, "dense towers", target)
