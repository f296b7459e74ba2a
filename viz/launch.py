"""What the app was started with. Only this, never the page, can name a file or a class."""

import sys
from dataclasses import dataclass

import abm


@dataclass(frozen=True)
class Launch:
    """The arguments of `abm app`. `policies` are as they were typed."""

    scenario: abm.Scenario | None = None
    policies: tuple[str, ...] = ()
    agent_class: type[abm.UserAgent] | None = None
    seed: int = 0


def launched() -> Launch:
    """Return what `abm app` left for us. Plain `solara run` leaves nothing."""
    return Launch(**getattr(sys.modules.get("_abm_launch"), "arguments", {}))
