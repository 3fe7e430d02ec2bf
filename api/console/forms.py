"""Routes for what a stack was given, and for the forms that create, update and delete one."""

from flask.typing import ResponseReturnValue

from api.console.data import OperationQuery
from api.context import STACK, addressed_stack, caller, is_reader, project_routes, runtime, stack_commands
from api.http.schemas import Loaded, StackBody, stack_request
from app.service.inspect import parameters, template_history
from app.service.plans import plans
from app.service.stacks import queries

routes = project_routes("console_forms")


@routes.get(f"{STACK}/parameters")
def list_parameters() -> ResponseReturnValue:
    """List a stack's parameters. One that is hidden has no value."""
    return {"parameters": list(map(vars, parameters.of_stack(runtime(), addressed_stack())))}


@routes.post("/parameters")
@routes.input(StackBody, arg_name="body")
def list_parameters_of_create(body: Loaded) -> ResponseReturnValue:
    """List the parameters that a create with this template and environment takes. Nothing is changed."""
    return {"parameters": list(map(vars, parameters.of_request(stack_commands(), caller(), stack_request(body))))}


@routes.post(f"{STACK}/parameters")
@routes.input(StackBody, arg_name="body")
def list_parameters_of_update(body: Loaded) -> ResponseReturnValue:
    """List the parameters that the stack would have after this PATCH. Nothing is changed."""
    found = parameters.of_request(stack_commands(), caller(), stack_request(body), addressed_stack())
    return {"parameters": list(map(vars, found))}


@routes.get(f"{STACK}/masked-outputs")
def list_masked_outputs() -> ResponseReturnValue:
    """List a stack's outputs as a reader gets them, whoever asks."""
    found = queries.outputs(runtime(), addressed_stack(), redacted=True) or ()
    return {
        "outputs": [{"name": o.name, "description": o.description, "value": o.value, "error": o.error} for o in found]
    }


@routes.get(f"{STACK}/source")
def show_source() -> ResponseReturnValue:
    """Show a root stack's template as text."""
    return {"template": template_history.source(runtime(), addressed_stack(), redacted=is_reader())}


@routes.get(f"{STACK}/changes")
@routes.input(OperationQuery, "query", arg_name="query")
def show_changes(query: Loaded) -> ResponseReturnValue:
    """Show what an operation changed in a root stack's template, files, environment and parameters."""
    found = template_history.history(runtime(), addressed_stack(), query["operation"], redacted=is_reader())
    return {
        "operations": list(map(vars, found.operations)),
        "operation": found.chosen and vars(found.chosen),
        "differences": list(map(vars, found.differences)),
    }


@routes.get(f"{STACK}/deletion-plan")
def plan_deletion() -> ResponseReturnValue:
    """Show what deleting the stack would delete, and what it would leave."""
    return {"plan": plans.for_deletion(runtime(), addressed_stack())}
