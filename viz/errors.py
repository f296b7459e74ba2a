"""Turn an exception into a message for the page."""

import logging
import sysconfig
import traceback
from pathlib import Path

import abm

CAUGHT = (Exception, SystemExit)
"""A plugin that calls `sys.exit` must not take the app with it."""

_LIBRARIES: tuple[str, ...] = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    *abm.__path__,
    str(Path(__file__).parent),
)


def error_message(error: BaseException) -> str:
    """Return the message to show. A fault in code gets its file and line, and its traceback goes to the terminal."""
    if isinstance(error, abm.AbmError):
        return str(error)
    logging.getLogger(__name__).error("Shown on the page:", exc_info=error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, _LIBRARIES))]
    frame = (own or frames)[-1]
    return f"{Path(frame.filename).name}, line {frame.lineno}, in {frame.name}: {type(error).__name__}: {error}"
