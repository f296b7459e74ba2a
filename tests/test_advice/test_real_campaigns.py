"""Real records of adoption, with the figures that their sources give."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_expit

import abm


@pytest.mark.parametrize(
    ("name", "scored", "limit", "end", "influence"),
    [("korea", 5, 0.335, 673, True), ("medical", 10, 0.345, 109, False)],
)
def test_diffusion_is_foretold(real_campaigns, name, scored, limit, end, influence):
    folder = real_campaigns / name
    log, others = pd.read_csv(folder / "log.csv"), (folder / "edges.csv", folder / "users.csv")
    fit, middle = abm.fit(log, *others), log["step"].max() // 2
    tested = fit.backtest(scored)
    assert np.average(tested["log_loss"], weights=tested["users"]) <= limit
    assert (fit.effects.loc["influence", "low"] > 0) == influence
    forecast = abm.fit(log[log["step"] <= middle], *others).forecast("none", steps=len(fit.steps) - middle, runs=59)
    assert forecast.steps["adopters_low"].iloc[-1] <= end <= forecast.steps["adopters_high"].iloc[-1]


def test_take_up_bends_with_money(real_campaigns):
    log = pd.read_csv(real_campaigns / "thornton" / "log.csv", index_col="user")
    users, bands = real_campaigns / "thornton" / "users.csv", np.digitize(log["offer"], [0, 0.5, 1], right=True)
    fitted = abm.fit(log, users=users).chances(log["offer"])[log.index].groupby(bands).mean()
    assert fitted.tolist() == pytest.approx([0.34, 0.67, 0.77, 0.86], abs=0.04)

    def loss(line, rows):
        return -log_expit((2 * rows["choice"] - 1) * (line[0] + line[1] * rows["offer"])).mean()

    seen, held = log[::2], log[1::2]
    chances = abm.fit(seen, users=users).chances(held["offer"])[held.index]
    assert -np.log(np.where(held["choice"], chances, 1 - chances)).mean() < loss(
        minimize(loss, [0, 0], (seen,)).x, held
    )
