"""gac and gac-large: which weights they act with, and when they train. torch is imported only to act or train."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

import abm
from policies.gac import library
from policies.gac.settings import USUAL_UPDATES, Device, Discount, Noise, Settings, Towers, Trainer, Updates
from policies.gac.weights import Record, Subject, Weights, read_record, read_weights, resume_path

Checkpoint = Annotated[Path | None, Field(description="A file from `abm train`, to use in place of training.")]
TrainingSeed = Annotated[
    int, Field(ge=0, lt=2**63, description="Decides a training's own draws. Sweep it to see how they matter.")
]

MOST_USERS = 20_000
PAPER_OPTIONS = ("noise", "discount")


class ActorPolicy(abm.Policy):
    """Acts with weights that a subclass has found by the end of `prepare`."""

    _weights: Weights[Record] | None = None
    _familiar = True
    """Whether the weights were trained on the run's own people."""

    def start(self, observation: abm.Observation, rng: np.random.Generator) -> None:
        if self._weights is None:
            raise abm.AbmError(f"{abm.policy_label(self)} never acts untrained. Call its prepare first.")
        from policies.gac.players import trained_player

        self._player = trained_player(self._weights, observation.campaign, self._familiar)
        self._last_known = observation.choices

    def learn(self, outcome: abm.Outcome) -> None:
        self._last_known = np.where(outcome.observed, outcome.choices, self._last_known)

    def allocate(self, observation: abm.Observation) -> abm.Offers:
        """A user whose answer was lost is taken to have kept their choice, unless they may have left."""
        lost = ~observation.observed
        if observation.terms.eligible is not None:
            lost &= observation.terms.eligible
        return self._player.allocate(
            replace(observation, choices=np.where(lost, self._last_known, observation.choices))
        )


class _Trained(ActorPolicy):
    """Acts with the weights in `checkpoint`, or else with ones trained for the run's own people and terms."""

    note = "trained our way"
    orders = True
    _name: ClassVar[str]
    _familiar = False

    def __init__(self, checkpoint: Path | None, device: str, updates: int | None, seed: int, **settings: Any) -> None:
        updates = updates or USUAL_UPDATES[settings.get("trainer", "per-user")]
        self._settings = Settings.model_validate({"policy": self._name, "updates": updates, **settings})
        self._device, self._checkpoint, self._seed = device, checkpoint, seed
        self._weights = None if checkpoint is None else read_weights(Path(checkpoint).expanduser(), Record)
        self._subject: Subject | None = None
        chosen = abm.chosen_options(self, defaults=False)
        if self._weights:
            self._settings = self._weights.record.settings
            known = dict(self._settings) | {"training_seed": self._weights.record.seed}
            for name, value in ({"policy": self._name} | chosen).items():
                if (recorded := known.get(name, value)) != value:
                    raise abm.AbmError(f"{checkpoint} was trained with {name}={recorded}, so it cannot run as {value}.")
        elif self._settings.trainer != "paper" and (idle := chosen.keys() & PAPER_OPTIONS):
            raise abm.AbmError(f"{min(idle)} is a setting of the paper's trainer. Add trainer=paper, or leave it out.")
        self.orders = self._settings.trainer != "paper"

    def idle_options(self, campaign: abm.Campaign) -> tuple[str, ...]:
        return () if self._settings.trainer == "paper" else PAPER_OPTIONS

    def describe(self) -> str:
        if self._weights is None:
            return str(self._settings)
        record = self._weights.record
        unfinished = (
            "" if record.finished else f", stopped at {record.updates:,} of {record.settings.updates:,} updates"
        )
        return f"{record.settings}{unfinished}{'' if record.subject == self._subject else ', transferred'}"

    def training_seconds(self, practice: abm.Practice) -> float | None:
        if self._checkpoint is not None or library.find(plan := self._plan(practice)) or library.held(plan):
            return None
        return self._settings.seconds(practice.campaign)

    def prepare(self, practice: abm.Practice, watch: abm.Watcher) -> None:
        plan = self._plan(practice)
        if self._checkpoint is None and practice.campaign.fitted:
            self._weights = library.held(plan) or library.hold(self._trained_in_memory(plan, practice, watch))
        elif self._checkpoint is None:
            train = partial(self.train, practice, seed=plan.seed, time_limit=None, watch=watch)
            self._weights = read_weights(library.find_or_train(plan, train, watch), Record)
        assert self._weights is not None
        self._subject = plan.subject
        record = self._weights.record
        self._familiar = record.subject.has_people_of(plan.subject)
        self.practice_steps = record.practice_steps if self._familiar else 0

    def train(
        self, practice: abm.Practice, out: Path, *, seed: int, time_limit: float | None, watch: abm.Watcher
    ) -> None:
        if self._checkpoint is not None:
            raise abm.AbmError("A training takes no checkpoint. To resume one, repeat the command that began it.")
        plan = self._plan(practice, self._seed or seed)
        for path in filter(Path.exists, (out, resume_path(out))):
            _check_is_ours(path, plan)
        if out.exists() and (record := read_record(out, Record)).finished:
            record.report_curve(watch)
            watch(abm.Progress(1, record.practice_steps, message=f"The training in {out} had already finished."))
            return
        from policies.gac.training import Training

        Training(plan, practice, out, self._device, watch).run(math.inf if time_limit is None else time_limit)
        if not out.exists():
            raise abm.AbmError("The time ran out before the first update. Repeat the command to go on from there.")

    def _trained_in_memory(self, plan: Record, practice: abm.Practice, watch: abm.Watcher) -> Weights[Record]:
        from policies.gac.training import Training

        training = Training(plan, practice, None, self._device, watch)
        training.run(math.inf)
        return Weights(None, training.record, training.best)

    def _plan(self, practice: abm.Practice, seed: int | None = None) -> Record:
        return Record(settings=self._settings, subject=Subject.of(practice), seed=self._seed if seed is None else seed)


class Gac(_Trained):
    """The GAC paper's graph network, trained beforehand on the same people."""

    _name = "gac"

    def __init__(
        self,
        checkpoint: Checkpoint = None,
        trainer: Trainer = "per-user",
        towers: Towers = "both",
        updates: Updates = None,
        noise: Noise = "adaptive",
        discount: Discount = 0.99,
        device: Device = "auto",
        training_seed: TrainingSeed = 0,
    ) -> None:
        settings = {"trainer": trainer, "towers": towers, "noise": noise, "discount": discount}
        super().__init__(checkpoint, device, updates, training_seed, **settings)

    def refusal(self, campaign: abm.Campaign) -> str | None:
        users, options = campaign.network.n_users, campaign.n_options
        if users > MOST_USERS:
            return f"its dense layers suit at most {MOST_USERS:,} users. Use gac-large."
        if self._checkpoint is not None and self._weights is not None:
            known = self._weights.record.subject
            if (known.users, known.options) != (users, options):
                return (
                    f"its weights fit {known.users:,} users with {known.options:,} options, not {users:,} with "
                    f"{options:,}. Train it on this scenario, or use gac-large, whose weights fit any network."
                )
        return None


class GacLarge(_Trained):
    """GAC with an output head that all users share, for networks of any size."""

    _name = "gac-large"

    def __init__(
        self,
        checkpoint: Checkpoint = None,
        towers: Towers = "both",
        updates: Updates = None,
        device: Device = "auto",
        training_seed: TrainingSeed = 0,
    ) -> None:
        super().__init__(checkpoint, device, updates, training_seed, towers=towers)


def _check_is_ours(path: Path, plan: Record) -> None:
    """Refuse to write over anything but an earlier part of the same training."""
    advice = "Delete it, or train into another file."
    try:
        record = read_weights(path, Record).record
    except abm.AbmError:
        raise abm.AbmError(f"{path} exists, and holds no training that can be resumed. {advice}") from None
    theirs, ours = ({**dict(each.settings), **dict(each.subject), "seed": each.seed} for each in (record, plan))
    if differences := [name for name in ours if ours[name] != theirs[name]]:
        raise abm.AbmError(f"{path} holds a training that differs in {', '.join(differences)}. {advice}")
