"""Checks on what callers hand to `spread`, `select_seeds` and the oracle."""

import warnings
from collections.abc import Hashable, Iterable
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from abm.arrays import FloatArray, IntArray
from abm.errors import AbmError, did_you_mean
from abm.influence.live_edges import Diffusion
from abm.network.network import Network
from abm.network.topology import Topology
from abm.scenario.weights import ROUNDING, fit_weights


def whole_number(name: str, value: object, least: int, most: int | None = None, of: str = "") -> int:
    if isinstance(value, Integral) and least <= int(value) and (most is None or int(value) <= most):
        return int(value)
    limits = f", {least} or more" if most is None else f" from {least} to {most:,}{of}"
    raise AbmError(f"{name} is {value!r}, but it should be a whole number{limits}.")


def check_diffusion(diffusion: Diffusion) -> None:
    if diffusion not in (known := get_args(Diffusion)):
        raise AbmError(f'No diffusion is called "{diffusion}". {did_you_mean(str(diffusion), known)}')


def own_weights(network: Network, diffusion: Diffusion) -> FloatArray:
    """Return the network's weights as the cascade world takes them, or 1 / in-degree if it has none."""
    if not isinstance(network, Network):
        raise AbmError(
            f"Expected an abm.Network, not {type(network).__name__}. "
            "Make one with abm.read_network or abm.Network.from_networkx."
        )
    if network.weights is None:
        return network.topology.inverse_in_degree()
    weights, n_scaled = fit_weights(network, network.weights, bounded=diffusion == "threshold")
    if n_scaled:
        message = f"Scaled the in-weights of {n_scaled:,} of the users to sum to 1, as the cascade world does."
        warnings.warn(message, stacklevel=3)
    return np.minimum(weights, 1)  # a lone in-weight may pass 1 by rounding


def positions_of(name: str, labels: Iterable[Hashable], network: Network) -> IntArray:
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise AbmError(f"{name} should be a list of labels, such as [{labels!r}].")
    labels = list(labels)
    if any(isinstance(label, bool | np.bool_) for label in labels):  # they would pass for the users 1 and 0
        raise AbmError(f"{name} should be a list of labels, not of True and False. Try network.labels[{name}].")
    return network.positions(labels)


def numbers(name: str, given: ArrayLike, count: int, of: str) -> FloatArray:
    """Return a writable copy of one number per user or edge."""
    try:
        values = np.array(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise AbmError(f"The {name} should be numbers: {error}.") from None
    if values.shape != (count,):
        raise AbmError(f"The {name} have shape {values.shape}, but there should be one for each of {count:,} {of}.")
    return values


def probabilities(network: Topology, given: ArrayLike, diffusion: Diffusion) -> FloatArray:
    weights = numbers("probabilities", given, network.n_edges, "edges")
    valid = (weights >= 0) & (weights <= 1)
    if not valid.all():
        edge = valid.argmin()
        source, target = network.label_of(network.sources[edge]), network.label_of(network.targets[edge])
        raise AbmError(
            f"The edge {source!r} → {target!r} has weight {weights[edge]:.9g}, but a probability lies in [0, 1]."
        )
    if diffusion == "threshold":
        sums = network.matrix(weights).sum(axis=1)
        user = sums.argmax()
        if sums[user] > 1 + ROUNDING:
            raise AbmError(
                f"The in-weights of user {network.label_of(user)!r} sum to {sums[user]:g}, "
                "but under Linear Threshold they may sum to at most 1."
            )
    return weights
