"""GAC, the Geometric Actor-Critic of Wu, Li and Bai (2022), and a form of it for networks of any size."""

from policies.gac.authors import GacAuthors
from policies.gac.general.policy import GacGeneral
from policies.gac.policy import Gac, GacLarge

__all__ = ["Gac", "GacAuthors", "GacGeneral", "GacLarge"]
