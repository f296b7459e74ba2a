"""The main job: several policies on the same people. It is a sweep over the policies, and its report."""

from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd

from abm.errors import AbmError
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal
from abm.model.suitability import check_suited, why_unsuited
from abm.policy.contract import Policy
from abm.policy.registry import PolicyLike, make_policy, policy_label, policy_names
from abm.reports.report import Report, check_report_folder
from abm.reports.statistics import BASELINE, REFERENCE
from abm.scenario.loading import DEFAULT_SCENARIO, load_scenario
from abm.scenario.scenario import Scenario
from abm.scenario.summary import describe_scenario
from abm.sweeps.batch import SweepError, batch_run
from abm.sweeps.grid import without_addresses
from abm.sweeps.runner import SweepProgress, print_message

RUNS, MANY_USERS = 5, 100_000
"""How often each policy runs by default. With many users, runs differ so little and take so long that it is once."""


class Comparison(Report):
    """A `Report` that also knows why each policy was `left_out`, and how many `seconds` a run of the others takes."""

    keeps_runs = True
    left_out: dict[str, str]


def compare(
    scenario: Scenario | str | Path = DEFAULT_SCENARIO,
    policies: Iterable[PolicyLike] | PolicyLike | None = None,
    *,
    iterations: int | None = None,
    seed: int = 0,
    redraw: bool = False,
    agent_class: type[UserAgent] | None = None,
    tournament: bool = False,
    out: str | Path | None = None,
    progress: Callable[[SweepProgress], None] | None = None,
    **more: Any,
) -> Comparison:
    """Run policies on the same people and luck, and rank them. It takes `batch_run`'s other arguments too.

    Args:
        policies: By default, every installed policy that suits the scenario and need not train first.
        iterations: Runs of each policy. By default 5, or 1 if there are more than 100,000 users.
        tournament: Play each policy against each as a rival: in place of the scenario's first, or for option 2.
        out: A folder for the report, and for the runs as they finish. Those that it holds are not repeated.

    Raises:
        SweepError: If a policy that was named failed. One that was not is left out.
        KeyboardInterrupt: On Ctrl-C. It holds the finished runs as `comparison`, which is None if there are none.
    """
    scenario = load_scenario(scenario).redrawn() if redraw else load_scenario(scenario)
    if tournament and not scenario.rivals:
        scenario = scenario.replace(rivals=[{"option": scenario.option_names[1]}])
    iterations = (RUNS if scenario.network.n_users <= MANY_USERS else 1) if iterations is None else iterations
    if policies is None:
        chosen, left_out = _installed(Rehearsal(scenario, seed, agent_class), scenario)
    else:
        chosen, left_out = [policies] if isinstance(policies, str | Policy | type) else list(policies), {}
        for each in chosen:
            check_suited(make_policy(each), scenario)
    if not chosen or scenario.steps < 1:
        raise AbmError("A comparison needs at least one step, and a policy: give None for all that suit.")
    labels = [without_addresses(policy_label(make_policy(each))) for each in chosen]
    hidden = [name for name in (BASELINE, REFERENCE) if name not in labels and not tournament]
    hidden = [name for name in hidden if not why_unsuited(make_policy(name), scenario)]
    if folder := Path(out).expanduser() if out else None:
        check_report_folder(folder, with_runs=True)
    last = SweepProgress(0, 1, 0, 0)

    def watch(news: SweepProgress) -> None:
        nonlocal last
        (progress or print_message)(last := news)

    def so_far(table: pd.DataFrame) -> Comparison | None:
        """Return a comparison of the policies that have finished runs and no failed one, if there are any."""
        failed = {failure["policy"]: f"it failed with {failure['error']}" for failure in table.attrs["failures"]}
        table = table[~table["policy"].isin(failed)]
        if (played := set(table["policy"])).issubset(hidden):
            return None
        absent = left_out | {p: failed.get(p, "the comparison was stopped.") for p in labels if p not in played}
        rule = [f"The users are {agent_class.__name__} agents."] if agent_class else []
        notes = [describe_scenario(scenario)[0], *rule, *(f"Left out {name}: {why}" for name, why in absent.items())]
        comparison = Comparison(table, notes, hidden)
        comparison.left_out, comparison.seconds = absent, {name: median(last.seconds[name]) for name in played}
        return comparison

    grid, runs = {"scenario": scenario, "policy": [*hidden, *chosen]}, folder and folder / "runs"
    if tournament and scenario.rivals:
        grid["rivals"] = [[dict(scenario.rivals[0]) | {"policy": each}] for each in chosen]
    try:
        table = batch_run(grid, iterations, seed, out=runs, agent_class=agent_class, progress=watch, **more)
    except KeyboardInterrupt as interruption:
        interruption.comparison = so_far(interruption.table) if hasattr(interruption, "table") else None  # type: ignore[attr-defined]
        raise
    except SweepError as error:
        if policies is not None or last.done < last.total or error.__cause__ or not so_far(table := error.table):
            raise
    comparison = so_far(table)
    assert comparison
    if folder:
        comparison.save(folder)
    return comparison


def _installed(practice: Rehearsal, scenario: Scenario) -> tuple[list[PolicyLike], dict[str, str]]:
    chosen, left_out = list[PolicyLike](), {}
    for name in policy_names():
        try:
            if scenario.world not in (policy := make_policy(name)).worlds:
                continue
            reason = why_unsuited(policy, scenario)
            if reason is None and policy.training_seconds(practice) is not None:
                reason = f"it must first train on these people. To include it, name it: --policy {name}"
        except Exception as error:
            reason = str(error)
        if reason:
            left_out[name] = reason
        else:
            chosen.append(name)
    return chosen, left_out
