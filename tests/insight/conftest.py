import pytest

from tests.support.api import Api


@pytest.fixture
def api(world):
    return Api(world)
