"""What the caller says of a table's spelling."""

import re
from dataclasses import dataclass

from abm.errors import AbmError
from abm.network.readers.rows import Table
from abm.network.readers.text import Text
from abm.network.readers.unpacking import Content
from abm.network.readers.workbook import Sheet


@dataclass(frozen=True)
class Dialect:
    separator: str | None
    decimal: str | None
    sheet: str | None

    def __post_init__(self) -> None:
        if self.separator not in (None, "tab", "space") and not re.fullmatch(r"[\t !#-/:-@^`|~]", str(self.separator)):
            raise AbmError(f'separator is {self.separator!r}, but it should be a punctuation mark, "tab" or "space".')
        if self.decimal not in (None, ".", ","):
            raise AbmError(f'decimal is {self.decimal!r}, but it should be "." or ",".')

    def open(self, content: Content, *, of_edges: bool, attribute: str = "weight") -> Table:
        if content.start.startswith(b"PK\x03\x04"):
            return Sheet(content.path, None if self.sheet is None else str(self.sheet), of_edges)
        if self.sheet is not None:
            raise AbmError("A sheet is named, but this is not an xlsx workbook.")
        return Text(content.path, {"tab": "\t", "space": " "}.get(self.separator or "", self.separator), attribute)
