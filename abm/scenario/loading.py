"""Turn a built-in name, a TOML file or a network file into a scenario."""

import inspect
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from abm.errors import AbmError, did_you_mean, explain, reworded
from abm.network.generators import Recipe, generate_network
from abm.network.network import Network
from abm.network.readers import read_network, read_preferences
from abm.network.users import read_users
from abm.scenario.downloads import fetch
from abm.scenario.kinds import WORLD_KINDS
from abm.scenario.scenario import Scenario, with_users
from abm.scenario.settings import SETTING_NAMES, overruled

FORMAT = 1
DEFAULT_SCENARIO = "communities"

# Found by path, so that a user's own folder called "scenarios" cannot stand in for it.
BUILT_IN = Path(__file__).parents[2] / "scenarios"
_SHIPPED_WITH_NETWORKX = ("karate_club", "les_miserables", "florentine_families", "davis_southern_women")

RECIPES: WeakKeyDictionary[Network, dict[str, Any]] = WeakKeyDictionary()
"""The [network] table of each loaded network that can be built again from it on any machine."""


def built_in_scenarios() -> dict[str, dict[str, Any]]:
    """Return the contents of each built-in scenario's file, by name, without building any network."""
    return {path.stem: read_toml(path) for path in sorted(BUILT_IN.glob("*.toml"))}


def load_scenario(scenario: Scenario | Network | str | Path = DEFAULT_SCENARIO, /, **changes: Any) -> Scenario:
    """Return a scenario from a built-in name, a TOML file, a network or a network file.

    Args:
        changes: Settings to overrule, such as `budget=5`.
    """
    if isinstance(scenario, Scenario):
        return scenario.replace(**changes) if changes else scenario
    if isinstance(scenario, Network):
        return _with_budget(with_users(scenario, changes.pop("users", None)), changes)
    path = scenario_path(scenario)
    if path.suffix.lower() != ".toml":
        return load_scenario(read_network(path), **{"name": path.name} | changes)
    document = read_toml(path)
    try:
        return _build(document, path, changes)
    except AbmError as error:
        raise AbmError(f"{path.stem if path.parent == BUILT_IN else path}: {error}") from error.__cause__


class SavedRun(BaseModel):
    """A scenario file's [run] table: what `abm run` does unless told otherwise."""

    model_config = ConfigDict(extra="forbid")

    policy: str | None = None
    seed: int = Field(0, ge=0)


def saved_run(scenario: str | Path) -> SavedRun:
    path = scenario_path(scenario)
    try:
        saved = SavedRun.model_validate(read_toml(path).get("run", {}) if path.suffix.lower() == ".toml" else {})
    except ValidationError as error:
        raise AbmError(f"{path}, [run]: {explain(error, SavedRun.model_fields)}") from None
    return saved


def usual_budget(network: Network, world: str | None) -> int:
    """Return a budget for a network that comes without one."""
    return WORLD_KINDS.get(str(world), WORLD_KINDS["choice"]).usual_budget(network.n_users)


def _with_budget(network: Network, settings: dict[str, Any]) -> Scenario:
    scale = settings.get("money_scale", 1)
    usual = usual_budget(network, settings.get("world")) * (scale if isinstance(scale, int | float) else 1)
    return Scenario(network, **overruled({"budget": abs(usual)}, settings))


def scenario_path(scenario: str | Path) -> Path:
    """Return the file behind a built-in name or a path."""
    if not isinstance(scenario, str | Path):
        raise AbmError(f"A {type(scenario).__name__} is not a scenario. Give a name, a path or an abm.Scenario.")
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    if scenario in built_in:
        return built_in[str(scenario)]
    if (path := Path(scenario).expanduser()).is_file():
        return path
    raise AbmError(
        f'There is no file or built-in scenario called "{scenario}". {did_you_mean(str(scenario), built_in)}'
    )


def files_behind(path: Path) -> list[Path]:
    """Return a scenario or network file, and the local files that it names."""
    document = read_toml(path) if path.suffix.lower() == ".toml" else {}
    tables = document.get("network"), document.get("preferences"), document.get("users"), document.get("log")
    files = (table.get("file") if isinstance(table, dict) and "url" not in table else table for table in tables)
    return [path, *(path.parent / Path(file).expanduser() for file in files if isinstance(file, str))]


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise AbmError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except RecursionError:
        raise AbmError(f"{path} has lists or tables nested too deeply to read.") from None
    except (OSError, ValueError) as error:  # TOML's own errors, and numbers of thousands of digits
        raise AbmError(f"{path}: {error}") from None


def _build(document: dict[str, Any], path: Path, changes: dict[str, Any]) -> Scenario:
    if (version := document.pop("format", FORMAT)) != FORMAT:
        raise AbmError(f"format is {version!r}, but this version reads format {FORMAT}. Upgrade incentive-abm.")
    _check_keys(document, [*SETTING_NAMES, "network", "preferences", "log", "run"], "")
    document.pop("run", None)  # the policy and seed for `abm run`
    if "log" in document:
        return _build_fitted(document, path, changes)
    network_table, preferences_table = document.pop("network", None), document.pop("preferences", None)
    if network_table is None:
        raise AbmError('There is no [network] table. Give it a file, or a generator such as "communities".')
    recipe = _as_table(network_table, "network")
    network = network_from_table(recipe, path.parent)
    if recipe.keys() & {"generator", "networkx", "url"}:
        RECIPES[network] = recipe
    users_table, users = document.pop("users", None), changes.pop("users", None)
    if users is None and users_table is not None:
        users = _users(_as_table(users_table, "users"), path.parent, network.labels)
    network = with_users(network, users)
    _check_rivals(document.get("rivals"))
    preferences = None
    if preferences_table is not None:
        table = _as_table(preferences_table, "preferences")
        if "values" in table:
            _check_keys(table, ["values"], "preferences")
            preferences = table["values"]
        else:
            preferences = _read(read_preferences, table, "preferences", path.parent, network)
    settings = overruled({"name": path.stem, "preferences": preferences} | document, changes)
    return _with_budget(settings.pop("network", network), settings)


def _build_fitted(document: dict[str, Any], path: Path, changes: dict[str, Any]) -> Scenario:
    """Fit the log that a [log] table names. Its other keys are the options of `read_log`, and `randomised`."""
    from abm.fitting.model import FittedModel
    from abm.fitting.reading import read_log
    from abm.scenario.fitted import FittedPopulation, fitted_scenario, option_names

    table, folder = dict(_as_table(document.pop("log"), "log")), path.parent
    randomised = table.pop("randomised", False)
    network, users = changes.pop("network", None), changes.pop("users", None)
    records = _read(read_log, table, "log", folder).aimed_at(changes.pop("target", document.pop("target", None)))
    if (given := document.pop("network", None)) is not None and network is None:
        network = network_from_table(_as_table(given, "network"), folder)
    if (given := document.pop("users", None)) is not None and users is None:
        users = _users(_as_table(given, "users"), folder, records.labels)
    model = FittedModel.of(records, network, users, randomised, lambda share: None)
    settings = overruled({"name": path.stem} | document, changes)
    return fitted_scenario(FittedPopulation(model), option_names(records), **settings)


def _users(table: dict[str, Any], folder: Path, labels: pd.Index) -> pd.DataFrame:
    if "values" not in table:
        return _read(read_users, table, "users", folder, labels)
    _check_keys(table, ["values"], "users")
    rows = table["values"]
    if not isinstance(rows, dict) or not all(isinstance(row, dict) for row in rows.values()):
        raise AbmError('[users.values] should hold a line for each user, as in u17 = {team = "red"}.')
    return pd.DataFrame(list(rows.values()), index=list(rows))


def _check_rivals(rivals: Any) -> None:
    """People pass scenario files around as data, so one must not be able to run a Python file."""
    for rival in rivals if isinstance(rivals, list) else ():
        if isinstance(rival, dict) and re.search(r"\.py\b", str(rival.get("policy"))):
            raise AbmError(f'A rival\'s policy is "{rival["policy"]}", but a scenario file names only installed ones.')


def _as_table(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, str | dict):
        raise AbmError(f"{name} should be a file name or a [{name}] table.")
    return {"file": value} if isinstance(value, str) else value


def network_from_table(table: dict[str, Any], folder: Path) -> Network:
    """Build the network that a [network] table describes. Its file is relative to `folder`."""
    if "generator" in table:
        _check_keys(table, Recipe.model_fields, "network")
        if "users" not in table:
            raise AbmError('[network] needs "users", the number of users to generate.')
        return generate_network(**table)
    if "networkx" in table:
        import networkx

        _check_keys(table, ["networkx"], "network")
        if (name := table["networkx"]) not in _SHIPPED_WITH_NETWORKX:
            raise AbmError(f'networkx ships no "{name}". {did_you_mean(str(name), _SHIPPED_WITH_NETWORKX)}')
        return Network.from_networkx(getattr(networkx, f"{name}_graph")())
    if "edges" in table:
        _check_keys(table, ["edges"], "network")
        _check_keys(table["edges"], inspect.signature(Network.from_edges).parameters, "network.edges")
        return Network.from_edges(**{"source": [], "target": []} | table["edges"])
    network: Network = _read(read_network, table, "network", folder)
    return network


def _read(reader: Callable[..., Any], table: dict[str, Any], name: str, folder: Path, *more: Any) -> Any:
    """Call a reader on a table's file, with the table's other keys as its options."""
    options = list(inspect.signature(reader).parameters)[1 + len(more) :]
    others = {"network": ["generator", "networkx", "edges"], "log": []}.get(name, ["values"])
    _check_keys(table, ["file", "url", "sha256", *others, *options], name)
    if not isinstance(table.get("file"), str):
        raise AbmError(f'[{name}] needs a "file"' + (f", or one of: {', '.join(others)}." if others else "."))
    if ("url" in table) != ("sha256" in table):
        raise AbmError(f'[{name}] needs both "url" and "sha256" to download its file.')
    file = table["file"]
    path = fetch(file, table["url"], table["sha256"]) if "url" in table else folder / Path(file).expanduser()

    def as_key(option: str, value: object) -> str | None:
        setting = option if value is None else f"{option} = {json.dumps(value)}"
        return f"`{setting}` in [{name}]" if option in options else None

    try:
        found = reader(path, *more, **{key: table[key] for key in options if key in table})
    except AbmError as error:
        raise AbmError(reworded(str(error), as_key)) from None
    if isinstance(found, Network):
        return replace(found, notes=tuple(reworded(note, as_key) for note in found.notes))
    return found


def _check_keys(table: object, known: Iterable[str], name: str) -> None:
    if not isinstance(table, dict):
        raise AbmError(f"{name} should be a table.")
    names = list(known)
    for key in table:
        if key not in names:
            where = f" in [{name}]" if name else ""
            misplaced = name and key in SETTING_NAMES
            hint = "Move it above the first table." if misplaced else did_you_mean(key, names)
            raise AbmError(f'Unknown key "{key}"{where}. {hint}')
