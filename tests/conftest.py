import pytest

from tests.support.api import Api
from tests.support.cloud import Cloud, Server
from tests.support.servers import postgresql_server
from tests.support.world import World


@pytest.fixture
def cloud():
    return Cloud()


@pytest.fixture
def world(tmp_path, cloud):
    made = World(tmp_path, [Server(cloud)])
    yield made
    made.close()


@pytest.fixture
def api(world):
    return Api(world)


@pytest.fixture(scope="module")
def postgresql():
    with postgresql_server() as server:
        yield server
