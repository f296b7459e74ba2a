"""Open a Parquet file."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from abm.errors import AbmError
from abm.network.readers.unpacking import check_growth


def read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    try:
        about = parquet.read_metadata(path)
        groups = [about.row_group(group) for group in range(about.num_row_groups)]
        size = sum(max(group.total_byte_size, 4 * group.num_rows * group.num_columns) for group in groups)
        check_growth(size, path.stat().st_size)
        # As a dictionary, a text is held once however many rows repeat it.
        with parquet.ParquetFile(path, read_dictionary=range(about.num_columns)) as file:
            return file.read().to_pandas()
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise AbmError(f"The Parquet file is damaged ({str(error).strip()}). Save it again.") from None
