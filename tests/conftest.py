import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def speech():
    """The folder of real recordings that OLGM_SPEECH names; tests that need it skip without it."""
    if not os.environ.get("OLGM_SPEECH"):
        pytest.skip("set OLGM_SPEECH to the folder of recorded tasks")
    return Path(os.environ["OLGM_SPEECH"]).resolve()


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"
