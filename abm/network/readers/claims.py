"""What the opening lines of an edge list claim: its dialect, its direction and its sizes."""

import re
from dataclasses import dataclass
from math import inf

import pandas as pd

from abm.errors import AbmError
from abm.network.readers.rows import Row, Table

MAX_UNSEEN_USERS = 1_000_000
"""How many users a file may claim beyond those that it lists or its edges could name."""


@dataclass
class Claims:
    """`first_id` is set if the users are numbered without gaps."""

    dialect: str = "edge list"
    mutual: bool | None = None
    weighted: bool = True
    n_users: int = 0
    n_rows: int | None = None
    first_id: int | None = None

    def with_isolated(self, labels: pd.Index, n_rows: int) -> pd.Index:
        """Add the users whom the file counts, but no edge names."""
        if self.first_id is None or self.n_users <= len(labels) or labels.dtype.kind != "i":
            return labels
        check_claim(self.n_users, 2 * n_rows)
        everyone = pd.RangeIndex(self.first_id, self.first_id + self.n_users)
        has_gaps = labels.min() not in everyone or labels.max() not in everyone
        return labels if has_gaps else labels.append(everyone.difference(labels))


def read_claims(table: Table) -> Claims:
    """Read the comments above a table, as Matrix Market, KONECT and SNAP write them."""
    start = next((row.line for row in table.sample if not row.marked), inf)
    above = [row for row in sorted(table.comments + table.sample) if row.line < start]
    text = "\n".join(" ".join(row.text.lower().split()) for row in above)

    if banner := re.match(r"%+ ?matrixmarket\b ?(.*)", text):
        field = "pattern|real|double|integer|unsigned-integer"
        matrix = re.match(f"matrix coordinate ({field}) (general|symmetric)", banner[1])
        if not matrix:
            raise AbmError(f'line 1: a network is a real, general or symmetric coordinate matrix, not "{banner[1]}".')
        return Claims("Matrix Market", mutual=matrix[2] == "symmetric", weighted=matrix[1] != "pattern")

    if konect := re.match(r"% ?(sym|asym|bip)\b ?(\w*).*(?:\n% ?(\d{1,18}) (\d{1,18}))?", text):
        structure, weights, n_rows, n_users = konect.groups()
        if structure == "bip":
            raise AbmError("line 1: the network is bipartite, so its two columns number different things, not users.")
        claims = Claims("KONECT", mutual=structure == "sym", weighted=weights != "unweighted", first_id=1)
        if n_rows:
            claims.n_rows, claims.n_users = int(n_rows), int(n_users)
        return claims

    claims = Claims()
    if direction := re.search(r"(?m)^[#%] ?(un)?directed( graph| network|$)", text):
        claims.mutual = direction[1] == "un"
    if sizes := re.search(r"nodes: ?\d+,? edges: ?(\d{1,18})\b", text):
        claims.dialect, claims.n_rows = "SNAP", int(sizes[1])
    return claims


def read_sizes(row: Row) -> tuple[int, int] | None:
    """Return the numbers of users and rows, if the row could be `n m ...` or a matrix's `n n m`."""
    if len(row.filled) < 2 or not all(map(is_count, row.filled)):
        return None
    counts = [int(cell) for cell in row.filled]
    is_matrix = len(counts) == 3 and counts[0] == counts[1]
    return counts[0], counts[2] if is_matrix else counts[1]


def is_count(cell: str) -> bool:
    return re.fullmatch("[0-9]{1,18}", cell) is not None


def counts_agree(claimed: int, n_rows: int) -> bool:
    """Whether a claimed number of edges fits the rows. Either may count a mutual tie once or twice."""
    return claimed in (n_rows, 2 * n_rows, n_rows / 2)


def check_claim(n_users: int, n_named: int) -> None:
    if n_users > n_named + MAX_UNSEEN_USERS:
        raise AbmError(
            f"The file claims {n_users:,} users, but the limit is {MAX_UNSEEN_USERS:,} more than it has lines for."
        )
