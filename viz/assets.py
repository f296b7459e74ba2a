"""Fill Solara's script cache with npm, so that the page works without internet: `python -m viz.assets`.

Where npm is missing or offline, Solara fetches the scripts itself when the page is first opened.
"""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Sequence
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory


def packages() -> list[str]:
    """Return the packages that the installed Solara's page loads, as NAME@VERSION."""
    template = Path(str(distribution("solara-server").locate_file("solara/server/templates/solara.html.j2")))
    pattern = r"\{\{cdn\}\}/((?:@widgetti/solara-vuetify3-app|requirejs)@[\d.]+)/"
    return sorted(set(re.findall(pattern, template.read_text(encoding="utf-8"))))


def fill_cache(cache: Path, wanted: Sequence[str] = ()) -> None:
    """Unpack npm packages into folders called NAME@VERSION: by default, those of Solara's page."""
    # Solara's own fetching leaves single files, and never this one.
    missing = [package for package in wanted or packages() if not (cache / package / "package.json").is_file()]
    if not missing or (npm := shutil.which("npm")) is None:
        return
    try:
        cache.mkdir(parents=True, exist_ok=True)
        for package in missing:
            _fetch(npm, package, cache / package, cache)
    except (OSError, subprocess.SubprocessError, tarfile.TarError) as error:
        cause = type(error).__name__
        print(f"npm could not fetch the app's scripts ({cause}), so the page will need internet.", file=sys.stderr)


def _fetch(npm: str, package: str, folder: Path, cache: Path) -> None:
    with TemporaryDirectory(dir=cache) as scratch:
        command = [npm, "pack", package, "--ignore-scripts", "--fetch-retries=0", "--no-update-notifier"]
        subprocess.run(command, cwd=scratch, check=True, capture_output=True, timeout=120)
        for path in Path(scratch).glob("*.tgz"):
            with tarfile.open(path) as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
                archive.extractall(scratch)
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(exist_ok=True)
        Path(scratch, "package").rename(folder)


if __name__ == "__main__":
    fill_cache(Path(os.environ.get("SOLARA_ASSETS_PROXY_CACHE_DIR") or Path(sys.prefix, "share", "solara", "cdn")))
