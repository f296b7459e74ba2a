"""One training from start to end: its learning curve, its best weights, its time limit, and resuming it."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import abm
from policies.gac.graph import Graph, one_thread
from policies.gac.per_user import LargeTrainer, PerUserTrainer
from policies.gac.players import LargePlayer, PerUserPlayer, new_player
from policies.gac.trainer import EndlessEpisode, Trainer
from policies.gac.weights import Arrays, Point, Record, read_weights, resume_path, write_weights

EVALUATION_STEPS = 150  # table 3
SECONDS_BETWEEN_SAVES = 60
BEST = "best:"


def new_trainer(record: Record, practice: abm.Practice, device: torch.device) -> Trainer:
    rng = np.random.default_rng(record.seed)
    player = new_player(record.settings, Graph(practice.campaign, device), rng)
    if isinstance(player, LargePlayer):
        return LargeTrainer(player, practice, record.settings)
    if isinstance(player, PerUserPlayer):
        return PerUserTrainer(player, practice, record.settings)
    from policies.gac.paper import PaperTrainer  # torch-geometric takes seconds to import

    return PaperTrainer(player, practice, record.settings, rng)


class Training:
    """Keeps the best weights so far in any `out`, and all that is needed to go on in a second file beside it."""

    def __init__(self, plan: Record, practice: abm.Practice, out: Path | None, device: str, watch: abm.Watcher) -> None:
        self.plan, self.out, self.watch = plan, out, watch
        self.device = torch.device("cuda" if device == "auto" and torch.cuda.is_available() else "cpu")
        self.trainer = new_trainer(plan, practice, self.device)
        self.curve: list[Point] = []
        self.best: Arrays = {}

    def run(self, time_limit: float) -> None:
        """Train to the end of the schedule, or for `time_limit` seconds."""
        with one_thread(), torch.enable_grad():
            if self.out and resume_path(self.out).exists():
                self._resume(resume_path(self.out))
            if self.device.type == "cuda":
                self._report(message=f"Training on {torch.cuda.get_device_name(self.device)}.")
            self._saved_at = time.monotonic()
            deadline = self._saved_at + time_limit
            for _ in self._steps():
                self._report()
                if self.trainer.updates == self.plan.settings.updates or time.monotonic() > deadline:
                    break
            if self.trainer.updates > self._evaluated_at:
                self._evaluate()
            self._save()

    def _steps(self) -> Iterator[None]:
        trainer = self.trainer
        interval = self.plan.settings.updates / trainer.evaluations
        while trainer.updates < self.plan.settings.updates:
            # A generator for each round, so that a resumed training draws what an unbroken one does.
            yield from trainer.round(np.random.default_rng([self.plan.seed, 1, trainer.practice_steps]))
            if trainer.updates // interval > self._evaluated_at // interval:
                self._evaluate()
                self._save()
            elif time.monotonic() > self._saved_at + SECONDS_BETWEEN_SAVES:
                self._save()

    @property
    def _evaluated_at(self) -> int:
        return self.curve[-1].updates if self.curve else 0

    def _evaluate(self) -> None:
        """Play one campaign without exploring, with the same luck each time, and keep the weights if they lead."""
        trainer, adopters = self.trainer, 0
        episode = EndlessEpisode(trainer.practice, self.plan.seed)
        for _ in range(EVALUATION_STEPS):
            adopters += trainer.settle(episode, trainer.player.allocate(episode.observe())).adopters
            self._report()
        score = adopters / EVALUATION_STEPS
        if score >= max((point.score for point in self.curve), default=-math.inf):
            self.best = {name: tensor.numpy(force=True).copy() for name, tensor in trainer.player.state_dict().items()}
        self.curve.append(Point(trainer.updates, trainer.practice_steps, score))
        self._report(score=score)

    @property
    def record(self) -> Record:
        trainer = self.trainer
        progress = {"updates": trainer.updates, "practice_steps": trainer.practice_steps, "curve": self.curve}
        return self.plan.model_copy(update=progress)

    def _save(self) -> None:
        if self.out is None:
            return
        record, resume_file = self.record, resume_path(self.out)
        if not record.finished:
            state = {name: tensor.numpy(force=True) for name, tensor in self.trainer.saved().items()}
            write_weights(resume_file, record, state | {BEST + name: each for name, each in self.best.items()})
        if self.best:
            write_weights(self.out, record, self.best)
        if record.finished:
            resume_file.unlink(missing_ok=True)
        self._saved_at = time.monotonic()

    def _resume(self, resume_file: Path) -> None:
        saved, trainer = read_weights(resume_file, Record), self.trainer
        self.best = {name.removeprefix(BEST): each for name, each in saved.arrays.items() if name.startswith(BEST)}
        trainer.restore({name: torch.tensor(each) for name, each in saved.arrays.items() if not name.startswith(BEST)})
        trainer.updates, trainer.practice_steps = saved.record.updates, saved.record.practice_steps
        self.curve = saved.record.curve
        saved.record.report_curve(self.watch)
        self._report(message=f"Resuming after {trainer.updates:,} of {self.plan.settings.updates:,} updates.")

    def _report(self, score: float | None = None, message: str = "") -> None:
        trainer = self.trainer
        self.watch(abm.Progress(trainer.updates / self.plan.settings.updates, trainer.practice_steps, score, message))
