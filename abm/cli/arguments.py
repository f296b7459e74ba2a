"""The arguments that several commands share."""

import inspect
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import abm
from abm.errors import AbmError

if TYPE_CHECKING:
    from abm.model.agents import UserAgent
    from abm.scenario.scenario import Scenario

Seed = Annotated[int, typer.Option(min=0, help="Decides the people, their luck and the policy's own draws.")]
Agent = Annotated[str | None, typer.Option(metavar="FILE.py:CLASS", help="A subclass of abm.UserAgent.")]
POLICY_HELP = "A name from `abm list`, or `file.py:Class`. Add options as in `k-mab:variant=original`."


def _reading(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading a network file", show_default=False)


def _setting(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Changing the scenario", show_default=False)


@dataclass(frozen=True)
class Reading:
    """How to read a network file: the options of `abm.read_network`."""

    directed: Annotated[bool | None, _reading("--directed/--undirected", help="Overrule the file.")] = None
    reverse: Annotated[bool, _reading("--reverse", help='Rows mean "A follows B", so B influences A.')] = False
    self_loops: Annotated[bool, _reading("--self-loops", help="Keep self-loops.")] = False
    repeats: Annotated[str | None, _reading(help="`sum` adds up the weights of repeated edges.")] = None
    source: Annotated[str | None, _reading("--source-column", help="The column of influencers.")] = None
    target: Annotated[str | None, _reading("--target-column", help="The column of those influenced.")] = None
    weight: Annotated[str | None, _reading("--weight-column", help="The column of weights, or `none`.")] = None
    header: Annotated[bool | None, _reading("--header/--no-header", help="Whether a row names the columns.")] = None
    separator: Annotated[str | None, _reading(help="What separates the columns: a character, `tab` or `space`.")] = None
    decimal: Annotated[str | None, _reading(help="The decimal mark: `.` or `,`.")] = None
    sheet: Annotated[str | None, _reading(help="The sheet of an xlsx workbook.")] = None
    encoding: Annotated[str | None, _reading(help="That of text which is not UTF-8, such as `cp1252`.")] = None

    @property
    def options(self) -> dict[str, Any]:
        """The options that were given."""
        return {name: value for name, value in vars(self).items() if value != getattr(Reading, name)}


def as_flag(option: str, value: object) -> str | None:
    """Word an option of `Reading` for the command line, as `abm.reworded` asks."""
    if option not in Reading.__annotations__:
        return None
    flag = f"--{option.replace('_', '-')}{'-column' if option in ('source', 'target', 'weight') else ''}"
    if value is False:
        return {"directed": "--undirected", "header": "--no-header"}.get(option)
    return f"{flag} {value}" if isinstance(value, str) else flag


@dataclass(frozen=True)
class Changes:
    """Settings that overrule a scenario's own."""

    budget: Annotated[
        str | None, _setting(help="Per step, or a list such as `[10,5,5]`. In the cascade world, the number of seeds.")
    ] = None
    total_budget: Annotated[float | None, _setting(help="For the whole campaign, at the policy's own pace.")] = None
    steps: Annotated[int | None, _setting(help="How many steps, or rounds.")] = None
    paid_steps: Annotated[int | None, _setting(help="Make no offers after this step.")] = None
    money_scale: Annotated[float | None, _setting(help="The sum of money that wins almost anyone.")] = None
    vouchers: Annotated[str | None, _setting(help="The only amounts that may be offered, as in `5,10,20`.")] = None
    delivery: Annotated[str | None, _setting(help="`in-turn`, or `together`: offers go out at once.")] = None
    users: Annotated[Path | None, _setting(help="A table with a row per user, and any columns.")] = None
    eligible: Annotated[str | None, _setting(help="The column of that table that says who may get offers.")] = None
    world: Annotated[str | None, _setting(help="`choice` or `cascade`.")] = None
    preferences: Annotated[Path | None, _setting(help="A table with a row per user and a column per option.")] = None
    promote: Annotated[str | None, _setting("--target", help="The option to promote; by default the first.")] = None
    others: Annotated[list[str] | None, _setting("--set", help="Any other setting, as in `noise=0.1`.")] = None

    @property
    def settings(self) -> dict[str, Any]:
        named = vars(self) | {"budget": self.budget and _value(self.budget), "target": self.promote}
        named |= dict.fromkeys(["preferences", "promote", "others"])
        settings: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
        for text in self.others or ():
            name, equals, value = (part.strip() for part in text.partition("="))
            if not equals:
                raise AbmError(f'--set takes NAME=VALUE, as in --set noise=0.1, not "{text}".')
            settings[name.replace("-", "_")] = _value(value)
        return settings


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass, such as `Reading`, whose fields Typer then sees as options of its own."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: each.annotation for n, each in parameters.items() if is_dataclass(each.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def gather(**given: Any) -> None:
        gathered = {name: group(**{key: given.pop(key) for key in fields[name]}) for name, group in groups.items()}
        command(**given, **gathered)

    spread = [each for name in parameters for each in (fields[name].values() if name in groups else [parameters[name]])]
    gather.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in spread])  # type: ignore[attr-defined]
    gather.__annotations__ = {each.name: each.annotation for each in spread}
    return gather


ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A built-in name, a TOML file or a network file.")
]


def open_scenario(name: str, changes: Changes, reading: Reading) -> "Scenario":
    """Load the scenario that a command line describes."""
    from abm.scenario.loading import scenario_path

    path, settings = scenario_path(name), changes.settings
    # These name columns of the preferences, so they wait for that table.
    later = {name: settings.pop(name) for name in ("target", "rivals") if changes.preferences and name in settings}
    source: str | abm.Network = name
    of_text = {key: value for key, value in reading.options.items() if key in ("encoding", "decimal")}
    if path.suffix.lower() != ".toml":
        source, settings = abm.read_network(path, **reading.options), {"name": path.name} | settings
    elif reading.options != (of_text if changes.users or changes.preferences else {}):
        raise AbmError(f"Options for reading a network do not apply to {name}. Set them in its [network] table.")
    if changes.users and of_text:
        settings["users"] = abm.read_users(changes.users, abm.load_scenario(source).network.labels, **of_text)
    scenario = abm.load_scenario(source, **settings)
    if changes.preferences:
        if not scenario.kind.has_preferences:
            raise AbmError("Users in the cascade world have no preferences. Leave out --preferences.")
        table = abm.read_preferences(changes.preferences, scenario.network, **of_text)
        scenario = scenario.replace(preferences=table, **{"target": None} | later)
    return scenario


def policies_and_seed(scenario: str, policies: list[str] | None, seed: int | None) -> tuple[list[str], int]:
    """Return the policies and the seed that were given, or else those in the scenario file's [run] table."""
    from abm.policy.registry import parse_policy
    from abm.scenario.loading import saved_run

    saved = saved_run(scenario)
    if not policies and saved.policy:
        # People pass scenario files around as data, so one must not be able to run a Python file.
        if parse_policy(saved.policy)[0] not in abm.policy_names():
            raise AbmError(f'{scenario} asks for "{saved.policy}", which is not installed. Give it with --policy.')
        policies = [saved.policy]
    return policies or [], saved.seed if seed is None else seed


def input_files(scenario: str, changes: Changes, *code: str | None) -> list[Path]:
    """Return the files that a command line reads, for `check_outputs`. `code` is its policies and agent class."""
    from abm.scenario.loading import files_behind, scenario_path

    return [*files_behind(scenario_path(scenario)), *files_named(vars(changes), changes.settings, code)]


def files_named(*values: object) -> Iterator[Path]:
    """Yield each file that some arguments name, however deep: a path, or a policy's Python file or checkpoint."""
    from abm.policy.registry import parse_policy

    for value in values:
        if isinstance(value, list | tuple | dict):
            yield from files_named(*(value.values() if isinstance(value, dict) else value))
        elif isinstance(value, str | Path):
            name, options = parse_policy(str(value))
            for text in options.values():
                with suppress(ValueError):
                    yield from files_named(json.loads(text))
            yield from map(Path, filter(os.path.isfile, map(os.path.expanduser, [str(value), *options.values()])))
            if stem := name.rpartition(".py")[0]:
                yield from Path(stem).expanduser().parent.glob("*.py")  # it may import any of its neighbours


def agent_class(address: str | None) -> "type[UserAgent] | None":
    return None if address is None else abm.load_class(address, abm.UserAgent)
