"""Train a policy on a scenario's people, through its `train` hook."""

from pathlib import Path

import pandas as pd

from abm.errors import AbmError
from abm.files import check_outputs
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal
from abm.model.suitability import check_suited
from abm.policy.practice import Progress, Watcher
from abm.policy.registry import PolicyLike, make_policy
from abm.scenario.loading import load_scenario
from abm.scenario.scenario import Scenario
from abm.scenario.streams import Stream, stream


def train(
    policy: PolicyLike,
    scenario: Scenario | str | Path,
    out: str | Path,
    *,
    seed: int = 0,
    time_limit: float | None = None,
    agent_class: type[UserAgent] | None = None,
    watch: Watcher | None = None,
) -> pd.DataFrame:
    """Train a policy and keep its best weights in `out`. The same call again resumes an unfinished training.

    Args:
        seed: Decides the people, as it does in `run`, and the training's own draws.
        time_limit: Seconds after which to stop, finished or not.
        watch: Is told of progress, and cancels the training by raising.

    Returns:
        The learning curve: for each evaluation, the share of the training done, the practice steps so far and
        the mean adopters.
    """
    scenario, policy, out = load_scenario(scenario), make_policy(policy), Path(out).expanduser()
    stream(seed, Stream.PRACTICE)  # checks the seed, which a scenario with fixed people would never look at
    check_suited(policy, scenario)
    if time_limit is not None and not time_limit > 0:
        raise AbmError(f"The time limit is {time_limit}, but it should be a number of seconds above 0.")
    if out.is_dir():
        raise AbmError(f"{out} is a folder. Name a file for the weights.")
    check_outputs([out])
    curve = []

    def note(progress: Progress) -> None:
        if progress.score is not None:
            curve.append((progress.share, progress.practice_steps, progress.score))
        if watch:
            watch(progress)

    policy.train(Rehearsal(scenario, seed, agent_class), out, seed=int(seed), time_limit=time_limit, watch=note)
    return pd.DataFrame(curve, columns=["share", "practice_steps", "adopters"])
