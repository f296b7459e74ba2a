"""`manifest.json`: what a folder's latest sweep was, and which files it stood on."""

import json
import platform
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abm.errors import AbmError
from abm.policy.identity import Identity
from abm.policy.sources import file_hash, text_hash
from abm.scenario.loading import BUILT_IN
from abm.scenario.streams import iteration_seed
from abm.sweeps.grid import CHECKED

if TYPE_CHECKING:
    from abm.sweeps.plan import Plan

FORMAT = 1
_PACKAGES = ("incentive-abm", "mesa", "networkx", "numba", "numpy", "pandas", "pyarrow", "scipy", "torch")

Manifest = dict[str, Any]


def manifest_of(plan: "Plan") -> Manifest:
    """Describe a sweep. Its `id` is the same only for sweeps with the very same runs and labels."""
    parameters: dict[str, Any] = {
        "scenario": list(dict.fromkeys(cases.labels["scenario"] for cases in plan.scenarios)),
        "policy": [cases.label for cases in plan.policies],
    }
    for axis in plan.axes:
        parameters[axis.column] = repr(axis.labels) if isinstance(axis.labels, range) else axis.labels
    arguments = {
        "parameters": parameters,
        "iterations": plan.iterations,
        "seed": plan.seed,
        "seeds": [iteration_seed(plan.seed, iteration) for iteration in range(min(plan.iterations, CHECKED))],
        "redraw": plan.redraw,
        "engine": plan.engine,
        "agent_class": plan.agent_class and plan.agent_class.__name__,
        "runs": plan.total,
    }
    keys = [cases.key(cases.base) for cases in plan.scenarios] + [cases.key for cases in plan.policies]
    values = Identity(()).of([axis.values for cases in plan.scenarios for axis in cases.axes])
    scenarios = []
    for cases in plan.scenarios:
        swept = {axis.name for axis in cases.axes}
        fixed = {name: value for name, value in cases.first.settings.items() if name not in swept}
        scenarios.append(cases.about() | {"settings": fixed})
    return {
        "format": FORMAT,
        "id": text_hash(arguments, plan.model_key, keys, values),
        **arguments,
        "scenarios": scenarios,
        "files": _files(plan),
        "versions": versions(),
    }


def _files(plan: "Plan") -> list[dict[str, Any]]:
    # Our own files go by the package's version: an upgrade must not close the results made before it.
    ours = {BUILT_IN.resolve(), BUILT_IN.with_name("policies").resolve()}
    sources = [source for cases in plan.scenarios for source in cases.sources()]
    sources += [source for cases in plan.policies for source in cases.sources()]
    return [
        {"path": str(path.resolve()), "sha256": sha256, "where": where}
        for path, sha256, where in sources
        if ours.isdisjoint(path.resolve().parents)
    ]


def changed_files(manifest: Manifest) -> list[dict[str, Any]]:
    """Return those of a manifest's files that have changed. One that is absent has not."""
    paths = {file["path"] for file in manifest["files"]}
    now = {path: file_hash(Path(path)) for path in paths if Path(path).is_file()}
    return [file for file in manifest["files"] if file["path"] in now and now[file["path"]] != file["sha256"]]


def read_manifest(folder: Path) -> Manifest:
    path = folder / "manifest.json"
    if not path.is_file():
        raise AbmError(f"{folder} holds no sweep: it has no manifest.json. Give the `out` folder of a sweep.")
    try:
        manifest: Manifest = json.loads(path.read_bytes())
        check_format(manifest, path)
        if manifest.keys() >= {"id", "parameters", "runs", "scenarios", "files"}:
            return manifest
    except (ValueError, KeyError, TypeError):
        pass
    raise AbmError(
        f"{path} is not a sweep's manifest. Use another folder or, if it is damaged, delete it and "
        "run the sweep again: the saved runs will be kept."
    )


def check_format(about: dict[str, Any], path: Path) -> None:
    if (found := about["format"]) != FORMAT:
        raise AbmError(f"{path} has format {found!r}, but this version reads {FORMAT}. Upgrade incentive-abm.")


@cache
def versions() -> dict[str, str]:
    installed = {package: next(iter(distributions(name=package)), None) for package in _PACKAGES}
    return {"python": platform.python_version()} | {name: found.version for name, found in installed.items() if found}
