"""The speed of `abm.fit`, beside mixed models in lme4 and statsmodels. A peer that is not installed is left out.

Each peer fits a probit (statsmodels has only the logit) with an effect for each person and week, and the team,
distance, offer, last and first choice, and the influencers' share at both. Each then foretells the ninth week.
Beside the peers, times are CPU seconds. Ours includes reading the tables; the peers get theirs ready-made. lme4 has
its quickest setting: its default foretells no better, and takes far longer.
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import abm
from benchmarks.harness import Figure, in_fresh_process, seconds
from benchmarks.studies.towns import Plan, Town

TERMS = {"total_budget": 18_000, "steps": 18, "vouchers": [5, 10, 20]}
FIXED = "team + distance + voucher + last + first + exposure + first_exposure"
TOWNS = 3

LME4 = """
rows <- read.csv("rows.csv", stringsAsFactors = TRUE); past <- rows[rows$week < 9, ]
suppressMessages(library(lme4))
took <- system.time(model <- glmer(rode ~ {fixed} + (1 | user) + (1 | week), past, binomial("probit"), nAGQ = 0))
cat(took[1], predict(model, rows[rows$week == 9, ], type = "response", allow.new.levels = TRUE))
"""

LARGE = """
import time, abm
from benchmarks.studies.towns import Plan, Town
town = Town(Plan(people={people}, degree=10), 0).pilot(26)
tables = town.log(), town.edges(), town.users()
del town
start = time.perf_counter()
abm.fit(*tables, "bus").advise(total_budget=9 * {people}, steps=18, vouchers=[5, 10, 20])
print(time.perf_counter() - start)
"""

Peer = Callable[[pd.DataFrame], tuple[float, np.ndarray]]


def rows_of(town: Town) -> pd.DataFrame:
    """Return a row for each known answer after the first week. An unknown past choice is the one before it."""
    choices, offers, heard = (np.stack(part) for part in zip(*town.weeks, strict=True))
    rode = pd.DataFrame(np.where(heard, choices == 0, np.nan))
    past = rode.ffill().fillna(rode.iloc[0].mean()).to_numpy()
    ties = (town.weights > 0).astype(float)
    exposure = (ties @ past.T).T / np.maximum(ties.sum(axis=1), 1)
    weeks = [
        town.users().assign(
            week=week + 1,
            rode=rode.iloc[week],
            voucher=[f"v{offer:g}" for offer in offers[week]],
            last=past[week - 1],
            first=past[0],
            exposure=exposure[week - 1],
            first_exposure=exposure[0],
        )
        for week in range(1, len(past))
    ]
    return pd.concat(weeks).dropna().assign(distance=lambda rows: (rows["distance"] - 8) / 4)


def lme4(rows: pd.DataFrame) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder, "rows.csv"), index=False)
        Path(folder, "fit.R").write_text(LME4.format(fixed=FIXED))
        printed = subprocess.run(["Rscript", "fit.R"], cwd=folder, check=True, capture_output=True, text=True).stdout
    took, *chances = map(float, printed.split())
    return took, np.array(chances)


def statsmodels(rows: pd.DataFrame) -> tuple[float, np.ndarray]:
    from scipy.sparse import csr_array, hstack
    from statsmodels.genmod.bayes_mixed_glm import BinomialBayesMixedGLM

    fixed = pd.get_dummies(rows[FIXED.split(" + ")], drop_first=True).assign(mean=1).to_numpy(float)
    users, weeks, past = pd.factorize(rows["user"])[0], rows["week"].to_numpy() - 2, rows["week"].to_numpy() < 9
    groups = [csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))) for codes in (users, weeks)]
    own, kinds = hstack(groups, format="csr"), np.repeat([0, 1], [group.shape[1] for group in groups])
    start = time.process_time()
    model = BinomialBayesMixedGLM(rows["rode"].to_numpy()[past], fixed[past], own[past], kinds)
    found = model.fit_vb(fit_method="L-BFGS-B")  # its default, BFGS, holds a dense matrix of all the effects
    return time.process_time() - start, expit(fixed[~past] @ found.fe_mean + own[~past] @ found.vc_mean)


def ours(town: Town, rows: pd.DataFrame) -> tuple[float, np.ndarray]:
    log, ninth = town.log(), rows["user"][rows["week"] == 9]
    tables, start = (log[log["step"] < 9], town.edges(), town.users()), time.process_time()
    fit = abm.fit(*tables, "bus")
    return time.process_time() - start, fit.chances(pd.Series(town.weeks[-1][1], town.names))[ninth].to_numpy()


def scored(peers: list[Peer], tables: list[pd.DataFrame]) -> np.ndarray:
    """Return the mean time and the mean log loss."""
    scores = []
    for peer, rows in zip(peers, tables, strict=True):
        took, chances = peer(rows)
        scores.append([took, -np.log(np.where(rows["rode"][rows["week"] == 9], chances, 1 - chances)).mean()])
    return np.mean(scores, axis=0)


def against_peers() -> Iterator[Figure]:
    towns = [Town(Plan(), seed).pilot(9) for seed in range(TOWNS)]
    tables = list(map(rows_of, towns))
    ours(towns[0], tables[0])
    own = scored([partial(ours, town) for town in towns], tables)
    peers: dict[str, Peer] = {"statsmodels": statsmodels} if find_spec("statsmodels") else {}
    if shutil.which("Rscript"):
        peers["lme4 with nAGQ=0"] = lme4
    for name, peer in peers.items():
        theirs = scored([peer] * TOWNS, tables)
        yield Figure("fitting 2,000 people by 8 weeks", own[0], theirs[0], name, 10)
        yield Figure("its log loss on the next week", own[1], theirs[1], name, unit="nats")


def measure() -> Iterator[Figure]:
    yield from against_peers()
    example = abm.example_campaign()
    took = seconds(lambda: abm.fit(example.log, example.network, example.users, "bus").advise(**TERMS))
    yield Figure("fitting and advising the example, from its files", took, 2, "limit")
    for people, limit in ((100_000, 60), (1_000_000, 900)):
        printed, memory = in_fresh_process(LARGE.format(people=people))
        yield Figure(f"fitting and advising {people:,} people by 26 weeks", float(printed), limit, "limit")
        yield Figure("its memory, with the tables", memory, 8, "limit", unit="GB")
