"""The settings of the page that simulates."""

from pathlib import Path
from typing import Any

import abm
from viz.controls import setting_control, spelled
from viz.form import Form
from viz.menu import WORLDS, Menu
from viz.readers import NETWORK_QUESTIONS, USERS_QUESTIONS, describe_network, describe_users
from viz.simulation import SimulationPlan
from viz.terms import TERMS, ask_group, ask_seed, ask_settings, in_labels
from viz.uploads import Slot, Uploads

_DECLARED = abm.Settings.model_fields
_MAIN = ("budget", "steps")
_OTHERS = [name for name in _DECLARED if name not in (*_MAIN, *TERMS, "world")]
_UPLOADED = "upload"
_ABOUT_BUDGET_WITH_TOTAL = "Under a total budget, this budget is the most that is spent at one time."
MOST_RIVALS = 5


def _with_users(path: Path, network: abm.Network, **options: Any) -> abm.Network:
    return network.with_users(abm.read_users(path, network.labels, **options))


NETWORK = Slot(
    "network",
    "Upload a network",
    "An edge list (CSV, text, xlsx, Parquet), GraphML, GEXF, GML, Pajek or Matrix Market, packed or not",
    NETWORK_QUESTIONS,
    abm.read_network,
    describe_network,
)
USERS = Slot(
    "users",
    "Upload a table of people",
    "A row for each user, with any columns",
    USERS_QUESTIONS,
    _with_users,
    lambda network: describe_users(network.users),
)


def _prefix(world: str) -> str:
    """Each world has entries of its own, so that they survive a trip to another."""
    return "" if world == _DECLARED["world"].default else f"{world}."


_OF_A_SCENARIO = [USERS.key, "group", *(_prefix(world) + name for world in WORLDS for name in _DECLARED), "rival"]


class SimulationForm:
    def __init__(self, menu: Menu, uploads: Uploads) -> None:
        self.menu, self.uploads = menu, uploads

    def plan(self, form: Form) -> SimulationPlan:
        with form.within("section", "People"):
            scenario = self._in_world(form, self._people(form))
        prefix = _prefix(scenario.world)
        with form.within("section", "Campaign"):
            scenario, seed = self._terms(form, prefix, scenario)
        with form.within("section", "Who is paid"):
            policies = self._policies(form, prefix, scenario)
        form.items.insert(1, form.items.pop())  # the policies are shown first, though their options need the terms
        return SimulationPlan(scenario, policies, seed, self.menu.agent_class)

    def _people(self, form: Form) -> abm.Scenario:
        if self.uploads.accept_new(form, NETWORK):
            form.drop("scenario")
        uploaded = self.uploads.name_in(form, NETWORK)
        sources = {name: name for name in self.menu.scenarios}
        if uploaded:
            sources = {_UPLOADED: f"{uploaded} (uploaded)"} | sources
        source = form.menu("scenario", "Scenario", sources, clears=_OF_A_SCENARIO)
        scenario = self.menu.scenario(self.menu.scenarios[0])  # it stands in for one that cannot be had
        if source in self.menu.scenarios:
            try:
                scenario = self.menu.scenario(source)
                form.note(scenario.description or f"{scenario.network.size_in_words}.")
            except abm.AbmError as error:
                form.fault(str(error))
        if (network := self.uploads.ask_for(form, NETWORK, used=source == _UPLOADED)) is not None:
            scenario = abm.load_scenario(network, name=uploaded)
        if (network := self.uploads.ask_for(form, USERS, scenario.network)) is not None:
            scenario = _changed(form, scenario, network=network)
        ask_group(form, "group", scenario.users)
        return scenario

    def _in_world(self, form: Form, scenario: abm.Scenario) -> abm.Scenario:
        """In another world the network is kept, but the scenario's other settings have no meaning."""
        world = form.menu("world", "World", list(WORLDS), scenario.world)
        form.note(WORLDS[world].about)
        if world == scenario.world:
            return scenario
        try:
            kept = {"name": scenario.name, "population_seed": scenario.population_seed}
            return abm.load_scenario(scenario.network, world=world, **kept)
        except abm.AbmError as error:
            form.fault(str(error))
            return scenario

    def _terms(self, form: Form, prefix: str, scenario: abm.Scenario) -> tuple[abm.Scenario, int]:
        def here(names: list[str]) -> list[str]:
            return [name for name in names if abm.ONLY_IN_WORLD.get(name, scenario.world) == scenario.world]

        defaults = scenario.settings
        if f"{prefix}total_budget" in form.entries and scenario.total_budget is None:
            defaults["budget"] = None  # a total replaces the scenario's own budget
        with form.within("row"):
            labels = {"steps": f"{scenario.kind.step_name.capitalize()}s"}
            changes = ask_settings(form, prefix, _MAIN, defaults, labels=labels, hinted=False)
            seed = ask_seed(form, "seed", self.menu.seed)
        has_total = f"{prefix}total_budget" in form.entries or scenario.total_budget is not None
        about_budget = _ABOUT_BUDGET_WITH_TOTAL if has_total else WORLDS[scenario.world].about_budget
        form.note(f"{about_budget} “Seed” sets the random numbers.")
        with form.within("fold", "More terms"):
            changes |= ask_settings(form, prefix, here(TERMS), defaults, scenario.users)
        if here(["rivals"]) and scenario.fitted is None:
            with form.within("fold", "Rivals"):
                changes["rivals"] = self._rivals(form, scenario)
        with form.within("fold", "The model"):
            changes |= ask_settings(form, prefix, here(_OTHERS), defaults)
        return scenario if form.faults else _changed(form, scenario, **changes), seed

    def _rivals(self, form: Form, scenario: abm.Scenario) -> list[dict[str, Any]] | None:
        """Offer a rival for each of the first few other options. The scenario's own are the defaults."""
        own = {rival.option: dict(rival) for rival in scenario.rivals or ()}
        names = {name: name for name in self.menu.policies_in(scenario.world)}
        budget = setting_control("budget")
        assert budget is not None
        form.note("A rival pays for another option, with the same budget as ours unless it is given its own.")
        rivals = []
        for option in dict.fromkeys([*own, *scenario.option_names[1 : 1 + MOST_RIVALS]]):
            key, rival = f"rival.{option}", own.get(option, {"option": option})
            choices = {"nobody": "nobody"} | ({"own": f"{rival['policy']} (the scenario's)"} if option in own else {})
            name = form.menu(key, f"Rival for {option}", choices | names, "own" if option in own else "nobody")
            if name != "nobody":
                policy = rival["policy"] if name == "own" else self.menu.policies[name].origin
                amount = form.control(f"{key}.budget", "Its budget", budget, spelled(rival.get("budget")), hinted=False)
                rivals.append(rival | {"policy": policy, "budget": amount})
        return rivals or None

    def _policies(self, form: Form, prefix: str, scenario: abm.Scenario) -> tuple[str, ...]:
        menu, names = self.menu, self.menu.policies_in(scenario.world)
        launched = [name for name in menu.launched[1:2] if name in names]
        policies = []
        for key, label, choices, default in (
            (f"{prefix}policy", "Policy", names, names[0]),
            (f"{prefix}compare", "Compare with", ["nothing", *names], [*launched, "nothing"][0]),
        ):
            if (name := form.menu(key, label, choices, default, clears=[f"{key}."])) in names:
                policies.append(menu.policies[name].address(form, key, scenario))
        with form.within("fold", f"{len(menu.broken)} could not be loaded"):
            form.note(*menu.broken)
        return tuple(policies)


def _changed(form: Form, scenario: abm.Scenario, **changes: Any) -> abm.Scenario:
    try:
        return scenario.replace(**changes)
    except abm.AbmError as error:
        form.fault(in_labels(str(error)))
        return scenario
