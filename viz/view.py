"""The network view: a widget that plays a plan, on the app's page or in a notebook."""

import gc
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import anywidget
import traitlets
from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

import abm
from viz.bundle import STATIC, bundle
from viz.layout import Layout, layout_of
from viz.messages import Message, frame_message, graph_message, run_message
from viz.playback import Plan, Playback, PolicyLike
from viz.problems import Problem, sentence_for

SECONDS_PER_FRAME = 0.25
"""A long jump ahead shows where it has got to this often, and can be stopped there."""


class _Show(BaseModel):
    type: Literal["show"]
    run: int
    ticket: str
    step: NonNegativeInt
    place: NonNegativeInt | None
    rows: NonNegativeInt


class _Download(BaseModel):
    type: Literal["csv", "toml"]
    run: int
    ticket: str
    policy: Literal[0, 1] = 0


class _Control(BaseModel):
    type: Literal["reset", "cancel"]


_REQUEST: TypeAdapter[_Show | _Download | _Control] = TypeAdapter(
    Annotated[_Show | _Download | _Control, Field(discriminator="type")]
)


class _Job:
    """One playing of a plan. It has a thread of its own, so a slow policy holds up nothing that replaces it."""

    def __init__(self, plan: Plan, number: int) -> None:
        self.plan, self.number = plan, number
        self.playback: Playback | None = None
        self.stopped = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="viz")

    def queue(self, work: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # the job has stopped, or Python is exiting
            self._thread.submit(work)

    def stop(self) -> None:
        self.stopped = True
        self.queue(self._free_memory)
        self._thread.shutdown(wait=False)

    def _free_memory(self) -> None:
        # A Mesa model and its agents refer to each other. Python would get round to them many runs later.
        self.playback = None
        gc.collect()


class NetworkView(anywidget.AnyWidget):
    """Watch one policy, or two side by side, step by step.

    Args:
        scenario: An `abm.Scenario`, an `abm.Network`, a built-in name or a path.
        policy, rival: Policies, their classes or their names.
        seed, agent_class: As for `abm.run`.
    """

    _esm = bundle("view")
    _css = STATIC / "view.css"

    # The page can write to these too, so the server never acts on what they hold.
    world = traitlets.Unicode("choice").tag(sync=True)
    graph = traitlets.Dict().tag(sync=True)
    run = traitlets.Dict().tag(sync=True)
    status = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        scenario: abm.Scenario | abm.Network | str | Path = abm.DEFAULT_SCENARIO,
        policy: PolicyLike = "high-degree",
        rival: PolicyLike | None = None,
        *,
        seed: int = 0,
        agent_class: type[abm.UserAgent] | None = None,
    ) -> None:
        self._lock = threading.RLock()
        self._job: _Job | None = None
        self._drawn: Layout | None = None
        plan = Plan(abm.load_scenario(scenario), (policy,) if rival is None else (policy, rival), seed, agent_class)
        super().__init__()
        self.on_msg(self._on_request)
        self.play(plan)

    def play(self, plan: Plan) -> None:
        """Drop whatever is under way, and get a plan ready at step 0."""
        with self._lock:
            number = 1
            if self._job is not None:
                self._job.stop()
                number += self._job.number
            self._job = job = _Job(plan, number)
            self._publish(job, run={}, world=plan.scenario.world, status={"kind": "busy", "text": "Getting ready…"})
            self._queue(job, self._prepare)

    def close(self) -> None:
        if self._job is not None:
            self._job.stop()
        super().close()

    def _on_request(self, _: object, content: object, buffers: object) -> None:
        try:
            request = _REQUEST.validate_python(content)
        except ValidationError:
            return  # not from our page
        job = self._job
        if job is None:
            return
        if isinstance(request, _Control):
            if request.type == "reset":
                self.play(job.plan)
            else:
                self._cancel_training(job)
        elif request.run == job.number and job.playback is not None:
            answer = self._show if isinstance(request, _Show) else self._download
            self._queue(job, answer, job.playback, request)

    def _cancel_training(self, job: _Job) -> None:
        text = "Training was cancelled. Press Reset to take it up again, or choose another policy."
        with self._lock:
            if job.playback is None:
                self._publish(job, status={"kind": "notice", "text": text})
                job.stop()

    def _queue(self, job: _Job, work: Callable[..., None], *arguments: object) -> None:
        def attempt() -> None:
            try:
                if not job.stopped:
                    work(job, *arguments)
            except CancelledError:
                pass
            except Problem as error:
                self._publish(job, status={"kind": "error", "text": sentence_for(error)})

        job.queue(attempt)

    def _publish(self, job: _Job, **traits: object) -> None:
        with self._lock:
            if not job.stopped:
                for name, value in traits.items():
                    setattr(self, name, value)

    def _prepare(self, job: _Job) -> None:
        network = job.plan.scenario.network
        layout = layout_of(network.topology)
        with self._lock:
            if job.stopped:
                return
            if layout is not self._drawn:
                self._drawn, self.graph = layout, graph_message(network, layout)
        training: dict[str, Any] = {"kind": "training", "text": "The policy is training on these people."}

        def watch(progress: abm.Progress) -> None:
            if job.stopped:
                raise CancelledError
            training["share"] = round(progress.share, 3)
            if progress.message:
                training["text"] = progress.message
            if progress.score is not None:
                training["score"] = progress.score
            self._publish(job, status=dict(training))

        playback = Playback(job.plan, watch)
        run = run_message(playback, layout) | {"number": job.number}
        with self._lock:
            job.playback = playback
            self._publish(job, status={}, run=run)

    def _show(self, job: _Job, playback: Playback, request: _Show) -> None:
        layout = layout_of(job.plan.scenario.network.topology)
        deadline = time.monotonic() + SECONDS_PER_FRAME
        try:
            while playback.played < min(request.step, playback.last) and time.monotonic() < deadline:
                playback.step()
        except Problem as error:
            text = f"The run stopped after step {playback.played}. {sentence_for(error)}"
            self._publish(job, status={"kind": "error", "text": text})
        place = request.place if request.place is not None and request.place < len(layout.users) else None
        frame, arrays = frame_message(playback, layout, min(request.step, playback.played), place, request.rows)
        self._reply(job, frame | {"type": "frame", "ticket": request.ticket}, arrays)

    def _download(self, job: _Job, playback: Playback, request: _Download) -> None:
        text = playback.csv() if request.type == "csv" else playback.toml(request.policy)
        self._reply(job, {"type": "file", "ticket": request.ticket}, [text.encode()])

    def _reply(self, job: _Job, message: Message, buffers: list[bytes]) -> None:
        with self._lock:
            if not job.stopped:
                self.send(message, buffers)
