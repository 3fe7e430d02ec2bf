"""Stoker's own routes for groups, rollouts and schedules."""

from apiflask import Schema
from flask import Response, jsonify

from api.context import STACK, addressed_stack, caller, is_reader, project_routes, runtime
from api.extensions import group_schemas as schemas
from api.http.responses import timestamp
from api.http.schemas import Loaded
from app.service.groups import discovery, groups, history, schedules
from app.template.values import Json

routes = project_routes("groups")

_GROUP = f"{STACK}/groups/<path:group_path>"
_WITHOUT_MEMBERS = schemas.Group(exclude=["members"])


@routes.get(f"{STACK}/groups")
@routes.input(schemas.GroupQuery, "query", arg_name="query")
@routes.output(schemas.GroupList)
def list_groups(query: Loaded) -> Response:
    """List the groups of a stack and of its nested stacks, with their rollouts and members."""
    found = groups.list_groups(runtime(), addressed_stack(), redacted=is_reader())
    return jsonify(groups=[_group(one, **query) for one in found])


@routes.get(_GROUP)
@routes.input(schemas.GroupQuery, "query", arg_name="query")
@routes.output(schemas.OneGroup)
def show_group(group_path: str, query: Loaded) -> Response:
    """Show one group, by its path."""
    [found] = groups.list_groups(runtime(), addressed_stack(), group_path, redacted=is_reader())
    return jsonify(group=_group(found, **query))


@routes.get(f"{STACK}/history/<path:group_path>")
@routes.output(schemas.OneGroupHistory)
def show_history(group_path: str) -> Json:
    """Show an autoscaling group's size, bounds and metrics over time, with the reason for each change."""
    return {"history": history.of_group(runtime(), addressed_stack(), group_path, redacted=is_reader())}


@routes.get(f"{STACK}/targets/<path:group_path>")
@routes.input(schemas.TargetsQuery, "query", arg_name="query")
@routes.output(schemas.ScrapeTarget(many=True))
def list_targets(group_path: str, query: Loaded) -> Response:
    """List a group's members in the format of Prometheus's HTTP service discovery."""
    stack = addressed_stack()
    found = discovery.targets(runtime(), stack, group_path, query["attribute"], query["port"], redacted=is_reader())
    return jsonify([_scrape_target(stack.name, group_path, one) for one in found])


def _rollout_command(command: str, schema: type[Schema], summary: str) -> None:
    @routes.post(f"{STACK}/rollouts/{command}", endpoint=f"{command}_rollouts")
    @routes.input(schema, arg_name="body")
    @routes.output(schemas.GroupResults)
    @routes.doc(summary=summary, responses=[409])
    def control(body: dict[str, Json]) -> Json:
        path = body.pop("group")
        return {"results": groups.control_rollout(runtime(), addressed_stack(), command, path, **body)}


def _member_command(command: str, schema: type[Schema], summary: str) -> None:
    @routes.post(f"{_GROUP}/members/{command}", endpoint=f"{command}_members")
    @routes.input(schema, arg_name="body")
    @routes.output(schemas.GroupResults)
    @routes.doc(summary=summary, responses=[409])
    def send(group_path: str, body: dict[str, Json]) -> Json:
        body[command] = body.pop("members")
        return {"results": [groups.command_members(runtime(), addressed_stack(), group_path, body)]}


_rollout_command("pause", schemas.RolloutBody, "Let the running batch finish, and start no other.")
_rollout_command("resume", schemas.RolloutBody, "End a pause. It approves no checkpoint.")
_rollout_command("approve", schemas.ApproveBody, "Pass the named checkpoint, if it is the one that holds the rollout.")
_rollout_command("abort", schemas.AbortBody, "Stop a rollout, and with it the stack's operation.")
_member_command(
    "remove",
    schemas.RemoveBody,
    "Remove members of an autoscaling group, which shrinks by as many, down to its smallest size.",
)
_member_command("protect", schemas.MembersBody, "Protect members from scale-in. A rollout still updates them.")
_member_command("unprotect", schemas.MembersBody, "Let scale-in remove these members again.")
_member_command("drained", schemas.MembersBody, "Let draining members go before their timeout.")


@routes.get("/schedules")
@routes.output(schemas.ScheduleList)
def list_project_schedules() -> Json:
    """List the project's scheduled actions, with their last and next firings."""
    return {"schedules": schedules.of_project(runtime(), caller())}


@routes.get(f"{STACK}/schedules")
@routes.output(schemas.ScheduleList)
def list_stack_schedules() -> Json:
    """List the scheduled actions of a stack and of its nested stacks."""
    return {"schedules": schedules.of_stack(runtime(), addressed_stack())}


def _group(found: groups.GroupStatus, *, with_members: bool) -> Json:
    """There may be many thousands of members, for which a schema is slow."""
    return _WITHOUT_MEMBERS.dump(found) | ({"members": list(map(_member, found.members))} if with_members else {})


def _member(found: groups.MemberStatus) -> dict[str, Json]:
    row = found.row
    return {
        "name": row.name,
        "physical_resource_id": row.physical_id,
        "revision": row.revision,
        "state": found.state,
        "status": f"{row.action}_{row.status}",
        "status_reason": row.reason,
        "protected": found.protected,
        "drain_until": timestamp(found.drain_until or None),
        "updated_time": timestamp(row.updated_at),
    }


def _scrape_target(stack_name: str, path: str, found: discovery.ScrapeTarget) -> dict[str, Json]:
    labels = {"stack": stack_name, "group": path, "member": found.member, "revision": found.revision[:8]}
    return {"targets": [found.address], "labels": {f"stoker_{name}": value for name, value in labels.items()}}
