"""Other people's data files: found in `ABM_DATA_DIR`, or downloaded once."""

import os
from pathlib import Path

from abm.errors import AbmError
from abm.files import cache_dir

RETRIES = 2
"""How often a download that fails, or arrives damaged, is tried again. Pooch waits 1 s, then 2 s."""


def fetch(name: str, url: str, sha256: str) -> Path:
    """Return the path of a data file whose content has the given checksum."""
    import pooch  # slow to import, and most runs need no data file

    if Path(name).name != name:
        raise AbmError(f'A downloaded file needs a plain name, without folders, not "{name}".')
    folder = os.environ.get("ABM_DATA_DIR")
    if folder and (path := Path(folder) / name).is_file():
        if pooch.file_hash(path) != sha256:
            raise AbmError(f"{path} is not the expected file: its checksum differs. Get it again from {url}")
        return path
    downloads = cache_dir() / "data"
    store = pooch.Pooch(downloads, "", {name: f"sha256:{sha256}"}, {name: url}, retry_if_failed=RETRIES)
    try:
        return Path(store.fetch(name))
    except (OSError, ValueError) as error:
        cause = "its checksum was wrong" if isinstance(error, ValueError) else type(error).__name__
        raise AbmError(
            f"Could not download {name} ({cause}). Save {url} as {downloads / name}, "
            "or in a folder that you name in ABM_DATA_DIR."
        ) from error
