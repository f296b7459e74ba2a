"""Write a scenario as a TOML file that needs no other."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from abm.errors import AbmError
from abm.network.network import Network
from abm.scenario.loading import FORMAT, RECIPES
from abm.scenario.scenario import Scenario


def scenario_toml(scenario: Scenario, policy: str | None = None, seed: int | None = None) -> str:
    """Return a scenario file's text. Given a policy's label and a seed, `abm run FILE` repeats that very run."""
    if scenario.fitted is not None:
        raise AbmError("A fitted scenario is its log. To save it, name the log's file in a [log] table.")
    settings = {"format": FORMAT, "budget": scenario.budget, "steps": scenario.steps} | scenario.changed()
    document: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    if scenario.rivals:
        document["rivals"] = [rival.model_dump(exclude_none=True) for rival in scenario.rivals]
        if not all(isinstance(rival.policy, str) for rival in scenario.rivals):
            raise AbmError("A scenario file can hold a rival's policy only by its installed name.")
    if run := {name: value for name, value in {"policy": policy, "seed": seed}.items() if value is not None}:
        document["run"] = run
    document["network"] = RECIPES.get(scenario.network) or {"edges": _edges(scenario.network)}
    if scenario.users is not None and scenario.network not in RECIPES:
        document["users"] = {"values": _rows(scenario.users)}
    if scenario.given_preferences is not None:
        document.pop("target", None)  # it is first already
        document["options"] = scenario.option_names
        document["preferences"] = {"values": scenario.given_preferences.tolist()}
    return tomli_w.dumps(document, indent=0)


def _plain(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else str(value)


def _rows(users: pd.DataFrame) -> dict[str, dict[str, Any]]:
    known = users.notna().to_numpy()
    blanks = dict.fromkeys(map(str, users.columns[~known.any(axis=0)]), "")  # or a column with no value would vanish
    return {
        str(label): {str(name): _plain(value) for name, value in compress(row.items(), flags)} | blanks
        for (label, row), flags in zip(users.to_dict("index").items(), known, strict=True)
    }


def _edges(network: Network) -> dict[str, Any]:
    as_listed = np.argsort(network.listed)
    edges = {
        "self_loops": True,
        "labels": list(map(_plain, network.labels.tolist())),
        "source": network.topology.sources[as_listed].tolist(),
        "target": network.topology.targets[as_listed].tolist(),
    }
    return edges if network.weights is None else edges | {"weight": network.weights[as_listed].tolist()}
