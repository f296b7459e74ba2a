"""What can be inferred of the users from a log, and the offers that follow from it. Policies may use all of this."""

from abm.inference.beliefs import Beliefs
from abm.inference.planner import plan_offers
from abm.inference.response import ChanceTable, NormalPrices, Response

__all__ = ["Beliefs", "ChanceTable", "NormalPrices", "Response", "plan_offers"]
