"""Containers of objects."""

import re
from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from app.contract import Attribute, Json, Length, Problem, Resource, ResourceFailed
from app.resources.openstack.framework.exclusive import ExclusiveData
from app.resources.openstack.framework.fields import AsWritten, flag, mapping, shown, text
from app.resources.openstack.framework.job import Job
from app.resources.openstack.framework.rest import RestType
from app.resources.openstack.swift import store

_READ, _WRITE, _META, _ACCOUNT_META = "X-Container-Read", "X-Container-Write", "X-Container-Meta", "X-Account-Meta"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_KEYS = ("temp-url-key", "temp-url-key-2", "sync-key")  # the ends of the headers that give access
_OF_THE_ANSWER = ("content-length", "content-type", "connection", "date", "x-trans-id", "x-openstack-request-id")


class ContainerType(RestType):
    """A container's id is its name, which anybody may use again, so its stamp says whose it is."""

    collection = store.CONTAINERS
    id_key = "name"
    name_limit = 63  # Swift takes 256 bytes, and a character may need four

    def wanted_name(self, job: Job) -> str:
        return self.generated_name(job)

    def first_headers(self, job: Job) -> dict[str, str]:
        raise NotImplementedError

    def look(self, job: Job, name: str) -> Json:
        found = store.show(job.cloud, name)
        return found and {"name": name, "url": found.url, "headers": found.headers}

    def read(self, job: Job) -> Json:
        return self.owned_by(job, job.ctx)

    def owned_by(self, job: Job, resource: Resource) -> Json:
        live, recorded = self.look(job, resource.physical_id or ""), resource.attributes.get("show")
        return None if live and recorded and recorded.get(store.STAMP) != live["headers"].get(store.STAMP) else live

    def stamp_key(self, job: Job) -> str:
        return store.STAMP

    def bearing_stamp(self, job: Job) -> Iterator[Json]:
        live = self.look(job, self.wanted_name(job))
        return iter([live] if live and live["headers"].get(store.STAMP) == job.ctx.token else [])

    def post(self, job: Job, body: Json) -> None:
        """Swift would answer a PUT of somebody's container by changing it."""
        name = self.wanted_name(job)
        if (live := self.look(job, name)) and live["headers"].get(store.STAMP) != job.ctx.token:
            message = f"A container named {name} exists already. Import it with `--import`, or choose another name."
            raise ResourceFailed(message, kind="Conflict", no_effect=True)
        store.write(job.cloud, "PUT", name, {**self.first_headers(job), store.STAMP: job.ctx.token})
        job.ctx.physical_id, job.ctx.attributes["show"] = name, {store.STAMP: job.ctx.token}

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        headers = live["headers"].items()
        return {"show": {name: one for name, one in headers if name not in _OF_THE_ANSWER and not name.endswith(_KEYS)}}

    def empty(self, job: Job) -> bool:
        """True once it has no objects."""
        return store.purge(job.cloud, job.id)

    def delete(self, job: Job) -> bool | None:
        if self.live(job) is None:
            return True
        if not self.empty(job):
            return False
        store.remove_emptied(job.cloud, job.id)
        return True


class Container(ExclusiveData, ContainerType):
    """A container of objects. Only a new name replaces it."""

    name = "OS::Swift::Container"
    exclusive = ("name",)
    properties = {
        "name": text(
            "Its name. By default one made from the stack's and the resource's.", constraints=[Length(max=256)]
        ),
        _READ: text("Who may read its objects, as one of Swift's ACLs.", update=True, cleared=""),
        _WRITE: text("Who may write them.", update=True, cleared=""),
        _META: mapping("Keys and values to keep with it.", default={}, update=True),
        _ACCOUNT_META: mapping(
            "Keys and values for the project's account. A delete leaves them.", default={}, update=True
        ),
        "PurgeOnDelete": flag(
            "Whether a delete takes its objects too. Otherwise it fails if there are any.", default=False, update=True
        ),
    }
    attributes: Mapping[str, Attribute] = shown(
        DomainName="The host in its URL.",
        WebsiteURL="Its URL.",
        RootURL="Its account's URL.",
        ObjectCount="How many objects it had when it was last read, as text.",
        BytesUsed="Their size, as text.",
        HeadContainer="Its headers, without keys.",
    )

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        if isinstance(name := given["name"], str) and ("/" in name or name in (".", "..")):
            yield Problem("A container's name can have no slash, and cannot be . or ..", ("name",))
        for key in (_READ, _WRITE):
            if _breaks_the_line(given[key]):
                yield Problem("A header's value must be on one line.", (key,))
        for key in (_META, _ACCOUNT_META):
            for name, value in given[key].items() if isinstance(given[key], Mapping) else ():
                if not _HEADER_NAME.fullmatch(str(name)) or _header(key, name) == store.STAMP:
                    yield Problem(f"{name!r} cannot be a part of a header's name.", (key,))
                elif _breaks_the_line(value):
                    yield Problem("A header's value must be on one line.", (key, name))

    def wanted_name(self, job: Job) -> str:
        return str(job.given["name"] or self.generated_name(job).replace("/", "-"))

    def first_headers(self, job: Job) -> dict[str, str]:
        return {key: job.given[key] for key in (_READ, _WRITE) if job.given[key]} | _headers(_META, job.given)

    def theirs(self, job: Job, other: Resource) -> Json:
        return self.owned_by(job, other)

    def update(self, job: Job) -> None:
        self.existing(job)
        headers = {key: job.given[key] or "" for key in (_READ, _WRITE) if job.touches(key)} | _changes(job, _META)
        if headers:
            store.write(job.cloud, "POST", job.id, headers)

    def configure(self, job: Job) -> None:
        if headers := _changes(job, _ACCOUNT_META):
            store.write(job.cloud, "POST", None, headers)

    def empty(self, job: Job) -> bool:
        if job.given["PurgeOnDelete"]:
            return super().empty(job)
        if store.objects(job.cloud, job.id, limit=1):
            message = f"The container {job.id} has objects, and PurgeOnDelete is false. Delete them and try again."
            raise ResourceFailed(message, kind="Conflict")
        return True

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        headers = super().describe(job, live)["show"]
        return {
            "DomainName": urlsplit(live["url"]).hostname,
            "WebsiteURL": live["url"],
            "RootURL": live["url"].rpartition("/")[0],
            "ObjectCount": headers[store.COUNT],
            "BytesUsed": headers.get("x-container-bytes-used"),
            "HeadContainer": {name: value for name, value in headers.items() if name != store.STAMP},
            "show": headers,
        }

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        values: dict[str, Json] = {}
        for key in (_READ, _WRITE):
            acl = live["headers"].get(key.lower(), "")
            values[key] = job.given[key] if _entries(acl) == _entries(job.given[key] or "") else acl
        prefix, asked = _header(_META, ""), _headers(_META, job.given)
        others = (name for name in live["headers"] if name.startswith(prefix) and name not in (*asked, store.STAMP))
        added = [name.removeprefix(prefix) for name in others if not name.endswith(_KEYS)]
        values[_META] = _metadata(_META, job.given, live["headers"], added)
        if job.given[_ACCOUNT_META] and (account := store.show(job.cloud, None)):
            values[_ACCOUNT_META] = _metadata(_ACCOUNT_META, job.given, account.headers, ())  # others share it
        return values


def _breaks_the_line(value: Json) -> bool:
    return isinstance(value, str) and bool(re.search(r"[\r\n\0]", value.strip()))


def _header(key: str, name: Json) -> str:
    return f"{key}-{name}".lower().replace("_", "-")  # as Swift stores it


def _headers(key: str, given: Mapping[str, Json]) -> dict[str, str]:
    return {_header(key, name): "" if one is None else str(one).strip() for name, one in (given.get(key) or {}).items()}


def _changes(job: Job, key: str) -> dict[str, str]:
    return dict.fromkeys(_headers(key, job.old), "") | _headers(key, job.given) if job.touches(key) else {}


def _metadata(key: str, given: Mapping[str, Json], headers: Mapping[str, str], added: Sequence[str]) -> AsWritten:
    asked, found = _headers(key, given), {name: headers[_header(key, name)] for name in added}
    for name, written in given[key].items():
        header = _header(key, name)
        if (value := headers.get(header, "")) == asked[header]:
            found[name] = written
        elif value:
            found[name] = "******" if header.endswith(_KEYS) else value
    return AsWritten(found)


def _entries(acl: str) -> set[str]:
    """Swift drops the spaces, and has one spelling for a referrer and for a domain's hosts."""
    plain = re.sub(r"\.(ref|referer|referrer):", ".r:", re.sub(r"\s*([,:])\s*", r"\1", acl.strip()))
    return set(filter(None, re.sub(r"(\.r:-?)\*(?=[^,])", r"\1", plain).split(",")))
