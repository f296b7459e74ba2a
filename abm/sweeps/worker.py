"""What a worker does: unpack a few runs, play them, and say what came of each."""

import os
import pickle
import sys
import time
import traceback
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

import numba

from abm.model.run import run
from abm.model.suitability import why_unsuited
from abm.model.users_model import Engine
from abm.scenario.scenario import Scenario
from abm.sweeps.grid import without_addresses
from abm.sweeps.shipping import unpack
from abm.sweeps.tasks import TASK_SECONDS, Job, Record, Reply, Setup, Task


class Worker:
    """Keeps the last network between tasks, with all that has been worked out about it."""

    def __init__(self) -> None:
        self._name = ""
        self._people: tuple[Any, ...] = ()
        self._scenario: Scenario | None = None

    @staticmethod
    def adopt(setup: Setup) -> None:
        os.chdir(setup.folder)
        sys.path[:] = setup.import_path
        numba.set_num_threads(setup.threads)

    def work(self, task: Task, parcels: Mapping[str, bytes]) -> Reply:
        """Play a task's runs until they are done, or have taken much longer than was meant."""
        reply = Reply()
        try:
            for module in task.stamps:  # now, since their files may be edited before a run first needs them
                with suppress(Exception):
                    import_module(module)
            for job in task.jobs:
                start = time.perf_counter()
                record = self._attempt(job, task.engine, parcels)
                reply.seconds.append(time.perf_counter() - start)
                reply.records.append(record)
                if sum(reply.seconds) > 2 * TASK_SECONDS:
                    break
        except KeyboardInterrupt:
            reply.interrupted = True
        return reply

    def _attempt(self, job: Job, engine: Engine, parcels: Mapping[str, bytes]) -> Record:
        try:
            scenario = self._scenario_of(job, parcels)
            (build, agent_class), originals = unpack(parcels[job.policy], parcels)
            policy = build()
            if reason := why_unsuited(policy, scenario):
                return Record(unsuited=reason)
            result = run(scenario, policy, job.seed, engine, agent_class=agent_class, watch=lambda progress: None)
            variant = without_addresses(str(result.variant))
            for copy, original in originals.items():
                variant = variant.replace(copy, original)
            about = dict(result.about, variant=variant, practice_steps=int(result.practice_steps))
            return Record(about, result.columns)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return Record(error=f"{type(error).__name__}: {error}", traceback=traceback.format_exc())

    def _scenario_of(self, job: Job, parcels: Mapping[str, bytes]) -> Scenario:
        if job.people != self._name:
            self._name, self._people, self._scenario = "", (), None  # free one network before loading the next
            self._people = pickle.loads(parcels[job.people])
            self._name = job.people
        if self._scenario is None or self._scenario.settings != job.settings:
            self._scenario = Scenario(*self._people, **job.settings)
        return self._scenario
