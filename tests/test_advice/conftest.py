import pytest

import abm
from benchmarks.studies.towns import Plan, Town


@pytest.fixture(scope="session")
def town():
    return Town(Plan(people=1000), 0).pilot()


@pytest.fixture(scope="session")
def fit_of():
    def fit_of(town, log=None, **options):
        return abm.fit(town.log() if log is None else log, town.edges(), town.users(), "bus", **options)

    return fit_of


@pytest.fixture(scope="session")
def fit(town, fit_of):
    return fit_of(town)
