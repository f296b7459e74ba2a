"""Free the memory of finished models.

A Mesa model refers to itself, so only the garbage collector frees it. That goes by the number of objects, and
overlooks gigabytes that lie in a few arrays.
"""

import gc
import threading
from collections.abc import Iterator
from itertools import count
from weakref import WeakKeyDictionary

import mesa

MOST_UNCOLLECTED = 4_000_000
"""The preferences and edges, in all, of the models that may be built and abandoned between two collections."""

_uncollected: WeakKeyDictionary[mesa.Model, int] = WeakKeyDictionary()
_lock = threading.Lock()


def make_room_for(model: mesa.Model, size: int) -> None:
    """Collect garbage before a model is built, if earlier ones may be holding much."""
    with _lock:
        if sum(_uncollected.values()) > MOST_UNCOLLECTED:
            _uncollected.clear()
            gc.collect()
        _uncollected[model] = size


class _Counters(WeakKeyDictionary[mesa.Model, Iterator[int]]):
    def __getitem__(self, model: mesa.Model) -> Iterator[int]:
        return self.setdefault(model, count(1))


# Mesa 3.3 numbers agents with a dictionary keyed by model, which would keep every model alive.
if hasattr(mesa.Agent, "_ids"):
    mesa.Agent._ids = _Counters(mesa.Agent._ids)
