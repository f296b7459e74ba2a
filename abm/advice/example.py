"""The example campaign: eight weeks of random vouchers in a simulated town of commuters."""

from pathlib import Path
from typing import Any, NamedTuple

from abm.errors import AbmError
from abm.files import atomic_path, check_outputs
from abm.scenario.loading import BUILT_IN

FOLDER = BUILT_IN / "commuters"
FILES = ("log.csv", "edges.csv", "people.csv", "campaign.toml")


class ExampleCampaign(NamedTuple):
    """The arguments of `abm.fit`, the same as a scenario file, and terms that suit the town."""

    log: Path
    network: Path
    users: Path
    scenario: Path
    target: str
    terms: dict[str, Any]


def example_campaign(folder: str | Path | None = None) -> ExampleCampaign:
    """Return the example's files. Given a folder, copy them there first, but over no other file."""
    place = FOLDER if folder is None else Path(folder).expanduser()
    wanted = {place / name: (FOLDER / name).read_bytes() for name in FILES}
    missing = {path: content for path, content in wanted.items() if not path.is_file() or path.read_bytes() != content}
    if taken := [path for path in missing if path.exists()]:
        raise AbmError(f"{taken[0]} exists already. Copy the example to another folder.")
    check_outputs(missing)
    for path, content in missing.items():
        with atomic_path(path) as draft:
            draft.write_bytes(content)
    log, network, users, scenario = wanted
    return ExampleCampaign(
        log, network, users, scenario, "bus", {"total_budget": 18_000, "steps": 18, "vouchers": [5, 10, 20]}
    )
