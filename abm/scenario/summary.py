"""Say in a few lines what a scenario is, and which parts of it are invented."""

from typing import Any

from abm.errors import counted
from abm.scenario.scenario import Scenario
from abm.scenario.settings import RULE_SETTINGS, Rival, Role


def describe_scenario(scenario: Scenario) -> list[str]:
    """Return a headline, the origin of the weights and preferences, and each change made to the input."""
    step = scenario.kind.step_name
    model = "Independent Cascade" if scenario.diffusion == "independent" else "Linear Threshold"
    terms = [f"{scenario.n_options} options" if scenario.kind.has_preferences else model]
    if isinstance(scenario.budget, tuple):
        terms.append(f"a budget of {sum(scenario.budget):,.10g} over {counted(len(scenario.budget), step)}")
    elif scenario.budget is not None:
        seeds = scenario.kind.whole_budgets
        terms.append(
            f"{counted(int(scenario.budget), 'seed') if seeds else f'budget {scenario.budget:,.10g}'} a {step}"
        )
    terms.append(counted(scenario.steps, step))
    changed = scenario.changed()
    for name in (*scenario.changed(Role.TERM), "influence", *RULE_SETTINGS):
        if name in changed and name not in ("world", "diffusion"):
            terms.append(f"{name.replace('_', ' ')} {_spelled(changed[name])}")
    return [
        f"{scenario.name}: {scenario.network.size_in_words}, {', '.join(terms)}",
        _origins(scenario),
        *scenario.notes,
    ]


def _spelled(value: Any) -> str:
    if isinstance(value, Rival):
        policy = value.policy if isinstance(value.policy, str | type) else type(value.policy)
        return f'{getattr(policy, "__name__", policy)} for "{value.option}"'
    if isinstance(value, tuple):
        return " / ".join(map(_spelled, value))
    return value if isinstance(value, str) else f"{value:,.10g}"


def about_people(scenario: Scenario, origins: bool = True) -> dict[str, Any]:
    """Return what a report needs to know of a scenario's people, whatever the terms of the campaign."""
    details = [_origins(scenario), *scenario.notes] if origins else scenario.network.notes
    return {"users": scenario.network.n_users, "about": [f"{scenario.network.size_in_words}.", *details]}


def _origins(scenario: Scenario) -> str:
    when = "by the run's seed" if scenario.population_seed is None else "the same in every run"
    if scenario.fitted is not None:
        steps = counted(len(scenario.fitted.log), "step")
        return f'People: drawn from the fit to a log of {steps} ({when}). Target: "{scenario.option_names[0]}".'
    scheme = scenario.weight_scheme
    if "weights" in scenario.drawn:
        weights = f"drawn ({f'uniform in {list(scheme)}' if isinstance(scheme, tuple) else scheme}; {when})"
    else:
        weights = {None: "given", "in-degree": "1 / in-degree"}.get(scheme, str(scheme))  # type: ignore[arg-type]
    if scheme is not None and scenario.n_scaled:
        weights += ", or less where a user's would sum to more than 1"
    if not scenario.kind.has_preferences:
        return f"Weights: {weights}."
    preferences = f"drawn (uniform; {when})" if "preferences" in scenario.drawn else "given"
    target = "" if scenario.option_names[0] == "target" else f' Target: "{scenario.option_names[0]}".'
    return f"Weights: {weights}. Preferences: {preferences}.{target}"
