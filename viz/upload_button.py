"""Take a file from the visitor's computer."""

from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from viz.bundle import bundle
from viz.uploads import Upload

MOST_BYTES = 100_000_000


class UploadButton(anywidget.AnyWidget):
    """A file chooser. The file comes in pieces, because a websocket message is limited to 16 MB."""

    _esm = bundle("upload")
    most_bytes = traitlets.Int(MOST_BYTES).tag(sync=True)

    def __init__(self, on_upload: Callable[[Upload], None], on_refusal: Callable[[str], None]) -> None:
        super().__init__()
        self._on_upload, self._on_refusal = on_upload, on_refusal
        self._received = bytearray()
        self.on_msg(self._on_piece)

    def _on_piece(self, _: object, piece: dict[str, Any], buffers: list[bytes]) -> None:
        name, size = str(piece["name"]), int(piece["size"])
        if piece["start"] == 0:
            self._received.clear()
        self._received += b"".join(buffers)
        if max(size, len(self._received)) > MOST_BYTES:
            self._received.clear()
            self._on_refusal(f"{name} is over {MOST_BYTES // 10**6} MB. Compress it, or open it with `abm app FILE`.")
        elif len(self._received) >= size:
            upload = Upload(name, bytes(self._received))
            self._received.clear()
            self._on_upload(upload)
