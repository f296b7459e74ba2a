"""The server's end of `static/connection.js`: a widget that answers requests on threads, and lets them be cancelled."""

import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import anywidget
import numpy as np
from pydantic import validate_call

import abm
from viz.errors import CAUGHT, error_message

MOST_THREADS = 16
MOST_SILENCE = 150
"""Seconds without a ping after which work is dropped. A hidden tab pings once a minute, and asks again if need be."""

Message = dict[str, Any]
Handler = Callable[..., Message]
"""Takes a watcher and a request's fields, which are checked against its annotations, and returns the answer."""


class Channel(anywidget.AnyWidget):
    """Nothing is pushed to the browser, so whatever a cut connection loses, the browser can ask for again."""

    def __init__(self, handlers: dict[str, Handler], **traits: object) -> None:
        self._lock = threading.Lock()
        self._handlers = {name: validate_call(handler) for name, handler in handlers.items()}
        self._working: dict[str, Message] = {}  # the progress of each request, by ticket
        self._heard = time.monotonic()
        self._threads = ThreadPoolExecutor(MOST_THREADS, thread_name_prefix="viz")
        super().__init__(**traits)
        self.on_msg(self._receive)

    def close(self) -> None:
        with self._lock:
            self._working.clear()
        self._handlers.clear()  # they hold the runs and the uploads
        self._threads.shutdown(wait=False, cancel_futures=True)
        super().close()

    def _receive(self, _: object, request: Message, buffers: list[memoryview]) -> None:
        fields = dict(request) | ({"content": b"".join(buffers)} if buffers else {})
        kind, ticket = str(fields.pop("type", "")), str(fields.pop("ticket", ""))
        with self._lock:
            self._heard = time.monotonic()
            if kind == "ping":
                self.send({"ticket": ticket, "number": fields.get("number"), "working": dict(self._working)})
            elif kind == "cancel":
                self._working.pop(ticket, None)
            elif kind in self._handlers and ticket not in self._working:
                self._working[ticket] = {}
                with suppress(RuntimeError):  # Python is exiting
                    self._threads.submit(self._answer, self._handlers[kind], ticket, fields)

    def _answer(self, handler: Handler, ticket: str, fields: Message) -> None:
        def watch(progress: abm.Progress) -> None:
            update = {"share": progress.share, "message": progress.message, "score": progress.score}
            with self._lock:
                if time.monotonic() - self._heard > MOST_SILENCE:
                    self._working.pop(ticket, None)
                if ticket not in self._working:
                    raise CancelledError
                self._working[ticket] = self._working[ticket] | {key: value for key, value in update.items() if value}

        buffers: list[bytes] = []
        try:
            answer = _encoded(handler(watch, **fields), buffers)
        except CancelledError:
            return
        except CAUGHT as error:
            answer = {"error": error_message(error)}
        # Under the lock, no ping can find the request neither answered nor being worked on.
        with self._lock:
            if self._working.pop(ticket, None) is not None:
                self.send(answer | {"ticket": ticket}, buffers)


def _encoded(value: Any, buffers: list[bytes]) -> Any:
    """Return a message as JSON can hold it, with its arrays moved to `buffers`."""
    if isinstance(value, dict):
        return {key: _encoded(part, buffers) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_encoded(part, buffers) for part in value]
    if isinstance(value, np.ndarray):
        buffers.append(value.astype(value.dtype.newbyteorder("<")).tobytes())
        return {"$buffer": len(buffers) - 1, "type": value.dtype.name}
    if isinstance(value, float):  # an agent may give minus infinity to an option that it rules out
        return None if value != value else float(min(max(value, -sys.float_info.max), sys.float_info.max))
    return value.item() if isinstance(value, np.generic) else value
