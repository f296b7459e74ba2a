"""`abm app`: watch a campaign in the browser."""

import os
import socket
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

import abm
from abm.cli.arguments import (
    POLICY_HELP,
    Agent,
    Changes,
    Reading,
    ScenarioName,
    agent_class,
    grouped,
    open_scenario,
    policies_and_seed,
)

# Found by path, so that a user's own folder called "viz" cannot stand in for it.
_PAGE = Path(__file__).parents[2] / "viz" / "app.py"


@grouped
def app(
    scenario: ScenarioName = "communities",
    *,
    policy: Annotated[
        list[str] | None, typer.Option("--policy", "-p", help=f"{POLICY_HELP} Give two to compare them.")
    ] = None,
    agent: Agent = None,
    seed: Annotated[int | None, typer.Option(min=0, help="By default the scenario file's, or 0.")] = None,
    host: Annotated[str, typer.Option(help="Whoever can reach this address can use the app.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    changes: Changes,
    reading: Reading,
) -> None:
    """Watch incentives spread, step by step, in the browser."""
    loaded = open_scenario(scenario, changes, reading)
    policy, seed = policies_and_seed(scenario, policy, seed)
    # A mistake is better told here than on the page.
    made = [abm.make_policy(address) for address in policy]
    for opening in made[:2]:
        if why := abm.why_unsuited(opening, loaded):
            raise abm.AbmError(f"{abm.policy_label(opening)} cannot play {loaded.name}: {why}")
    arguments = {"scenario": loaded, "policies": tuple(policy), "agent_class": agent_class(agent), "seed": seed}
    _check_address(host, port)

    # Solara runs the page's file in this process and passes it nothing, so the arguments wait in a module.
    launch = sys.modules["_abm_launch"] = ModuleType("_abm_launch")
    vars(launch)["arguments"] = arguments
    _serve(host, port, browser)


def _check_address(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise abm.AbmError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try --port 0.") from None


def _serve(host: str, port: int, browser: bool) -> None:
    # Solara keeps its scripts in the environment, which may be read-only. It reads this setting on import.
    if not os.access(sys.prefix, os.W_OK) and not any(Path(sys.prefix).glob("share/solara/cdn/*")):
        os.environ.setdefault("SOLARA_ASSETS_PROXY_CACHE_DIR", str(abm.cache_dir() / "scripts"))
    from solara.__main__ import cli

    options = ["--host", host, "--port", str(port), "--open" if browser else "--no-open"]
    cli.main(["run", str(_PAGE), "--production", "--no-check-version", *options])
