"""Load a text file of ten million edges, beside `networkx.read_edgelist`, and one whose labels need quotes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Figure, in_fresh_process

EDGES = 10_000_000
OURS = "from abm import read_network as read"
NETWORKX = """
import networkx
def read(path): return networkx.read_edgelist(path, nodetype=int, create_using=networkx.DiGraph)
"""


def write_edges(path: Path, n_edges: int) -> Path:
    """Write random edges, ten to a user and sorted by source, as SNAP's files are."""
    source, target = np.random.default_rng(0).integers(n_edges // 10, size=(2, n_edges))
    table = pa.table({"source": np.sort(source), "target": target})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(include_header=False, delimiter="\t"))
    return path


def write_names(path: Path, n_edges: int, prefix: str, quoting: str) -> Path:
    """Write random edges between users whose labels are text."""
    ends = np.random.default_rng(0).integers(n_edges // 10, size=(2, n_edges))
    source, target = np.char.add(prefix, ends.astype(str))
    table = pa.table({"source": source, "target": target})
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style=quoting))
    return path


def load(reader: str, path: Path, warm_up: Path, repeats: int) -> tuple[float, float]:
    """Return the seconds to read a file, and the peak memory of the whole process, imports included."""
    code = f"{reader}\nimport time\nread({str(warm_up)!r})\nstart = time.perf_counter()\n"
    code += f"network = read({str(path)!r})\nprint(time.perf_counter() - start)"
    runs = [in_fresh_process(code) for _ in range(repeats)]
    return min(float(printed) for printed, _ in runs), min(memory for _, memory in runs)


def measure() -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        tiny, tenth, full = (write_edges(Path(folder) / f"{n}.txt", n) for n in (1000, EDGES // 10, EDGES))
        tenth_time, _ = load(OURS, tenth, tiny, repeats=3)
        time, memory = load(OURS, full, tiny, repeats=3)
        their_time, their_memory = load(NETWORKX, full, tiny, repeats=1)
        plain = write_names(Path(folder) / "plain.csv", EDGES // 10, "Lee_A", "none")
        quoted = write_names(Path(folder) / "quoted.csv", EDGES // 10, "Lee, A", "needed")
        plain_time, _ = load(OURS, plain, tiny, repeats=3)
        quoted_time, _ = load(OURS, quoted, tiny, repeats=3)
    yield Figure("Read 10M edges", time, their_time, "networkx.read_edgelist", target=10)
    yield Figure("Read 10M edges, peak memory", memory, their_memory, "networkx.read_edgelist", target=5, unit="GB")
    yield Figure("Read 10M edges, growth", time, 10 * tenth_time, "10 times our 1M edges", target=0.7)
    yield Figure("Read 1M edges, quoted labels", quoted_time, plain_time, "our labels without quotes", target=0.5)
