"""Keystone: logging in, and domains, projects, users, groups and roles. None of them shows when it was made."""

from functools import partial

from tests.support.openstack.routing import (
    BALANCER,
    COMPUTE,
    IDENTITY,
    IMAGE,
    KINDS,
    NETWORK,
    OBJECT_STORE,
    STORAGE,
    USERS,
    Answer,
    ApiError,
    Kind,
    filtered,
    public,
    route,
)

# The version in each service's URL, and its lowest and highest microversions.
VERSIONS = {
    COMPUTE: ("v2.1", "2.1", "2.100"),
    NETWORK: ("v2.0", "", ""),
    STORAGE: ("v3", "3.0", "3.71"),
    IMAGE: ("v2", "", ""),
    BALANCER: ("v2.0", "", ""),
    IDENTITY: ("v3", "", ""),
    OBJECT_STORE: ("v1/AUTH_all", "", ""),
}
_DEFAULTS = {
    "domain": {"description": "", "enabled": True, "tags": [], "options": {}},
    "project": {"description": "", "enabled": True, "tags": [], "is_domain": False, "domain_id": "default"},
    "user": {"enabled": True, "domain_id": "default", "password_expires_at": None, "options": {}},
    "group": {"description": "", "domain_id": "default"},
    "role": {"description": None, "domain_id": None, "options": {}},
}
KINDS.update({kind: Kind(f"Could not find {kind}: {{}}.", public) for kind in (*_DEFAULTS, "grant", "membership")})


def endpoint(service):
    return f"http://{service}.invalid/{VERSIONS[service][0]}"


def token_for(user):
    domain = {"id": "default", "name": "Default"}
    place = {"interface": "public", "region": "RegionOne", "region_id": "RegionOne"}
    token = {
        "expires_at": "2999-01-01T00:00:00.000000Z",  # keystoneauth compares it with the real time
        "methods": ["password"],
        "user": {"id": user.id, "name": user.name, "domain": domain},
        "project": {"id": user.project, "name": user.name, "domain": domain},
        "roles": [{"id": name, "name": name} for name in ["member"] + ["admin"] * user.admin],
        "catalog": [{"type": one, "name": one, "endpoints": [{**place, "url": endpoint(one)}]} for one in VERSIONS],
    }
    return Answer(201, {"token": token}, {"X-Subject-Token": f"token-of-{user.name}"})


@route(IDENTITY, "POST", "/auth/tokens")
def log_in(cloud, call):
    return token_for(call.user)


def furnish(cloud):
    cloud.add("domain", {**_DEFAULTS["domain"], "id": "default", "name": "Default"})
    for user in USERS.values():
        cloud.add("project", {**_DEFAULTS["project"], "id": user.project, "name": user.name, "parent_id": "default"})
        cloud.add("user", {**_DEFAULTS["user"], "id": user.id, "name": user.name})
    for name in ("admin", "member", "reader"):
        cloud.add("role", {**_DEFAULTS["role"], "id": cloud.new_id().replace("-", ""), "name": name})


def _authorize(call, action):
    if not call.user.admin:
        raise ApiError(403, f"You are not authorized to perform the requested action: identity:{action}.")


def _refuse_duplicate(cloud, kind, thing):
    for other in cloud.where(kind, domain_id=thing.get("domain_id")):
        if other["name"].lower() == thing["name"].lower() and other["id"] != thing["id"]:
            reason = f"Duplicate entry found with name {thing['name']}"
            raise ApiError(409, f"Conflict occurred attempting to store {kind} - {reason}.")


def _stored(values):
    return {"_password" if key == "password" else key: value for key, value in values.items()}


def _create(kind, cloud, call):
    _authorize(call, f"create_{kind}")
    given = _stored(call.body[kind])
    if not given.get("name"):
        raise ApiError(400, "Invalid input for field/attribute name.")
    thing = {**_DEFAULTS[kind], **given, "id": cloud.new_id().replace("-", "")}
    if thing.get("domain_id"):
        cloud.find("domain", thing["domain_id"])
    if kind == "project":
        parent = given.get("parent_id")
        thing["parent_id"] = cloud.find("project", parent, 400)["id"] if parent else thing["domain_id"]
    _refuse_duplicate(cloud, kind, thing)
    return 201, {kind: public(cloud, cloud.add(kind, thing))}


def _list(kind, cloud, call):
    _authorize(call, f"list_{kind}s")
    return _listing(cloud, f"{kind}s", filtered(call, cloud.visible(kind)))


def _listing(cloud, many, things):
    return {many: [public(cloud, one) for one in things], "links": {"next": None, "previous": None}}


def _show(kind, cloud, call, thing_id):
    if thing_id not in (call.user.id, call.user.project, "default"):
        _authorize(call, f"get_{kind}")
    return {kind: public(cloud, cloud.find(kind, thing_id))}


def _update(kind, cloud, call, thing_id):
    _authorize(call, f"update_{kind}")
    thing, given = cloud.find(kind, thing_id), _stored(call.body[kind])
    if given.get("domain_id", thing.get("domain_id")) != thing.get("domain_id"):
        raise ApiError(400, "Cannot change Domain ID")
    if given.get("parent_id", thing.get("parent_id")) != thing.get("parent_id"):
        raise ApiError(403, "Update of `parent_id` is not allowed.")
    _refuse_duplicate(cloud, kind, thing | given)
    cloud.change(kind, thing, **given)
    return {kind: public(cloud, thing)}


def _delete(kind, cloud, call, thing_id):
    _authorize(call, f"delete_{kind}")
    thing = cloud.find(kind, thing_id)
    if kind == "domain" and thing["enabled"]:
        raise ApiError(403, "Cannot delete a domain that is enabled, please disable it first.")
    if kind == "project" and cloud.where("project", parent_id=thing_id):
        raise ApiError(403, f"Cannot delete the project {thing_id} since it is not a leaf in the hierarchy.")
    _remove(cloud, kind, thing)


def _remove(cloud, kind, thing):
    for inner in ("project", "user", "group", "role") if kind == "domain" else ():
        for one in cloud.where(inner, domain_id=thing["id"]):
            _remove(cloud, inner, one)
    for link in ("grant", "membership"):
        for one in cloud.where(link, **{kind: thing["id"]}):
            cloud.remove(link, one)
    cloud.remove(kind, thing)


for _kind in _DEFAULTS:
    route(IDENTITY, "POST", f"/{_kind}s")(partial(_create, _kind))
    route(IDENTITY, "GET", f"/{_kind}s")(partial(_list, _kind))
    for _method, _handler in (("GET", _show), ("PATCH", _update), ("DELETE", _delete)):
        route(IDENTITY, _method, f"/{_kind}s/{{}}")(partial(_handler, _kind))


def _link(link, kinds, cloud, call, *ids):
    """A role assignment or a membership. Each is known only by its ends."""
    _authorize(call, f"change_{link}")
    ends = {kind: cloud.find(kind, one)["id"] for kind, one in zip(kinds, ids, strict=True)}
    found = cloud.where(link, **ends)
    if call.method == "PUT":
        if not found:
            cloud.add(link, ends)
    elif not found and link == "membership":
        raise ApiError(404, f"User '{ids[1]}' not found in group '{ids[0]}'")
    elif not found:
        named = f"role: {ids[2]}, user or group: {ids[1]}, project, domain, or system: {ids[0]}"
        raise ApiError(404, f"Could not find role assignment with {named}.")
    elif call.method == "DELETE":
        cloud.remove(link, found[0])


for _method in ("PUT", "GET", "HEAD", "DELETE"):
    route(IDENTITY, _method, "/groups/{}/users/{}")(partial(_link, "membership", ("group", "user")))
    for _ends in [(scope, holder, "role") for scope in ("project", "domain") for holder in ("user", "group")]:
        route(IDENTITY, _method, "".join(f"/{end}s/{{}}" for end in _ends))(partial(_link, "grant", _ends))


@route(IDENTITY, "GET", "/users/{}/groups")
def list_groups_of(cloud, call, user_id):
    _authorize(call, "list_groups_for_user")
    joined = cloud.where("membership", user=cloud.find("user", user_id)["id"])
    return _listing(cloud, "groups", [cloud.tables["group"][one["group"]] for one in joined])


@route(IDENTITY, "GET", "/role_assignments")
def list_assignments(cloud, call):
    _authorize(call, "list_role_assignments")
    wanted = {key.split(".")[-2]: call.asked(key) for key in call.query if key.endswith(".id")}

    def ends(grant, *kinds):
        return {kind: {"id": grant[kind]} for kind in kinds if kind in grant}

    found = cloud.where("grant", **wanted)
    shown = [{**ends(one, "user", "group", "role"), "scope": ends(one, "project", "domain")} for one in found]
    return _listing(cloud, "role_assignments", shown)
