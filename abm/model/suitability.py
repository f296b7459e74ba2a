"""Whether a policy can run a scenario."""

import warnings

from abm.errors import AbmError, did_you_mean
from abm.model.engines import ARRAY_WORLDS
from abm.policy.contract import Policy, chosen_options
from abm.policy.registry import policy_label
from abm.scenario.scenario import Scenario
from abm.worlds.account import campaign_of


def check_suited(policy: Policy, scenario: Scenario) -> None:
    if reason := why_unsuited(policy, scenario):
        raise AbmError(f"{policy_label(policy)} cannot run this scenario: {reason}")
    if scenario.unspendable:
        warnings.warn(scenario.unspendable, stacklevel=1)
    for option in policy.idle_options(campaign_of(scenario)):
        if option in chosen_options(policy, defaults=False):
            warnings.warn(f"{option} has no effect on {policy_label(policy)} in this scenario.", stacklevel=1)


def why_unsuited(policy: Policy, scenario: Scenario) -> str | None:
    """Return why a policy cannot run a scenario, or None if it can."""
    secrets = sorted({name for world in ARRAY_WORLDS.values() for name in world.secrets})
    if isinstance(policy.needs, str):
        return f'its needs should be a tuple, as in needs = ("{policy.needs}",).'
    for name in policy.needs:
        if name not in secrets:
            return f'it needs "{name}", which no world has. {did_you_mean(name, secrets)}'
    if scenario.world not in policy.worlds:
        return f"it does not work in the {scenario.world} world."
    return policy.refusal(campaign_of(scenario))
