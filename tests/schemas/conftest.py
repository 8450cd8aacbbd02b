import contextlib

import pytest

from tests.schemas.matcher import Matcher


@pytest.fixture(scope="session")
def matcher():
    with contextlib.closing(Matcher()) as matcher:
        yield matcher
