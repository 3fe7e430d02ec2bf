"""Swift: one account's containers, with their keys and versions, and what a guest can do with a temporary URL."""

import hmac
import json
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.openstack.routing import KINDS, OBJECT_STORE, USERS, Answer, ApiError, Call, Kind, public, route
from tests.support.openstack.state import NEIGHBOUR

KINDS.update({kind: Kind("The resource could not be found.", public) for kind in ("container", "object")})


def _kept(call, *prefixes):
    return {name: value for name, value in call.headers.items() if name.startswith(prefixes)}


@route(OBJECT_STORE, "PUT", "/{}")
@route(OBJECT_STORE, "POST", "/{}")
def write_container(cloud, call, name):
    if call.method == "PUT" and name not in cloud.tables["container"]:
        cloud.add("container", {"id": name, "headers": {}})
    container = cloud.find("container", name)
    removed = {key.replace("remove-", ""): "" for key in _kept(call, "x-remove-")}
    headers = container["headers"] | _kept(call, "x-container-", "x-versions-") | removed
    cloud.change("container", container, headers={key: value for key, value in headers.items() if value})


@route(OBJECT_STORE, "GET", "/{}")
def list_objects(cloud, call, name):
    headers, inside = cloud.find("container", name)["headers"], cloud.where("object", container=name)
    names = sorted(one["name"] for one in inside if one["name"].startswith(call.asked("prefix", "")))
    listed = [{"name": one} for one in names[: int(call.asked("limit", 10_000))]]
    return Answer(200, listed, {**headers, "x-container-object-count": str(len(inside))})


@route(OBJECT_STORE, "DELETE", "/{}")
def delete_container(cloud, call, name):
    if cloud.where("object", container=name):
        raise ApiError(409, "There was a conflict when trying to complete your request.")
    cloud.remove("container", cloud.find("container", name))


@route(OBJECT_STORE, "PUT", "/{}/(.+)")
def put_object(cloud, call, container, name):
    archive = cloud.find("container", container)["headers"].get("x-versions-location")
    if archive and (old := cloud.tables["object"].get(f"{container}/{name}")):
        version = f"{len(name.encode()):03x}{name}/{old['headers']['x-timestamp']}"
        cloud.add("object", {**old, "id": f"{archive}/{version}", "container": archive, "name": version})
    headers = _kept(call, "x-object-meta-") | {"x-timestamp": f"{cloud.now:.0f}.{len(cloud.changes):05}"}
    values = {"container": container, "name": name, "content": json.dumps(call.body), "headers": headers}
    cloud.add("object", {"id": f"{container}/{name}", **values})
    return Answer(201)


@route(OBJECT_STORE, "GET", "/{}/(.+)")
@route(OBJECT_STORE, "DELETE", "/{}/(.+)")
def one_object(cloud, call, container, name):
    thing = cloud.find("object", f"{container}/{name}")
    return Answer(200, thing["content"], thing["headers"]) if call.method == "GET" else cloud.remove("object", thing)


def as_guest(cloud, method, url, body=None):
    """The answer to a request that has no token."""
    parts = urlsplit(url)
    query, path = parse_qs(parts.query), "/" + parts.path.split("/", 3)[3]
    container = cloud.tables["container"].get(unquote(path.split("/")[1]), {"headers": {}})
    key = container["headers"].get("x-container-meta-temp-url-key")
    signed = f"{method}\n{query['temp_url_expires'][0]}\n{unquote(parts.path)}"
    if not key or [hmac.new(key.encode(), signed.encode(), "sha256").hexdigest()] != query["temp_url_sig"]:
        return Answer(401)
    return cloud.serve(Call(NEIGHBOUR, USERS["demo"], OBJECT_STORE, method, path, body=body))
