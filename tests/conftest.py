import pytest

from tests.support.cloud import Cloud, Server
from tests.support.world import World


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def world(tmp_path, cloud):
    made = World(tmp_path, [Server(cloud)])
    yield made
    made.close()
