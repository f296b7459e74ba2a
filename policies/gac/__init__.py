"""GAC, the Geometric Actor-Critic of Wu, Li and Bai (2022), and forms of it for large networks and new people."""

from policies.gac.authors import GacAuthors
from policies.gac.general.policy import GacGeneral
from policies.gac.policy import Gac, GacLarge

__all__ = ["Gac", "GacAuthors", "GacGeneral", "GacLarge"]
