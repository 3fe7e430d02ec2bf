"""Tests on a real cloud: `./dev cloud-test`. docs/guides/openstack.md lists the variables that describe it."""

import os

import pytest

from tests.live_cloud.rig import ADMIN_CLOUD, Stacks, cloud_variables
from tests.support.stoker import stoker_up
from tests.support.web import answer, web_server

KEYSTONE = {"STOKER_AUTH": "keystone", "STOKER_KEYSTONE_CLOUD": ADMIN_CLOUD, **cloud_variables("OS_CLIENT_CONFIG_FILE")}

if os.environ.get("STOKER_CLOUD_TEST") != "1":
    collect_ignore_glob = ["*"]
else:
    import openstack

    collect_ignore = [] if ADMIN_CLOUD else ["test_admin_types.py", "test_clients.py", "test_keystone.py"]
    if not os.environ.get("LAB_HOME"):
        collect_ignore += ["test_beside_heat.py", "test_guests.py", "test_services.py", "test_alarms.py"]
        collect_ignore += ["test_images.py", "test_secrets.py", "test_swift.py", "test_temp_urls.py", "test_zones.py"]


@pytest.fixture(scope="session")
def cloud():
    with openstack.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def admin():
    with openstack.connect(cloud=ADMIN_CLOUD) as connection:
        yield connection


@pytest.fixture(scope="session")
def tenant_stoker(tmp_path_factory):
    """Stoker as a tenant's own tool."""
    with stoker_up(tmp_path_factory.mktemp("tenant"), **cloud_variables()) as stoker:
        yield stoker


@pytest.fixture
def stacks(tenant_stoker):
    with Stacks.of(tenant_stoker) as made:
        yield made


@pytest.fixture(scope="session")
def operators_stoker(tmp_path_factory):
    with stoker_up(tmp_path_factory.mktemp("operator"), **KEYSTONE) as stoker:
        yield stoker


@pytest.fixture
def delegated(operators_stoker, cloud):
    with Stacks.as_user(operators_stoker.url, cloud) as made:
        yield made


@pytest.fixture
def heat(cloud):
    with Stacks(cloud.orchestration.get_endpoint(), cloud.auth_token) as made:
        yield made


@pytest.fixture
def served():
    """The URL of a server on loopback that has two images, each named by its size."""
    with web_server() as web:
        web.routes.update({f"/{size}": answer(body=bytes(size)) for size in (1024, 2048)})
        yield web.url


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "live_cloud":
            item.add_marker(pytest.mark.timeout(1800))
