import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# A shell makes its background jobs ignore Ctrl-C, and the runs that tests interrupt would too.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("CLUSTERRSA_TEST_DATA")
    if not folder:
        pytest.skip("set CLUSTERRSA_TEST_DATA to run the tests on real data")
    return Path(folder).resolve()
