"""Puts the simulated cloud behind openstacksdk, in place of the network."""

import json
import os
from email.utils import formatdate
from functools import cache
from http import HTTPStatus
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

from requests import Response
from requests.adapters import BaseAdapter

from app.resources import swift_users
from app.resources.openstack.client.auth import OwnCloud
from app.resources.openstack.registry import cloud_types
from app.service.local_region import OnlyLocalRegion
from app.service.stacks.commands import StackCommands
from tests.support.openstack import keystone
from tests.support.openstack.keystone import VERSIONS, endpoint
from tests.support.openstack.routing import IDENTITY, USERS, Answer, Call
from tests.support.openstack.state import STOKER
from tests.support.world import World


def parsed(microversion):
    if not microversion:
        return (0, 0)
    return (9, 0) if microversion == "latest" else tuple(map(int, microversion.split(".")))


class Adapter(BaseAdapter):
    """With no cloud it only logs in, so that what the SDK does once in a process is in no cloud's log."""

    def __init__(self, user):
        self.user, self.cloud = USERS[user], None

    def send(self, request, **_):
        cloud, url = self.cloud, urlsplit(request.url)
        service = url.hostname.removesuffix(".invalid")
        path = url.path.removeprefix(f"/{VERSIONS[service][0]}").rstrip("/")
        if not path:
            answer = _versions(service)
        elif cloud is None:
            answer = keystone.token_for(self.user)
        else:
            version = parsed(request.headers.get("OpenStack-API-Version", "").rpartition(" ")[2])
            query, body = parse_qs(url.query, keep_blank_values=True), json.loads(request.body or "null")
            call = Call(STOKER, self.user, service, request.method, path, query, body, version)
            call.if_match = request.headers.get("If-Match")
            call.headers = {name.lower(): value for name, value in request.headers.items()}
            try:
                answer = cloud.serve(call)
            finally:
                self.cloud = cloud  # a hook may have used another
        return response(request, answer, cloud.now + cloud.skew if cloud else 0)

    def close(self):
        """There is no socket."""


def _versions(service):
    name, lowest, highest = VERSIONS[service]
    links = [{"rel": "self", "href": endpoint(service)}]
    version = {
        "id": name.partition("/")[0],
        "status": "CURRENT",
        "links": links,
        "min_version": lowest,
        "version": highest,
    }
    return Answer(200, {"versions": [version]})


def response(request, answer, now):
    reply = Response()
    reply.status_code, reply.reason = answer.status, HTTPStatus(answer.status).phrase
    reply.request, reply.url, reply.encoding = request, request.url, "utf-8"
    reply.headers["Date"] = formatdate(now, usegmt=True)
    text = "" if answer.body is None else answer.body
    if isinstance(answer.body, dict | list):
        text, reply.headers["Content-Type"] = json.dumps(answer.body), "application/json"
    reply.headers.update(answer.headers)
    reply._content, reply._content_consumed = text.encode(), True
    reply.raw, reply.headers["Content-Length"] = BytesIO(reply.content), str(len(reply.content))
    return reply


@cache
def _connected(user, without):
    """Reading the settings and building a connection take far longer than a whole simulated run."""
    adapter = Adapter(user)
    return connect(OwnCloud("simulated"), user, adapter, without), adapter


def connect(provider, user, adapter, without=()):
    auth = {"auth_url": endpoint(IDENTITY), "user_id": USERS[user].id, "project_id": USERS[user].project}
    entry = {"auth_type": "v3password", "auth": {**auth, "password": "secret"}, "region_name": "RegionOne"}
    entry |= {f"has_{service.replace('-', '_')}": False for service in without}
    with TemporaryDirectory() as folder:
        (file := Path(folder, "clouds.yaml")).write_text(json.dumps({"clouds": {"simulated": entry}}))
        others = {name: value for name, value in os.environ.items() if not name.startswith("OS_")}
        with patch.dict(os.environ, {**others, "OS_CLIENT_CONFIG_FILE": str(file)}, clear=True):
            sessions = provider.sessions
    http = sessions.own.session.session
    http.trust_env = False
    http.adapters.clear()
    http.mount("http://", adapter)
    return sessions


class Provider(OwnCloud):
    def __init__(self, cloud, user, without):
        super().__init__("simulated")
        self._simulated, (self._sessions, self._adapter) = cloud, _connected(user, without)
        self._adapter.cloud = None
        self._sessions.own.session.get_token()  # the last cloud may have left it logged out

    @property
    def sessions(self):
        self._adapter.cloud = self._simulated
        return self._sessions

    def why_unavailable(self, login, service):
        self._failure = (0.0, "")  # it is remembered for some seconds of real time, in which a whole run can pass
        return super().why_unavailable(login, service)


class CloudWorld(World):
    def __init__(self, folder, provider, types=(), **settings):
        self.provider = provider
        super().__init__(folder, [*swift_users(provider), *cloud_types(provider), *types], **settings)

    def restart(self, types=None, operator=None):
        super().restart(types, operator)
        self.runtime.cloud = self.provider
        self.stack_commands = StackCommands(self.runtime, operator, asks_cloud=True)
        self.runtime.regions = OnlyLocalRegion(self.stack_commands)
