import pytest

from tests.slurm.helpers import is_up


@pytest.fixture(scope="session", autouse=True)
def private_slurm():
    if not is_up():
        pytest.skip("no test SLURM is up: run tests/slurm/start.sh and set SLURM_CONF")
