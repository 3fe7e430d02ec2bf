"""A wait condition whose signals go to Swift, for guests that cannot reach Stoker."""

import secrets
import shlex
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from app.contract import Attribute, InvalidSignal, Json, Kind, Range, Resource, ResourceFailed
from app.resources.heat.wait_handle import LARGEST_IN_SWIFT, data_of, has_enough, with_signal
from app.resources.openstack.framework.base import CloudType
from app.resources.openstack.framework.fields import field, integer, text
from app.resources.openstack.framework.job import Job, Stage
from app.resources.openstack.swift import listening, store
from app.resources.openstack.swift.containers import ContainerType

_OBJECT = "signal"
_HEARD = "heard"  # in `job.memo`: the body of each signal, by the time of its version


class SwiftSignalHandle(ContainerType):
    """An object in Swift to which a server reports, for an `OS::Heat::SwiftSignal`. `get_resource` gives its URL.

    It has a container and a key of its own. To count more than one signal, the cloud must allow `X-Versions-Location`.
    """

    name = "OS::Heat::SwiftSignalHandle"
    properties = {}
    attributes = {
        "token": Attribute("Empty, since the URL needs none.", Kind.STRING),
        "endpoint": Attribute("The URL to PUT to.", Kind.STRING, secret=True),
        "curl_cli": Attribute(
            "A curl command that signals. Add `--data-binary` and the signal.", Kind.STRING, secret=True
        ),
    }

    def reference(self, resource: Resource) -> Json:
        return resource.attributes.get("endpoint")

    def wanted_name(self, job: Job) -> str:
        return f"stoker-signals-{job.ctx.token}"

    def first_headers(self, job: Job) -> dict[str, str]:
        return {store.KEY: secrets.token_hex(32), store.VERSIONS: self.wanted_name(job)}

    def describe(self, job: Job, live: Json) -> dict[str, Json]:
        url = store.temp_url(store.Shown(live["url"], live["headers"]), _OBJECT, "PUT")
        curl = shlex.join(["curl", "-i", "-X", "PUT", url])
        return super().describe(job, live) | {"token": "", "endpoint": url, "curl_cli": curl}

    def empty(self, job: Job) -> bool:
        store.revoke(job.cloud, job.id, self.existing(job)["headers"])
        return super().empty(job)

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        return {}


class SwiftSignal(CloudType):
    """Stays in progress until an object in Swift has had enough signals of success. One signal of failure fails it."""

    name = "OS::Heat::SwiftSignal"
    service = store.CONTAINERS.service
    properties = {
        "handle": text(
            "A handle's URL, or another temporary URL in the project's account.", required=True, secret=True
        ),
        "timeout": field(Kind.NUMBER, "The seconds to wait.", required=True, constraints=[Range(1, 43200)]),
        "count": integer("How many signals to wait for.", default=1, constraints=[Range(1, 1000)]),
    }
    attributes = {"data": Attribute("JSON text that maps each signal's id to its data.", Kind.STRING)}

    def creating(self) -> Sequence[Stage]:
        return (self.wait,)

    def updating(self) -> Sequence[Stage]:
        return ()

    deleting = updating

    def read(self, job: Job) -> Json:
        return {"data": job.ctx.attributes.get("data")}  # it has no thing of its own

    def verdict(self, job: Job) -> ResourceFailed | None:
        return None if job.ctx.physical_id else ResourceFailed("It did not get its signals.")

    def wait(self, job: Job) -> bool:
        heard = job.memo.setdefault(_HEARD, {})
        new = listening.listen(job.cloud, *_place(job), heard, LARGEST_IN_SWIFT)
        heard |= new.bodies
        signals: dict[str, Json] = {}
        try:
            for _, body in sorted(heard.items()):
                signals = with_signal(signals, body)[0]
        except InvalidSignal as error:
            raise ResourceFailed(str(error), kind="SwiftSignalFailure") from None
        job.ctx.attributes["data"] = data_of(signals)
        if has_enough(signals, job.given["count"], "SwiftSignalFailure") and new.is_all:
            job.ctx.physical_id = job.ctx.token
            return True
        if new.is_all and job.ctx.now >= job.ctx.started_at + job.given["timeout"]:
            raise ResourceFailed(f"{len(signals)} of {job.given['count']} received", kind="SwiftSignalTimeout")
        return False


def _place(job: Job) -> tuple[str, str]:
    """The container and the object. They are read with the stack's rights, and nothing is sent to the URL's host."""
    with suppress(ValueError):
        _, container, name = unquote(urlsplit(job.given["handle"]).path).partition("/v1/")[2].split("/", 2)
        return container, name
    raise ResourceFailed("Its handle is not the URL of an object in Swift.", kind="ValueError")
