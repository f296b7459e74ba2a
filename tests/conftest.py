import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """No test reads or fills the user's own cache."""
    os.environ["ABM_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


def folder_from(variable, holds):
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        pytest.skip(f"{variable} does not name a folder with {holds}")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def paper_data():
    """Tests of the papers' scenarios ask for this, so that they skip rather than download."""
    return folder_from("ABM_DATA_DIR", "the papers' data")


@pytest.fixture(scope="session")
def real_networks():
    return folder_from("ABM_NETWORKS_DIR", "the real network files")


@pytest.fixture(scope="session")
def real_campaigns():
    return folder_from("ABM_CAMPAIGNS_DIR", "the real records of adoption")


@pytest.fixture
def command(tmp_path):
    """Run the installed `abm` command in an empty folder, and check that it ends with the given status."""

    def run(*arguments, status=0, env=None):
        done = subprocess.run(
            [Path(sys.executable).with_name("abm"), *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run
