"""The main job: several policies on the same people."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median

from abm.errors import AbmError
from abm.experiments.contest import Contest
from abm.model.agents import UserAgent
from abm.model.practice import Rehearsal, training_notice
from abm.model.suitability import check_suited, why_unsuited
from abm.policy.contract import Policy
from abm.policy.practice import Progress, ProgressLines, Watcher
from abm.policy.registry import PolicyLike, make_policy, policy_label, policy_names
from abm.reports.report import Report
from abm.reports.statistics import BASELINE, REFERENCE
from abm.scenario.loading import DEFAULT_SCENARIO, load_scenario
from abm.scenario.scenario import Scenario
from abm.scenario.streams import iteration_seed
from abm.scenario.summary import describe_scenario

DRAWS = 5
"""How many populations to compare on when they are drawn, so that no ranking rests on one."""

MANY_USERS = 100_000
"""With more users than this, draws differ so little, and take so long, that the default is one."""

LONG_JOB = 10_000_000
"""From this many users times steps, the policies are timed first, to say how long it will take."""


class Comparison(Report):
    """A `Report` that also knows how long each policy took, and which were left out.

    Attributes:
        seconds: The median time of a run, by policy.
        left_out: The reason, by policy.
    """

    seconds: dict[str, float]
    left_out: dict[str, str]

    def save(self, folder: str | Path) -> Path:
        """Save the report, and beside it the runs, so that `abm.report(folder)` can make it again."""
        self.save_runs(folder)
        return super().save(folder)


def compare(
    scenario: Scenario | str | Path = DEFAULT_SCENARIO,
    policies: Iterable[PolicyLike] | PolicyLike | None = None,
    *,
    iterations: int | None = None,
    seed: int = 0,
    redraw: bool = False,
    agent_class: type[UserAgent] | None = None,
    progress: Callable[[str, float], None] | None = None,
    watch: Watcher | None = None,
) -> Comparison:
    """Run policies on the same people and luck, and rank them.

    Args:
        policies: By default, every installed policy that suits the scenario and need not train first.
        iterations: Runs of each policy. By default 5 where the seed draws the people or sways their choices, and
            they number at most 100,000; else 1.
        redraw: Draw new weights and preferences for each iteration, even if the scenario fixes its own.
        progress: Is told the policy now running and the share of the work that is done.
        watch: Is told how long a long comparison will take, and of progress if a named policy must train first.

    Raises:
        KeyboardInterrupt: On Ctrl-C. It holds the finished runs as `comparison`, which is None if there are none.
    """
    scenario = load_scenario(scenario).redrawn() if redraw else load_scenario(scenario)
    if iterations is None:
        iterations = DRAWS if _varies(scenario, agent_class) and scenario.network.n_users <= MANY_USERS else 1
    if iterations < 1 or scenario.steps < 1:
        raise AbmError("A comparison needs at least one iteration and one step.")
    seeds = [iteration_seed(seed, iteration) for iteration in range(iterations)]
    watch = watch or ProgressLines()
    named = {} if policies is None else _named(policies, scenario)
    planned = ((policy, Rehearsal(scenario, each, agent_class)) for policy in named.values() for each in seeds)
    if training := training_notice(planned):
        watch(Progress(0, message=training))
    chosen, left_out = (named, {}) if named else _installed(scenario, seeds, agent_class)
    hidden = [name for name in (BASELINE, REFERENCE) if named and name not in named]
    chosen = {name: make_policy(name) for name in hidden} | chosen

    contest = Contest(scenario, chosen, seeds, agent_class, bool(named), progress or (lambda *_: None), watch)
    is_long = scenario.steps >= 10 and scenario.network.n_users * scenario.steps * iterations >= LONG_JOB
    try:
        contest.play(contest.estimate() if is_long and not training else dict.fromkeys(chosen, 1.0))
    except KeyboardInterrupt as interruption:
        interruption.comparison = _comparison(contest, hidden, left_out)  # type: ignore[attr-defined]
        raise
    if comparison := _comparison(contest, hidden, left_out):
        return comparison
    reasons = (f"{name}: {why}" for name, why in (left_out | contest.failures).items())
    raise AbmError(" ".join(["No policy could run.", *reasons]))


def _varies(scenario: Scenario, agent_class: type[UserAgent] | None) -> bool:
    drawn_by_seed = scenario.drawn and scenario.population_seed is None
    return bool(drawn_by_seed or scenario.noise or scenario.drift or agent_class)


def _comparison(contest: Contest, hidden: list[str], left_out: dict[str, str]) -> Comparison | None:
    """Return a comparison of the runs that have finished, if there are any to show."""
    table = contest.table()
    played = set(table["policy"])
    if played.issubset(hidden):
        return None
    missing = [label for label in contest.policies if label not in played and label not in hidden]
    left_out = left_out | {label: contest.failures.get(label, "the comparison was stopped.") for label in missing}
    notes = [describe_scenario(contest.scenario)[0], *(f"Left out {name}: {why}" for name, why in left_out.items())]
    comparison = Comparison(table, notes, hidden)
    comparison.seconds = {label: median(contest.seconds[label]) for label in contest.policies if label in played}
    comparison.left_out = left_out
    return comparison


def _named(policies: Iterable[PolicyLike] | PolicyLike, scenario: Scenario) -> dict[str, Policy]:
    chosen: dict[str, Policy] = {}
    for each in [policies] if isinstance(policies, str | Policy | type) else policies:
        policy = make_policy(each)
        label = policy_label(policy)
        check_suited(policy, scenario)
        if label in chosen:
            raise AbmError(f'Two of the policies are called "{label}". Name each once, or rename a class.')
        chosen[label] = policy
    if not chosen:
        raise AbmError("The list of policies is empty. Name some, or give None for all that suit.")
    return chosen


def _installed(
    scenario: Scenario, seeds: Sequence[int], agent_class: type[UserAgent] | None
) -> tuple[dict[str, Policy], dict[str, str]]:
    chosen, left_out = {}, {}
    for name in policy_names():
        try:
            policy = make_policy(name)
            if scenario.world not in policy.worlds:
                continue
            reason = why_unsuited(policy, scenario)
            waits = (policy.training_seconds(Rehearsal(scenario, seed, agent_class)) for seed in seeds)
            if reason is None and any(wait is not None for wait in waits):
                reason = f"it must first train on these people. To include it, name it: --policy {name}"
        except Exception as error:
            reason = str(error)
        if reason:
            left_out[name] = reason
        else:
            chosen[name] = policy
    return chosen, left_out
