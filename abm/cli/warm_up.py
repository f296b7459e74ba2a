"""Compile the kernels that a first comparison needs, on every core: `python -m abm.cli.warm_up`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

# numba compiles one function at a time in a process. These policies have the most kernels, and few in common.
SLOWEST = ("bayes", "cmab-im")
PLAY = "import abm, sys; abm.run(abm.DEFAULT_SCENARIO, sys.argv[1], steps=30)"
COMPARE = "import abm, sys; abm.compare(iterations=1, workers=0, out=sys.argv[1], progress=lambda news: None)"


def _python(code: str, argument: str) -> None:
    subprocess.run([sys.executable, "-c", code, argument], check=True)


def main() -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_python, [PLAY] * len(SLOWEST), SLOWEST))
    with TemporaryDirectory() as folder:
        _python(COMPARE, folder)


if __name__ == "__main__":
    main()
