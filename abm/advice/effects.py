"""The effects of money, influence and habit, as changes in the chance of adopting."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from abm.arrays import FloatArray
from abm.fitting.model import FittedModel
from abm.fitting.rows import HABIT, INFLUENCE

COLUMNS = ["estimate", "low", "high"]
QUANTILES = ndtri([0.5, 0.05, 0.95])


def effects(model: FittedModel) -> pd.DataFrame:
    """Return each effect on the mean user at the next step, with its 90% interval; NaN where the log cannot tell."""
    beliefs, posterior, design = model.beliefs(), model.posterior, model.design
    unpaid, deviation = beliefs.utilities()
    at_risk = model.present * (1 - beliefs.adopted * model.lasting) + 1e-12
    now = unpaid + beliefs.habit * beliefs.adopted * (not model.lasting)

    def rise(
        utility: FloatArray, mean: float, sd: float, weights: FloatArray, scale: FloatArray | float = 1
    ) -> list[float]:
        changes = (
            ndtr((utility + scale * size) / deviation) - ndtr(utility / deviation) for size in mean + sd * QUANTILES
        )
        return [float(np.average(change, weights=weights)) for change in changes]

    table = pd.DataFrame(np.nan, pd.Index(["money", "influence", "habit"], name="effect"), COLUMNS)
    sds = np.sqrt(posterior.covariance.diagonal())
    if not model.money_unknown:
        table.loc["money"] = rise(now, *model.money_at(design.typical_offer), at_risk, beliefs.sensitivity)
    if design.repeated and design.rows.exposure.any():
        alone = now - beliefs.influence * beliefs.exposure
        tied = at_risk * (model.network.topology.in_degree > 0)
        table.loc["influence"] = rise(alone, posterior.mean[INFLUENCE], sds[INFLUENCE], tied)
    if model.lasting:  # from the chance of adopting to certainty
        hazards = rise(unpaid, 0, posterior.town_rate.next_variance**0.5, at_risk)
        table.loc["habit"] = 1 - np.average(ndtr(unpaid / deviation), weights=at_risk) - np.array(hazards)[[0, 2, 1]]
    elif design.repeated:
        table.loc["habit"] = rise(unpaid, posterior.mean[HABIT], sds[HABIT], at_risk)
    return table
