"""Rivals to `abm advise` in the simulated towns. Each maps a town, the money left and the weeks left to offers."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from benchmarks.studies.towns import VOUCHERS, Town

Adviser = Callable[[Town, float, int], np.ndarray]

AMOUNTS = np.append(0, VOUCHERS)


def play(town: Town, adviser: Adviser, total: float, weeks: int) -> tuple[np.ndarray, float]:
    """Follow an adviser in a copy of the town. Return each week's riders, and the money spent."""
    town, riders, left = deepcopy(town), [], total
    for week in range(weeks):
        count, paid = town.week(adviser(town, max(left, 0), weeks - week))
        riders.append(count)
        left -= paid
    return np.array(riders), total - left


def nothing(town: Town, left: float, weeks: int) -> np.ndarray:
    return np.zeros(town.plan.people)


def lottery(town: Town, left: float, weeks: int) -> np.ndarray:
    """Send 10-euro vouchers at random, as many as will cost the week's share."""
    winners = town.lottery.permutation(town.plan.people)
    offers = np.zeros(town.plan.people)
    offers[winners[np.cumsum(10 * town.chances(10.0)[winners, 0]) <= left / weeks]] = 10
    return offers


def knapsack(gains: np.ndarray, costs: np.ndarray, budget: float) -> np.ndarray:
    """Return the offers of the greatest gain for the budget, given [people, amounts] gains and costs."""
    low, high = 1e-5, 1e2
    for _ in range(30):
        price = np.sqrt(low * high)
        best = (gains - price * costs).argmax(axis=1)
        low, high = (price, high) if costs[np.arange(len(best)), best].sum() > budget else (low, price)
    return AMOUNTS[(gains - high * costs).argmax(axis=1)]


def uplift(boosted: bool, covered: bool = False) -> Adviser:
    """Refit a model of each rider's response every week, from their history, team, distance and offer.

    Args:
        covered: Send the best offers whose face value the money left covers. This suits towns where few are taken.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression

    def advise(town: Town, left: float, weeks: int) -> np.ndarray:
        choices, offers, heard = (np.stack(part) for part in zip(*town.weeks, strict=True))
        rode = np.where(heard, choices == 0, 0)
        usual = (rode.cumsum(axis=0) + 0.3) / (heard.cumsum(axis=0) + 1)
        last, paid = np.where(heard, rode, usual), offers.cumsum(axis=0) / np.arange(1, len(offers) + 1)[:, None]
        fixed = np.column_stack([np.eye(town.plan.teams)[town.team], town.distance / 8])

        def features(week: int, offer: np.ndarray) -> np.ndarray:
            past = np.column_stack([last[week], usual[week], np.log(usual[week] / (1 - usual[week])), paid[week] / 10])
            money = offer[:, None] / 10
            return np.column_stack([past, fixed, money, np.sqrt(money), money * past[:, :2]])

        rows = np.concatenate([features(week - 1, offers[week])[heard[week]] for week in range(1, len(offers))])
        rising = [0] * (rows.shape[1] - 4) + [1] * 4
        model = (
            HistGradientBoostingClassifier(max_iter=60, max_depth=4, monotonic_cst=rising, random_state=0)
            if boosted
            else LogisticRegression(solver="newton-cholesky")
        ).fit(rows, rode[1:][heard[1:]])
        each = [features(len(offers) - 1, np.full(town.plan.people, amount)) for amount in AMOUNTS]
        chances = np.column_stack([model.predict_proba(rows)[:, 1] for rows in each])
        if covered:
            return knapsack(chances, np.broadcast_to(AMOUNTS, chances.shape), left)
        return knapsack(chances, chances * AMOUNTS, left / weeks)

    return advise


def all_knowing(town: Town, left: float, weeks: int) -> np.ndarray:
    """Know every taste, weight, value of money and choice, and the weather so far; but not the luck to come.

    A choice's worth is the riders that it leads to in the weeks left, through the true model's Jacobian. Each week
    gets money in proportion to the squared mean worth of a rider then, as ours does.
    """
    plan, n = town.plan, town.plan.people
    now = town.chances(0.0)
    after = np.stack([town.chances(0.0, np.full(n, option)) for option in range(3)], axis=1)
    worth, pace = np.tile([1.0, 0, 0], (n, 1)), [1.0]
    for _ in range(weeks - 1):
        pull = now * (worth - (now * worth).sum(axis=1, keepdims=True))
        worth = [1.0, 0, 0] + np.einsum("ijk,ik->ij", after, worth) + plan.influence * (town.weights.T @ pull)
        pace.append(np.mean(worth[:, 0] - worth[:, 1:].mean(axis=1)) ** 2)
    margin = worth[:, 0] - (now[:, 1:] * worth[:, 1:]).sum(axis=1) / now[:, 1:].sum(axis=1)
    chances = np.column_stack([town.chances(amount)[:, 0] for amount in AMOUNTS])
    return knapsack(chances * margin[:, None], chances * AMOUNTS, left * pace[-1] / sum(pace))
