"""OS::Heat::SoftwareDeployment"""

from collections.abc import Mapping, Sequence

from app.contract import (
    UNKNOWN,
    Action,
    AllowedValues,
    Attribute,
    Change,
    Context,
    Document,
    Gone,
    InvalidSignal,
    Json,
    Kind,
    NeedsExtraService,
    NotYet,
    Property,
    Resource,
    ResourceFailed,
    Signalled,
    Status,
    UnknownAttribute,
    Verdict,
    select_path,
)
from app.contract.helpers import same
from app.resources.base.properties import updatable
from app.resources.base.temp_urls import UsesTempUrls, swift_if
from app.resources.software import deriving
from app.resources.software.records import CONFIG, DEPLOYMENT, UNGROUPED, config_body, shown

_SAFETY_POLL_SECONDS = 600.0  # a signal, or a change through the API, wakes the check
_LARGEST_IN_SWIFT = 2**24  # bytes of a signal, which has all that a script printed
_TRANSPORTS = AllowedValues(
    ("CFN_SIGNAL", "HEAT_SIGNAL", "TEMP_URL_SIGNAL", "NO_SIGNAL"),
    "Use CFN_SIGNAL, HEAT_SIGNAL, TEMP_URL_SIGNAL or NO_SIGNAL. Stoker does not use Zaqar.",
)
DEPLOYMENT_PROPERTIES = {
    "config": updatable(Kind.STRING, "The id of the software config to apply."),
    "input_values": updatable(Kind.MAP, "Values for the config's inputs."),
    "actions": updatable(
        Kind.LIST,
        "The actions that apply the config. A component names its own instead.",
        default=["CREATE", "UPDATE"],
        constraints=[AllowedValues(("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"))],
    ),
    "name": updatable(
        Kind.STRING, "A server applies its configs in the order of these names. By default the config's own."
    ),
    "signal_transport": Property(
        Kind.STRING,
        "With `NO_SIGNAL` nothing is awaited. Otherwise the server sends its result to the input `deploy_signal_id`, "
        "which `TEMP_URL_SIGNAL` makes a URL in Swift.",
        default="CFN_SIGNAL",
        constraints=[_TRANSPORTS],
    ),
}


class SoftwareDeployment(UsesTempUrls, Signalled, NeedsExtraService):
    """Offers a config to a server, and waits until the server reports. The config's outputs are attributes too."""

    name = "OS::Heat::SoftwareDeployment"
    acts_outside = False
    properties = {"server": Property(Kind.STRING, "The id of the server.", required=True), **DEPLOYMENT_PROPERTIES}
    attributes = {
        "deploy_stdout": Attribute("What the config wrote to standard output.", Kind.STRING),
        "deploy_stderr": Attribute("What it wrote to standard error.", Kind.STRING),
        "deploy_status_code": Attribute("Its exit status. Any but 0 fails the deployment.", Kind.STRING),
    }

    def derived_content(self, ctx: Context, content: Json, values: Mapping[str, Json]) -> Json:
        return content or ""

    def has_attribute(self, name: str) -> bool:
        return True  # only its config knows

    def attribute(self, resource: Resource, name: str, path: Sequence[str | int]) -> Json:
        if name == "show":
            record = _record(resource)
            return select_path(record and shown(record), path)
        if name not in resource.attributes and name not in self.attributes and resource.physical_id is not None:
            raise UnknownAttribute
        return select_path(resource.attributes.get(name), path)

    def secret_attributes(self, resource: Resource) -> list[Json]:
        """A script that was given a secret can print it in any form."""
        printed = (value for name, value in resource.attributes.items() if name != "deploy_status_code")
        return [*(printed if resource.was_given_secrets else ()), resource.data.get("temp_url")]

    def extra_service(self, properties: Mapping[str, Json]) -> Json:
        return swift_if(properties.get("signal_transport"), "TEMP_URL_SIGNAL")

    def judge(self, resource: Resource, change: Change) -> Verdict:
        verdict = super().judge(resource, change)
        replace = verdict is Verdict.UPDATE and _changes_a_fixed_input(resource, change.new)
        return Verdict.REPLACE if replace else verdict

    def deletes_first(self, resource: Resource, properties: Mapping[str, Json]) -> bool:
        """On one server, the old one's DELETE would undo what its replacement has just set up."""
        source = _source(resource, resource.properties)
        undoes = source is not None and Action.DELETE in deriving.runs_on(source, resource.properties["actions"])
        return undoes and not resource.is_retained and properties["server"] == resource.properties["server"]

    def handle_create(self, ctx: Context) -> bool:
        """True if the server is now expected to report."""
        if (source := _source(ctx, ctx.properties)) is None:
            raise ResourceFailed(f"Software config with id {ctx.properties['config']} not found", kind="NotFound")
        ctx.data["server_is_a_resource"] = ctx.find(ctx.properties["server"]) is not None
        return self._deploy(ctx, source)

    def handle_adopt(self, ctx: Context) -> None:
        """The server has applied it already, so nothing is offered again."""
        ctx.data.pop("derived_config", None)
        for output in (_source(ctx, ctx.properties) or {}).get("outputs", ()):
            ctx.attributes.setdefault(output["name"], None)

    def handle_update(self, ctx: Context, change: Change) -> bool:
        return bool(change.changed) and self.handle_create(ctx)

    def handle_suspend(self, ctx: Context) -> bool:
        """A config or a server that someone else has deleted must not hold this stack up."""
        source = _source(ctx, ctx.properties)
        if source is None or ctx.action not in deriving.runs_on(source, ctx.properties["actions"]):
            return False
        server = ctx.find(ctx.properties["server"])
        server_is_gone = not ctx.is_there(server) if server else ctx.data.get("server_is_a_resource")
        return not server_is_gone and self._deploy(ctx, source)

    handle_resume = handle_delete = handle_suspend

    def check_create_complete(self, ctx: Context, waiting: bool) -> bool | NotYet:
        if not waiting:
            return True
        record = _existing_record(ctx).body
        ctx.attributes.update(record["output_values"] or {})
        if record["status"] == Status.FAILED:
            where = ". Its outputs have what is masked here." if ctx.was_given_secrets else ""
            raise ResourceFailed(f"Deployment to server failed: {record['status_reason']}{where}", kind="Error")
        if record["status"] == Status.COMPLETE:
            return True
        in_swift = record["status"] == Status.IN_PROGRESS and self.extra_service(ctx.properties)
        return self._listen(ctx) if in_swift else NotYet(_SAFETY_POLL_SECONDS)

    def _listen(self, ctx: Context) -> NotYet:
        heard = self.temp_urls.signals(ctx, ctx, ctx.data["derived_config"], (), _LARGEST_IN_SWIFT)
        for body in heard.bodies.values():
            try:
                ctx.note(self.handle_signal(ctx, body, None))
            except InvalidSignal as error:  # its sender cannot be told
                raise ResourceFailed(str(error), kind="Error") from None
            return NotYet(0)  # the next check finds the record changed
        return NotYet()

    check_update_complete = check_suspend_complete = check_resume_complete = check_create_complete

    def check_delete_complete(self, ctx: Context, waiting: bool) -> bool | NotYet:
        done = _record(ctx) is None or self.check_create_complete(ctx, waiting)
        if done is True:
            self.temp_urls.remove(ctx)
        if done is True and ctx.physical_id is not None:
            ctx.documents.remove(DEPLOYMENT, ctx.physical_id)
            ctx.metadata_changed(ctx.properties["server"])
            _remove_derived_config(ctx)
        return done

    def handle_check(self, ctx: Context) -> None:
        if "derived_config" in ctx.data:  # one that was adopted has no record until it runs again
            _existing_record(ctx)

    def handle_cancel(self, ctx: Context, state: Json) -> None:
        if (record := _record(ctx)) and record.body["status"] == Status.IN_PROGRESS:
            _change(ctx, record, status=Status.FAILED, status_reason="Deployment cancelled.")

    def hears_signals(self, resource: Resource) -> bool:
        return resource.status is Status.IN_PROGRESS or super().hears_signals(resource)

    def handle_signal(self, ctx: Context, body: Json, target: Context | None) -> str:
        if not isinstance(body, dict | None):
            raise InvalidSignal("A deployment's signal must be a JSON object.")
        record = _record(ctx)
        if record is None or record.body["status"] != Status.IN_PROGRESS:
            return "Signal: ignored, since the deployment is not waiting for one"
        outputs, signal = ctx.data.get("outputs", []), body or {}
        values = (record.body["output_values"] or {}) | deriving.reported_values(outputs, signal)
        faults = deriving.reported_faults(outputs, signal)
        status, reason = (Status.FAILED, ", ".join(faults)) if faults else (Status.COMPLETE, "Outputs received")
        _change(ctx, record, output_values=values, status=status, status_reason=reason)
        return f"Signal: deployment {record.id} {'failed' if faults else 'succeeded'}"

    def _deploy(self, ctx: Context, source: Mapping[str, Json]) -> bool:
        given = ctx.properties
        for output in source["outputs"]:
            ctx.attributes.setdefault(output["name"], None)
        if ctx.action not in deriving.runs_on(source, given["actions"]):
            return False
        if given["config"] and (config := ctx.find(given["config"])):
            ctx.share_secrets_of(config)
        # An agent applies each config id once, so every run gets a new one. No late signal of another run counts.
        values, run = given["input_values"] or {}, ctx.documents.new_id()
        if self.extra_service(given):
            ctx.data["temp_url"] = self.temp_urls.signal_url(ctx, run, keeps_all=False)
        inputs = deriving.given_inputs(source, values) + _deploy_inputs(ctx)
        content = self.derived_content(ctx, source["config"], {one["name"]: one["value"] for one in inputs})
        name = given["name"] or source["name"] or ctx.physical_name
        derived = {**source, "name": name, "group": source["group"] or UNGROUPED, "config": content, "inputs": inputs}

        _remove_derived_config(ctx)
        ctx.data.update(derived_config=run, outputs=source["outputs"])
        ctx.documents.put(CONFIG, ctx.data["derived_config"], derived)
        waiting, earlier = given["signal_transport"] != "NO_SIGNAL", _record(ctx)
        record = {
            "server_id": given["server"],
            "config_id": ctx.data["derived_config"],
            "input_values": values,
            "output_values": earlier and earlier.body["output_values"],
            "action": ctx.action,
            "status": Status.IN_PROGRESS if waiting else Status.COMPLETE,
            "status_reason": "Deploy data available" if waiting else "Not waiting for outputs signal",
        }
        ctx.physical_id = ctx.physical_id or ctx.documents.new_id()
        ctx.documents.put(DEPLOYMENT, ctx.physical_id, record, given["server"])
        ctx.metadata_changed(given["server"])
        return bool(waiting)


def _source(resource: Resource, properties: Mapping[str, Json]) -> Mapping[str, Json] | None:
    if not properties["config"]:
        return config_body(None, None, None)
    stored = resource.documents.get(CONFIG, properties["config"])
    return None if stored is None else stored.body


def _record(resource: Resource) -> Document | None:
    return resource.documents.get(DEPLOYMENT, resource.physical_id) if resource.physical_id else None


def _existing_record(resource: Resource) -> Document:
    if (record := _record(resource)) is None:
        raise Gone(f"Deployment with id {resource.physical_id} not found")
    return record


def _change(ctx: Context, record: Document, **fields: Json) -> None:
    ctx.documents.put(DEPLOYMENT, record.id, record.body | fields, record.key)


def _remove_derived_config(ctx: Context) -> None:
    """Only the one that this resource made: through the API, its record can be pointed at any other."""
    if derived := ctx.data.get("derived_config"):
        ctx.documents.remove(CONFIG, derived)


def _changes_a_fixed_input(resource: Resource, wanted: Mapping[str, Json]) -> bool:
    if wanted["config"] is UNKNOWN or wanted["input_values"] is UNKNOWN:  # a preview cannot tell yet
        return not same(wanted["input_values"], resource.properties["input_values"])
    source, derived = _source(resource, wanted), resource.documents.get(CONFIG, resource.data.get("derived_config", ""))
    if source is None or derived is None:
        return False
    before = {one["name"]: one["value"] for one in derived.body["inputs"]}
    fixed = (one for one in deriving.given_inputs(source, wanted["input_values"] or {}) if one.get("replace_on_change"))
    return any(one["name"] in before and not same(one["value"], before[one["name"]]) for one in fixed)


def _deploy_inputs(ctx: Context) -> list[dict[str, Json]]:
    transport = ctx.properties["signal_transport"]
    facts = [
        ("deploy_server_id", "The server that this is for.", ctx.properties["server"]),
        ("deploy_action", "The action that is running.", ctx.action),
        ("deploy_stack_id", "The deployment's stack.", f"{ctx.stack.name}/{ctx.stack.id}"),
        ("deploy_resource_name", "The deployment's name in its stack.", ctx.name),
        ("deploy_signal_transport", "How the server reports.", transport),
    ]
    if transport != "NO_SIGNAL":
        in_swift = transport == "TEMP_URL_SIGNAL"
        url, verb = (ctx.data["temp_url"], "PUT") if in_swift else (ctx.signal_address.signal_url, "POST")
        facts.append(("deploy_signal_id", "The URL to report to.", url))
        facts.append(("deploy_signal_verb", "The HTTP method to report with.", verb))
    return [{"name": name, "description": text, "type": "String", "value": value} for name, text, value in facts]
