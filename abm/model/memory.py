"""Free the memory of finished models, which Mesa and Python would each keep."""

import gc
import time
from collections.abc import Iterator
from itertools import count
from weakref import WeakKeyDictionary, WeakSet

import mesa

_LEAST_PAUSE = 1.0  # seconds between collections
_SHARE_OF_TIME = 0.03  # the most that they take


class Janitor:
    """Collects abandoned models before a new one is built.

    A Mesa model refers to itself, so only the garbage collector frees it. That goes by the number of objects, and
    overlooks gigabytes that lie in a few arrays.
    """

    def __init__(self) -> None:
        self._models: WeakSet[mesa.Model] = WeakSet()
        self.due = 0.0

    def make_room_for(self, model: mesa.Model) -> None:
        started = time.monotonic()
        if not self._models:
            self.due = started + _LEAST_PAUSE
        elif started >= self.due and gc.isenabled():
            gc.collect()
            self.due = started + max(_LEAST_PAUSE, (time.monotonic() - started) / _SHARE_OF_TIME)
        self._models.add(model)


class _Counters(WeakKeyDictionary[mesa.Model, Iterator[int]]):
    def __getitem__(self, model: mesa.Model) -> Iterator[int]:
        return self.setdefault(model, count(1))


# Mesa 3.3 numbers agents with a dictionary keyed by model, which would keep every model alive.
if hasattr(mesa.Agent, "_ids"):
    mesa.Agent._ids = _Counters(mesa.Agent._ids)

janitor = Janitor()
