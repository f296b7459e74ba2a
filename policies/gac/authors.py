"""The paper's own GAC: our actor with the weights that Wu, Li and Bai released."""

from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import abm
from policies.gac.library import SHIPPED
from policies.gac.policy import ActorPolicy
from policies.gac.settings import USUAL_UPDATES, Settings
from policies.gac.weights import Arrays, Record, Subject, Weights, read_record

ADDRESS = "https://raw.githubusercontent.com/Konatanaya/Geometric-Actor-Critic/813cff17614544ac5bdf5305eb3716362283a086"
PRACTICE_STEPS = 100_000  # table 3: 10,000 episodes of 10 steps


class Release(NamedTuple):
    scenario: str
    folder: str
    file: str
    sha256: str


RELEASES = (
    Release(
        "dolphins", "dolphins", "GAC_3_321_actor", "ff7b355a0114c2e8196f2b97fdbc4e5bfc77676a5eae3f74fcfec10004afe82b"
    ),
    Release(
        "twitter", "twitter", "GAC_20_321_actor", "e54754c44914bd70f7435dd9baa8aefda91a066148d9e7f9ab167ff1c116e3de"
    ),
    Release(
        "wiki-vote", "wiki", "GAC_40_321_actor", "5e4a64e1ccad1acb14922a24eefde7c12c2f2f09af9e391df629d3ff4689c53a"
    ),
)

PARTS = "weight", "bias"
LAYERS = {
    "sage": "0",
    "embed": "1.embedding_gnn",
    "pool": "1.assignment_gnn",
    "cluster_sage": "2",
    "cluster_embed": "3.embedding_gnn",
}
"""Our name for each layer of a tower, and the authors'. Their other two layers have no effect."""


class GacAuthors(ActorPolicy):
    """The GAC paper's own actor, as its authors trained and released it, on the paper's three scenarios."""

    note = "the authors' weights"
    _other_terms = False

    def refusal(self, campaign: abm.Campaign) -> str | None:
        if all(record.subject.network != campaign.network.fingerprint for record in _records().values()):
            return "its authors released weights only for dolphins, twitter and wiki-vote. Use gac-general."
        return None

    def describe(self) -> str:
        return "trained for the paper's budget and terms, not these" if self._other_terms else ""

    def training_seconds(self, practice: abm.Practice) -> None:
        _release_for(Subject.of(practice))  # so that a comparison learns in time that these are other people

    def prepare(self, practice: abm.Practice, watch: abm.Watcher) -> None:
        release = _release_for(subject := Subject.of(practice))
        path = abm.fetch(release.file, f"{ADDRESS}/Models/{release.folder}/{release.file}", release.sha256)
        self._weights = Weights(path, _records()[release], _renamed(path))
        self.practice_steps, self._other_terms = PRACTICE_STEPS, subject != self._weights.record.subject

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        """The actor was trained in units of utility, so it is shown no vouchers, which could change its unit."""
        from policies.gac.players import nearest_vouchers

        offers = super().allocate(replace(observation, terms=replace(observation.terms, vouchers=())))
        return abm.Offers(nearest_vouchers(np.asarray(offers.amounts), observation.terms))


@cache
def _records() -> dict[Release, Record]:
    """Our own shipped weights are for the same networks, people and budgets, so their records say which."""
    settings = Settings(policy="gac", trainer="paper", updates=USUAL_UPDATES["paper"])
    ours = {release: read_record(SHIPPED / f"{release.scenario}.gac.safetensors", Record) for release in RELEASES}
    return {release: Record(settings=settings, subject=record.subject, seed=0) for release, record in ours.items()}


def _release_for(subject: Subject) -> Release:
    for release, record in _records().items():
        if record.subject.has_people_of(subject):
            return release
    raise abm.AbmError("gac-authors was trained only on the paper's own people, and these differ. Use gac-general.")


def _renamed(path: Path) -> Arrays:
    """Read the authors' file, and name its tensors as `networks.Actor` does."""
    import torch

    theirs = {name: each.numpy() for name, each in torch.load(path, "cpu", weights_only=True).items()}
    ours: Arrays = {}
    for tower, (layer, their_layer) in product(("in", "out"), LAYERS.items()):
        weight, bias = (theirs[f"gnn_{tower}.global_graph_state.{their_layer}.sageLayers.0.W.{part}"] for part in PARTS)
        name = f"actor.encoder.towers.{tower}.{layer}"
        if layer.startswith("cluster"):
            own, neighbours = np.hsplit(weight, 2)
            ours |= {
                f"{name}.lin_root.weight": own,
                f"{name}.lin_root.bias": bias,
                f"{name}.lin_rel.weight": neighbours,
            }
        else:
            ours |= {f"{name}.weight": weight, f"{name}.bias": bias}
    for index, part in product(range(3), PARTS):
        ours[f"actor.dense.{2 * index}.{part}"] = theirs[f"l{index + 1}.{part}"]
    ours["actor.dense.0.weight"] = np.hstack(np.hsplit(theirs["l1.weight"], 2)[::-1])  # they put the out tower first
    return ours
