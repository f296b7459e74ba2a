"""The scenarios and policies that a visitor may choose from."""

from functools import cache
from typing import NamedTuple

import abm
from viz.errors import CAUGHT, error_message
from viz.launch import Launch
from viz.policy_entry import PolicyEntry


class World(NamedTuple):
    """What the page says of a world. It opens with the first of its favourites that can be loaded."""

    about: str
    about_budget: str
    favourites: tuple[str, ...]


WORLDS = {
    "choice": World(
        "Everyone chooses anew at each step, swayed by neighbours and offers.",
        "The budget is refilled at every step.",
        ("bayes", "high-degree"),
    ),
    "cascade": World(
        "Each round, a few seeds set off a cascade that spreads by chance.",
        "The budget is the number of users seeded each round.",
        ("cmab-im", "high-degree"),
    ),
}

_built_in = cache(abm.load_scenario)  # so that tabs share a network, and with it its layout


class Menu:
    """All that the page can name. Every name that comes from it is looked up here.

    Attributes:
        launched: The names of the policies given at launch.
        broken: Why each installed policy that is missing could not be loaded.
    """

    def __init__(self, launch: Launch) -> None:
        self.seed = launch.seed
        self.agent_class = launch.agent_class
        self._own = {launch.scenario.name: launch.scenario} if launch.scenario else {}
        self.scenarios = list(dict.fromkeys([*self._own, abm.DEFAULT_SCENARIO, *abm.built_in_scenarios()]))
        self.policies: dict[str, PolicyEntry] = {}
        self.broken: list[str] = []
        for name in abm.policy_names():
            try:
                self.policies[name] = PolicyEntry.of(name, name, abm.policy_class(name), {})
            except CAUGHT as error:
                self.broken.append(error_message(error))
        self.launched = [self._add(address) for address in launch.policies]

    def scenario(self, name: str) -> abm.Scenario:
        if name not in self.scenarios:
            raise abm.AbmError(f"{name!r} is not one of the scenarios on offer.")
        return self._own.get(name) or _built_in(name)

    def policies_in(self, world: str) -> list[str]:
        """Return the policies that work in a world; the first is the one to open with."""
        names = dict.fromkeys([*self.launched, *WORLDS[world].favourites, *self.policies])
        return [name for name in names if name in self.policies and world in self.policies[name].kind.worlds]

    def _add(self, address: str) -> str:
        policy = abm.make_policy(address)
        name = abm.policy_label(policy)
        if name in self.policies and self.policies[name].kind is not type(policy):
            name = address
        self.policies[name] = PolicyEntry.of(name, address, type(policy), abm.chosen_options(policy))
        return name
