import pytest

from api.rate import RateLimit, TooManyRequests
from api.server import ApiConfig, create_app
from app.service import tokens
from app.store import tables
from tests.support.api import TOKEN, Api
from tests.support.world import World, as_files, hot, resource


def test_a_caller_gets_a_burst_and_then_the_rate():
    now = 0.0
    limit = RateLimit(5, lambda: now)
    for later, allowed in ((0, 10), (1, 5), (3600, 10)):
        now += later
        for _ in range(allowed):
            limit.admit("a")
        with pytest.raises(TooManyRequests):
            limit.admit("a")


def test_one_callers_flood_is_refused_and_spares_the_others(api, world):
    api.client = create_app(world.lifecycle, ApiConfig("token", TOKEN, "", requests_per_second=0.001)).test_client()
    api.get("/stacks")
    refused = api.send("POST", "/v1/elsewhere/stacks", data="{never parsed")
    assert (refused.status_code, refused.json["error"]["type"]) == (429, "HTTPTooManyRequests")
    assert 0 < int(refused.headers["Retry-After"]) <= 1000
    api.get("/stacks", token=tokens.create(world.database, "demo", tokens.Role.MEMBER)[1])
    assert api.client.get("/healthcheck").status_code == 200


@pytest.mark.parametrize(
    ("top", "complaint"),
    [
        (resource("OS::Heat::ResourceGroup", count=10**9, resource_def={"type": "OS::Heat::None"}), "50"),
        (resource("again.yaml"), "depth exceeds 3"),
    ],
)
def test_too_many_or_too_deep_is_refused_before_anything_is_stored(tmp_path, top, complaint):
    with World(tmp_path, max_resources=50, max_depth=3) as world:
        files = as_files(again=hot({"a": resource("again.yaml")}))
        response = Api(world).send("POST", "/stacks", {"stack_name": "s", "template": hot({"a": top}), "files": files})
        assert response.status_code in (400, 413) and complaint in response.json["error"]["message"]
        assert world.count(tables.stacks) == 0
