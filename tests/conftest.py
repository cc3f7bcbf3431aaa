import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def unavailable(reason):
    """Skip on a laptop; in CI, where everything is installed, a skip would hide a fault."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real public data."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PROMOTREE_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        unavailable(f"no real data at {folder}; set PROMOTREE_TEST_DATA")
    return folder
