"""Software configs and deployments, whether a stack or a client made them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from app.contract import Document
from app.contract.schema import conform
from app.engine.operations import pushes
from app.engine.read.stored import Reader
from app.engine.runtime.documents import decrypted, write
from app.engine.runtime.runtime import Runtime, Transaction
from app.resources.software import declarations, records
from app.resources.software.records import CONFIG, DEPLOYMENT
from app.service import redaction
from app.service.caller import Caller
from app.service.errors import BadRequest, Conflict, Forbidden, NotFound
from app.store.queries import documents, steps
from app.store.queries.listings import Page
from app.store.schema.rows import storable
from app.template.values import Json

Shown = dict[str, Json]
_NOUNS = {CONFIG: "Software config", DEPLOYMENT: "Deployment"}
_SUMMARY = ("id", "name", "group", "creation_time")
_DEPLOYMENT_FIELDS = ("server_id", "config_id", "input_values", "output_values", "action", "status", "status_reason")


def list_configs(runtime: Runtime, caller: Caller, page: Page, *, everyones: bool = False) -> list[Shown]:
    if everyones and not caller.admin:
        raise Forbidden("You are not authorized to use software_configs:global_index.")
    rows = documents.page_of(runtime.database.reader, None if everyones else caller.project, CONFIG, page)
    whole = ((records.shown(decrypted(runtime.keyring, row)), row.project) for row in rows)
    return [{key: one[key] for key in _SUMMARY} | ({"project": owner} if everyones else {}) for one, owner in whole]


def show_config(runtime: Runtime, caller: Caller, config_id: str) -> Shown:
    shown = _show(runtime, caller, CONFIG, config_id)
    return redaction.software_config(shown) if caller.read_only else shown


def create_config(runtime: Runtime, caller: Caller, fields: Mapping[str, Json]) -> Shown:
    schema = declarations.API_DECLARATIONS
    given, problems = conform(schema, {key: fields.get(key) for key in schema})
    if problems := problems or list(declarations.bad_defaults(given["inputs"])):
        raise BadRequest("; ".join(map(str, problems)), "ValueError")
    inputs, outputs = declarations.stored_inputs(given["inputs"]), declarations.stored_outputs(given["outputs"])
    for stored, written in zip(inputs, fields.get("inputs") or (), strict=True):
        if "value" in written:
            stored["value"] = written["value"]
    name, group, content = (fields.get(key) for key in ("name", "group", "config"))
    config_id = runtime.new_id()
    with _transaction(runtime) as tx:
        body = records.config_body(name, group, content, inputs, outputs, given["options"])
        write(tx, caller.project, CONFIG, config_id, body, None)
    return show_config(runtime, caller, config_id)


def delete_config(runtime: Runtime, caller: Caller, config_id: str) -> None:
    with _transaction(runtime) as tx:
        _hold(tx, caller, CONFIG, config_id)
        deployments = documents.page_of(tx.session, caller.project, DEPLOYMENT, Page())
        if any(runtime.keyring.decrypt(row.body)["config_id"] == config_id for row in deployments):
            message = f"Software config with id {config_id} can not be deleted as it is referenced."
            raise Conflict(message, "InvalidRestrictedAction")
        documents.remove(tx.session, CONFIG, config_id)


def list_deployments(runtime: Runtime, caller: Caller, page: Page, server_id: str | None = None) -> list[Shown]:
    rows = documents.page_of(runtime.database.reader, caller.project, DEPLOYMENT, page, server_id)
    shown = (records.shown(decrypted(runtime.keyring, row)) for row in rows)
    return list(map(redaction.software_deployment, shown) if caller.read_only else shown)


def show_deployment(runtime: Runtime, caller: Caller, deployment_id: str) -> Shown:
    shown = _show(runtime, caller, DEPLOYMENT, deployment_id)
    return redaction.software_deployment(shown) if caller.read_only else shown


def server_metadata(runtime: Runtime, caller: Caller, server_id: str) -> list[Shown]:
    shown = records.configs_for(Reader(runtime).documents(caller.project), server_id)
    return list(map(redaction.software_config, shown)) if caller.read_only else shown


def create_deployment(runtime: Runtime, caller: Caller, fields: Mapping[str, Json]) -> Shown:
    body = {key: fields.get(key) for key in _DEPLOYMENT_FIELDS} | {"input_values": fields.get("input_values") or {}}
    deployment_id = runtime.new_id()
    with _transaction(runtime) as tx:
        _hold(tx, caller, CONFIG, fields["config_id"])
        write(tx, caller.project, DEPLOYMENT, deployment_id, body, fields["server_id"])
        pushes.for_server(tx, caller.project, fields["server_id"])
    return show_deployment(runtime, caller, deployment_id)


def update_deployment(runtime: Runtime, caller: Caller, deployment_id: str, fields: Mapping[str, Json]) -> Shown:
    """A field that is null or absent stays as it is."""
    changes = {key: fields[key] for key in _DEPLOYMENT_FIELDS if fields.get(key) is not None and key != "server_id"}
    with _changing(runtime, caller, deployment_id) as (tx, stored):
        if "config_id" in changes:
            _hold(tx, caller, CONFIG, changes["config_id"])
        write(tx, caller.project, DEPLOYMENT, deployment_id, stored.body | changes, stored.key)
    return show_deployment(runtime, caller, deployment_id)


def delete_deployment(runtime: Runtime, caller: Caller, deployment_id: str) -> None:
    with _changing(runtime, caller, deployment_id) as (tx, _):
        documents.remove(tx.session, DEPLOYMENT, deployment_id)


@contextmanager
def _changing(runtime: Runtime, caller: Caller, deployment_id: str) -> Iterator[tuple[Transaction, Document]]:
    """The same commit has its server's metadata pushed and, if the deployment is a resource, wakes it."""
    reader = Reader(runtime)
    row = reader.find(caller.project, deployment_id)
    with _transaction(runtime, *([reader.stack_ref(row.stack_id).root_id] if row else [])) as tx:
        yield tx, (stored := _hold(tx, caller, DEPLOYMENT, deployment_id))
        pushes.for_server(tx, caller.project, stored.key or "")
        if row is not None:
            tx.due += steps.wake_resource(tx.session, row.stack_id, row.name, row.id)


@contextmanager
def _transaction(runtime: Runtime, *root_ids: str) -> Iterator[Transaction]:
    with runtime.transaction(*root_ids, durable=True) as tx:
        tx.now = tx.now or tx.session.now()  # only locking a root tells the time
        yield tx


def _hold(tx: Transaction, caller: Caller, kind: str, document_id: str) -> Document:
    if (row := documents.hold(tx.session, caller.project, kind, storable(document_id))) is None:
        raise _not_found(kind, document_id)
    return decrypted(tx.runtime.keyring, row)


def _show(runtime: Runtime, caller: Caller, kind: str, document_id: str) -> Shown:
    stored = Reader(runtime).documents(caller.project).get(kind, document_id)
    if stored is None:
        raise _not_found(kind, document_id)
    return records.shown(stored)


def _not_found(kind: str, document_id: str) -> NotFound:
    return NotFound(f"{_NOUNS[kind]} with id {document_id[:100]} not found", "NotFound")
