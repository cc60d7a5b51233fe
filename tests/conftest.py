import logging
import os

import pytest
from hypothesis import settings

os.environ["FSMETRIC_PROGRESS"] = "0"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


class Reraise(logging.Handler):
    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1]


# A report logs a bug in a measure and goes on. Here it must fail the test.
logging.getLogger("qiskit_fsmetric.report.skips").addHandler(Reraise())


@pytest.fixture(scope="session")
def fez():
    from qiskit_ibm_runtime.fake_provider import FakeFez

    return FakeFez()


@pytest.fixture(scope="session")
def sherbrooke():
    from qiskit_ibm_runtime.fake_provider import FakeSherbrooke

    return FakeSherbrooke()
