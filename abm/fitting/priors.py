"""The coefficients' prior: a sum of covariances, each with a scale that the fit learns."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from abm.arrays import FloatArray
from abm.fitting.rows import SELECTION, TRENDS, Rows


class Component(NamedTuple):
    """A part of the coefficients' prior covariance: scale² · pattern.

    The scale's log is normal about log(typical), with the standard deviation `log_sd`. At 0 the scale is fixed.
    """

    name: str
    columns: slice
    pattern: NDArray[np.floating[Any]]
    typical: float
    log_sd: float = 1.0


class Block(NamedTuple):
    """[users, columns] traits whose coefficients share a prior, as in `Component`.

    The effects of a `centred` block average 0 over users. Sensitivity needs that, or it could trade with the response.
    """

    name: str
    traits: FloatArray | csr_array
    typical: float
    log_sd: float = 1.0
    centred: bool = False


def stack_blocks(blocks: list[Block], start: int, n_users: int) -> tuple[csr_array, list[Component]]:
    """Return the blocks side by side from column `start`, and their priors."""
    matrices, priors = [csr_array((n_users, start), dtype=np.float32)], []
    for name, traits, typical, log_sd, centred in blocks:
        if width := traits.shape[1]:
            matrices.append(csr_array(traits.astype(np.float32)))
            sizes = traits.sum(axis=0)
            pattern = np.eye(width) - (np.outer(sizes, sizes) / (sizes @ sizes) if centred else 0)
            priors.append(Component(name, slice(start, start + width), pattern, typical, log_sd))
            start += width
    return hstack(matrices, format="csr"), priors


def _walk(n_steps: int) -> FloatArray:
    """Return the covariance of a random walk with steps of variance 1."""
    steps = np.arange(1.0, n_steps + 1)
    covariance: FloatArray = np.minimum.outer(steps, steps)
    return covariance


def shared_priors(rows: Rows, knots: FloatArray, rates: slice, repeated: bool) -> list[Component]:
    """Return the priors of all but the traits."""
    n_steps, n_trends = rows.choices.shape[1], rows.trending.shape[1]
    n_groups = (rates.stop - rates.start) // n_steps
    everyone, each, steps = np.ones((n_groups, n_groups)), np.eye(n_groups), np.eye(n_steps)
    components = [
        Component("dynamics", slice(0, SELECTION), np.diag([1.5, 1.5, 0.3]) ** 2, 1 if repeated else 1e-6, 0),
        Component("selection", slice(SELECTION, TRENDS), np.eye(1), 0.15, 1.5),
        Component("town noise", rates, np.kron(everyone, steps), 0.07),
        Component("town walk", rates, np.kron(everyone, _walk(n_steps)), 0.04),
    ]
    if n_groups > 1:
        components.append(Component("group noise", rates, np.kron(each, steps), 0.03))
        components.append(Component("group walk", rates, np.kron(each, _walk(n_steps)), 0.01))
    if n_trends:
        components.append(
            Component("trends", slice(TRENDS, TRENDS + n_trends), np.eye(n_trends), 0.15 / max(n_steps, 8))
        )
    if rows.lasting and n_steps > 1:  # the first step's adopters may have gathered over years
        components.append(Component("backlog", rates, np.kron(everyone, np.outer(steps[0], steps[0])), 1, 0))
    if len(knots):
        sizes, response = knots / knots[-1], slice(rates.start - len(knots), rates.start)
        components.append(Component("slope and jump", response, np.outer(sizes, sizes) + 0.25, 1, 0))
        components.append(Component("bend", response, np.minimum.outer(sizes, sizes), 0.3, 0.7))
    return components
