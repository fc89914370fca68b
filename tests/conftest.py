import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def recordings():
    """The folder of real captures, which cannot be shipped."""
    folder = os.environ.get("ARRAYLEARN_RECORDINGS")
    if not folder:
        pytest.skip("set ARRAYLEARN_RECORDINGS to the folder of real captures")
    return Path(folder)
