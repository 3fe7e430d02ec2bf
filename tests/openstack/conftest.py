"""The real engine, types and openstacksdk on a virtual clock, with a small Neutron that misbehaves on demand."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from app.resources.openstack.listing import cloud_types
from app.resources.openstack.provider import OwnCloud
from app.service.cloud_checks import CloudLifecycle
from tests.support.world import World

PAGE = 2


class Neutron:
    def __init__(self):
        self.reset(lambda: 0)

    def reset(self, clock):
        self.things = {"networks": {}, "security_groups": {}, "segments": {}, "subnets": {}}
        self.clock, self.calls = clock, []
        # Answers that the next writes get: (status, message, headers, whether the write is done all the same).
        self.faults = []

    def add(self, many, **values):
        made = {"id": str(uuid.uuid4()), "description": "", "status": "ACTIVE", **values}
        made["security_group_rules"] = [{"id": v, "direction": "egress", "ethertype": v} for v in ("IPv4", "IPv6")]
        return self.things[many].setdefault(made["id"], made)

    def times_of(self, method):
        return [at for at, called in self.calls if called == method]

    def answer(self, method, url, body):
        if not (parts := urlsplit(url).path.strip("/").replace("security-", "security_").split("/")[1:]):
            return (
                200,
                {
                    "versions": [
                        {"id": "v2.0", "status": "CURRENT", "links": [{"rel": "self", "href": f"{self.url}/v2.0"}]}
                    ]
                },
                {},
            )
        self.calls.append((self.clock(), method))
        if method != "GET" and self.faults:
            status, message, headers, done = self.faults.pop(0)
            if done:
                self._do(method, parts, {}, body)
            return status, {"NeutronError": {"message": message}}, headers
        return *self._do(method, parts, dict(parse_qsl(urlsplit(url).query)), body), {}

    def _do(self, method, parts, query, body):
        many, one, things = parts[0], parts[0][:-1], self.things[parts[0]]
        if method == "POST":
            return 201, {one: self.add(many, **body[one])}
        if len(parts) == 1:
            start = int(query.pop("marker", 0))
            found = [thing for thing in things.values() if query.items() <= thing.items()]
            more = [{"rel": "next", "href": f"http://behind-a-proxy.invalid/?marker={start + PAGE}"}]
            return 200, {many: found[start : start + PAGE], f"{many}_links": more if found[start + PAGE :] else []}
        if parts[1] not in things:
            return 404, {"NeutronError": {"message": "not found"}}
        things[parts[1]].update(body[one] if body else {})
        return 200, {one: things.pop(parts[1]) if method == "DELETE" else things[parts[1]]}


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    neutron = Neutron()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, headers = neutron.answer(self.command, self.path, json.loads(sent) if sent else None)
            self.send_response_only(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        do_GET = do_POST = do_PUT = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        neutron.url = f"http://127.0.0.1:{server.server_port}"
        entry = {"auth_type": "none", "network_endpoint_override": neutron.url, "has_compute": False}
        (clouds := tmp_path_factory.mktemp("cloud") / "clouds.yaml").write_text(
            json.dumps({"clouds": {"small": entry}})
        )
        patch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
        patch.setenv("no_proxy", "127.0.0.1")
        (cloud := OwnCloud("small")).sessions  # noqa: B018
        yield neutron, cloud
        server.shutdown()


@pytest.fixture
def neutron(served, world):
    served[0].reset(lambda: world.now)
    return served[0]


@pytest.fixture
def world(served, tmp_path):
    with World(tmp_path, cloud_types(served[1])) as made:
        made.core.cloud, made.lifecycle = served[1], CloudLifecycle(made.core)
        yield made
