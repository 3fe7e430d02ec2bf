"""Stoker's own routes for plans."""

from apiflask import Schema
from flask import request
from flask.typing import ResponseReturnValue
from marshmallow import fields

from api.context import STACK, addressed_stack, caller, project_routes, runtime, stack_commands, urls
from api.http.fields import Flag
from api.http.responses import ACCEPTED, timestamp
from api.http.schemas import DestroyDataBody, Loaded, NewStackBody, StackBody, about, destroy_data, stack_request
from app.contract import Document
from app.service.plans import new_stacks, plans
from app.template.values import Json

routes = project_routes("plans")

_PLAN = f"{STACK}/plans/<plan_id>"


class PlanQuery(Schema):
    save = Flag(load_default=False, **about("Keep the plan, so that it can be applied."))


class NewStackPlansQuery(Schema):
    stack_name = fields.String(load_default=None, **about("Only the plans for a stack of this name."))


@routes.post("/plan")
@routes.input(PlanQuery, "query", arg_name="query")
@routes.input(NewStackBody, arg_name="body")
@routes.doc(responses=[200, 409])
def plan_new_stack(query: Loaded, body: Loaded) -> ResponseReturnValue:
    """Show what creating this stack would make."""
    name, wanted = body["stack_name"], stack_request(body)
    return {"plan": new_stacks.plan(stack_commands(), caller(), name, wanted, save=query["save"])}


@routes.get("/plans")
@routes.input(NewStackPlansQuery, "query", arg_name="query")
def list_new_stack_plans(query: Loaded) -> ResponseReturnValue:
    """List the saved plans of creates, newest first."""
    return {"plans": [_listed(*one) for one in new_stacks.saved(runtime(), caller(), query["stack_name"])]}


@routes.get("/plans/<new_plan_id>")
def show_new_stack_plan(new_plan_id: str) -> ResponseReturnValue:
    plan, outdated = new_stacks.show(runtime(), caller(), new_plan_id)
    return {"plan": plan.body["report"] | _about(plan, outdated)}


@routes.delete("/plans/<new_plan_id>")
@routes.doc(responses=[204])
def discard_new_stack_plan(new_plan_id: str) -> ResponseReturnValue:
    new_stacks.discard(runtime(), caller(), new_plan_id)
    return "", 204


@routes.post("/plans/<new_plan_id>/apply")
@routes.doc(responses=[201, 409])
def apply_new_stack_plan(new_plan_id: str) -> ResponseReturnValue:
    """Start the create that was planned, unless a stack has taken its name since."""
    stack = new_stacks.apply(stack_commands(), caller(), new_plan_id)
    return {"stack": {"id": stack.id, "stack_name": stack.name}}, 201, {"Location": urls().stack(stack.name, stack.id)}


@routes.route(f"{STACK}/plan", methods=["PUT", "PATCH"])
@routes.input(PlanQuery, "query", arg_name="query")
@routes.input(StackBody, arg_name="body")
@routes.doc(responses=[200, 409])
def plan_update(query: Loaded, body: Loaded) -> ResponseReturnValue:
    """Show what the same request to the stack itself would change."""
    options = {"patch": request.method == "PATCH", "save": query["save"]}
    return {"plan": plans.for_update(stack_commands(), caller(), addressed_stack(), stack_request(body), **options)}


@routes.get(f"{STACK}/plans")
def list_plans() -> ResponseReturnValue:
    """List the saved plans, newest first."""
    return {"plans": [_listed(*one) for one in plans.saved(runtime(), addressed_stack())]}


@routes.get(_PLAN)
def show_plan(plan_id: str) -> ResponseReturnValue:
    plan, outdated = plans.show(runtime(), addressed_stack(), plan_id)
    return {"plan": plan.body["report"] | _about(plan, outdated)}


@routes.delete(_PLAN)
@routes.doc(responses=[204])
def discard_plan(plan_id: str) -> ResponseReturnValue:
    plans.discard(stack_commands(), addressed_stack(), plan_id)
    return "", 204


@routes.post(f"{_PLAN}/apply")
@routes.input(DestroyDataBody, arg_name="body")
@routes.doc(responses=[202, 409])
def apply_plan(plan_id: str, body: Loaded) -> ResponseReturnValue:
    """Start the update that was planned, unless the stack has changed since."""
    plans.apply(stack_commands(), caller(), addressed_stack(), plan_id, destroy_data(body))
    return ACCEPTED, 202


def _listed(plan: Document, outdated: bool) -> dict[str, Json]:
    return _about(plan, outdated) | {key: plan.body["report"][key] for key in ("stack_name", "summary")}


def _about(plan: Document, outdated: bool) -> dict[str, Json]:
    return {"id": plan.id, "created_at": timestamp(plan.created_at), "user": plan.body["user"], "outdated": outdated}
