"""What the gaps and the reversals in a log say: who has left, and whether adoption is ever undone."""

import numpy as np

from abm.arrays import BoolArray, IntArray

LEAST_ADOPTERS = 8
"""Fewer than these might all have kept to the target by chance."""


def never_undone(choices: IntArray) -> bool:
    """Whether enough users adopted before the last of [users, steps] choices, and none of them went back."""
    earlier = np.maximum.accumulate(choices, axis=1)[:, :-1] == 1
    returning = ((choices >= 0).sum(axis=1) > 1).sum()
    return bool(
        min(earlier.any(axis=1).sum(), returning) >= LEAST_ADOPTERS and not (earlier & (choices[:, 1:] == 0)).any()
    )


def leavers(choices: IntArray, lasting: bool) -> BoolArray:
    """Return the users whose silence at the log's end is too long to be answers lost by chance.

    A silence of k steps counts if, at the rate at which answers go missing elsewhere, under a tenth of the users
    who have been silent that long would be. One missing answer never counts, nor does a step that is not yet in.
    """
    known = choices >= 0
    answered = known.sum(axis=0)
    known = known[:, answered >= 0.25 * np.median(answered[answered > 0])]
    n_steps, seen = known.shape[1], known.any(axis=1)
    silence = known[:, ::-1].argmax(axis=1)
    inner = (n_steps - silence - known.argmax(axis=1) - 2)[seen].clip(0).sum()
    lost = (inner - (known.sum(axis=1) - 2)[seen].clip(0).sum() + 1) / (inner + 2)
    candidates = seen & (inner > 0)
    if lasting:  # such logs often stop following those who have adopted
        candidates &= ~(choices == 1).any(axis=1)
    for steps in range(2, n_steps):
        silent: BoolArray = candidates & (silence >= steps)
        if seen.sum() * lost**steps < 0.1 * min(silent.sum(), 1 if silent.sum() < 5 else np.inf):
            return silent
    return np.zeros(len(choices), bool)
