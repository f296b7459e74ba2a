"""Read Matrix Market's coordinate files. SciPy's reader takes "0,5" for 0, and allocates whatever the header claims."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from abm.errors import AbmError
from abm.network.columns import Column, ignores_weights
from abm.network.edge_list import EdgeList
from abm.network.edges import first_true
from abm.network.readers.claims import Claims, check_claim, read_sizes
from abm.network.readers.labels import as_integers
from abm.network.readers.numbers import WEIGHT_ADVICE, Numbers
from abm.network.readers.rows import ANY_COMMENT, Row, Table, matches


def read_matrix_market(table: Table, claims: Claims, weight: Column | None, decimal: str | None) -> EdgeList:
    top = next((row for row in table.sample if not row.marked), Row(2, []))
    sizes = read_sizes(top)
    if sizes is None or len(top.filled) != 3 or top.filled[0] != top.filled[1]:
        raise AbmError(
            f'line {top.line}: expected the sizes of a square matrix, as in "62 62 159", not "{top.text[:50]}".'
        )
    n_users, n_rows = sizes
    width = 3 if claims.weighted else 2
    weighted = claims.weighted and not ignores_weights(weight)
    weights = Numbers("weight", WEIGHT_ADVICE, decimal, table.separator)
    ends = [np.empty(0, np.int32)]
    for rows in table.blocks(top.line + 1, ANY_COMMENT):
        rows.check_widths(width, width)
        cells = rows.take(0, 1)
        if (parsed := as_integers(cells)) is None:  # some have leading zeros, or are no numbers at all
            parsed = pc.if_else(matches(cells, r"^\d{1,18}$"), cells, "0").cast(pa.int64())
        ids = parsed.to_numpy()
        if (bad := first_true((ids < 1) | (ids > n_users))) is not None:
            raise AbmError(f'line {rows.lines[bad // 2]}: "{cells[bad]}" is not a user from 1 to {n_users:,}.')
        ends.append(ids - 1)
        if weighted:
            weights.add(rows.take(2), rows.lines)
    codes = np.concatenate(ends)
    check_claim(n_users, len(codes))
    if len(codes) != 2 * n_rows:
        raise AbmError(f"line {top.line}: {n_rows:,} entries are announced, but {len(codes) // 2:,} follow.")
    labels = pd.RangeIndex(1, n_users + 1)
    values = weights.values() if weighted else None
    return EdgeList(labels, codes[::2], codes[1::2], values, claims.mutual, table.notes, {"format": claims.dialect})
