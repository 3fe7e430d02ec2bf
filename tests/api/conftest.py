import pytest

from tests.support.world import as_files, hot, resource


@pytest.fixture
def tree(api):
    """A stack with a server, and a group of two nested stacks that depends on it."""
    member = hot({"leaf": resource("OS::Heat::Value", value=1)}, parameters={"word": {"type": "string"}})
    definition = {"type": "member.yaml", "properties": {"word": "w%index%"}}
    group = resource("OS::Heat::ResourceGroup", ["db"], count=2, resource_def=definition)
    return api.create(hot({"db": resource("Sim::Server"), "web": group}), files=as_files(member=member))
