"""The listings' SQL, and an outage, on the other database."""

from tests.support.servers import postgresql_server, wait_until
from tests.support.stoker import stoker_up
from tests.support.world import hot, resource


def test_listings_and_an_outage(tmp_path):
    template = hot({"web": resource("OS::Heat::ResourceGroup", count=2, resource_def={"type": "OS::Heat::None"})})
    with postgresql_server() as postgresql, stoker_up(tmp_path, STOKER_DATABASE_URL=postgresql.url) as stoker:

        def listed(path, key):
            response = stoker.call("GET", path)
            assert response.status == 200, response.data
            return response.json()[key]

        first = stoker.wait(path := stoker.create("a", template, tags="x"), "CREATE_COMPLETE")
        stoker.wait(stoker.create("b", template), "CREATE_COMPLETE")
        for key in ("stack_name", "stack_status", "creation_time", "updated_time"):
            assert [s["stack_name"] for s in listed(f"/stacks?sort_keys={key}&marker={first['id']}", "stacks")] == ["b"]
        assert listed("/stacks?tags=x&status=CREATE_COMPLETE&with_count=True", "count") == 1
        assert len(listed(f"{path}/resources?nested_depth=3", "resources")) == 3
        events = listed(f"{path}/events?nested_depth=3", "events")
        assert listed(f"{path}/events?nested_depth=3&marker={events[1]['id']}", "events") == events[2:]
        assert listed(f"{path}/events?marker={events[0]['id'][:19]}7fff-ffffffffffff", "events")

        postgresql.stop()
        assert stoker.call("GET", "/stacks").json()["error"]["type"] == "HTTPServiceUnavailable"
        assert stoker.health() == 503
        postgresql.start()
        wait_until(lambda: stoker.health() == 200)
        assert len(listed("/stacks", "stacks")) == 2
