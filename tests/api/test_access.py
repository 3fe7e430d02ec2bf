import re

import pytest

from app.service.caller import Caller
from tests.support.api import TOKEN, Api, link
from tests.support.world import hot, resource

PUBLIC = {"/", "/v1", "/v1/", "/v1/{project}", "/healthcheck"}
SIGNED = {"/v1/signal/{arn}", "/v1/waitcondition/{arn}"}


class ProjectTokens:
    """The token is the name of a member's project."""

    def authenticate(self, request, project):
        return Caller(request.headers["X-Auth-Token"], "member", admin=False)


def documented_routes(api):
    paths = api.client.get("/openapi.json").json["paths"]
    return [(method.upper(), path) for path, operations in paths.items() for method in operations]


def filled(path, **values):
    return re.sub(r"\{(\w+)\}", lambda name: {"part": "events", **values}.get(name[1], "x"), path)


def test_every_route_but_discovery_needs_the_token(api):
    routes = [(method, path) for method, path in documented_routes(api) if path not in PUBLIC | SIGNED]
    assert len(routes) > 30
    for method, path in routes:
        for token in (None, "wrong", TOKEN + "x", "ü"):
            api.refused(401, method, filled(path), token=token, data="{not json")
    assert api.get("/stacks", token=None, headers={"Authorization": f"Bearer {TOKEN}"}) == {"stacks": []}


def test_no_file_is_served(api):
    assert "static" not in api.app.view_functions
    assert api.client.get("/server.py").status_code == 404


def test_discovery(api):
    root = api.client.get("/")
    assert root.status_code == 300
    assert root.json == {
        "versions": [{"id": "v1.0", "status": "CURRENT", "links": [{"rel": "self", "href": "http://localhost/v1/"}]}]
    }
    for path in ("/v1", "/v1/", "/v1/demo", "/v1/demo/"):
        assert link(api.client.get(path).json["version"], "self").rstrip("/") == f"http://localhost{path}".rstrip("/")
    assert api.client.get("/healthcheck").status_code == 200


def test_a_member_sees_only_their_project(api, world):
    stack_id = api.create(hot({"vm": resource("Sim::Server")})).rpartition("/")[2]
    members = Api(world, authenticator=ProjectTokens())
    address = {"stack_name": "shop", "stack_id": stack_id, "reference": stack_id, "resource_name": "vm"}
    bodies = {"actions": {"check": None}, "{resource_name}": {"mark_unhealthy": True}}
    bodies |= {verb: {"members": ["a"]} for verb in ("remove", "protect", "unprotect", "drained")}

    for method, path in documented_routes(api):
        if "{stack_id}" in path or "{reference}" in path:
            body = bodies.get(path.rpartition("/")[2])
            error = members.refused(404, method, filled(path, project="other", **address), body, token="other")
            assert error["type"] == "EntityNotFound"
            members.refused(403, method, filled(path, project="demo", **address), body, token="other")
    for query in ("", "tenant=demo", f"id={stack_id}"):
        assert members.get(f"/v1/other/stacks?with_count=True&{query}", token="other") == {"stacks": [], "count": 0}
    members.refused(403, "GET", "/v1/other/stacks?global_tenant=True", token="other")
    members.refused(403, "GET", "/v1/other/services", token="other")
    assert len(members.get("/stacks", token="demo")["stacks"]) == 1


def test_an_admin_reaches_another_projects_stack_by_id_but_not_by_name(api):
    path = api.create(hot())

    assert api.send("GET", f"/v1/admin/stacks/{path.rpartition('/')[2]}").location == f"http://localhost/v1/admin{path}"
    assert api.get(f"/v1/admin{path}")["stack"]["parameters"]["OS::project_id"] == "demo"
    api.refused(404, "GET", "/v1/admin/stacks/shop")
    assert api.get("/v1/admin/stacks")["stacks"] == []
    assert [stack["project"] for stack in api.get("/v1/admin/stacks?global_tenant=True")["stacks"]] == ["demo"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "127.0.0.1:8004"}, 200),
        ({"Host": "[::1]:8004"}, 200),
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_without_authentication_other_sites_are_kept_out(world, headers, status):
    assert Api(world, auth="none").send("GET", "/stacks", token=None, headers=headers).status_code == status
