"""Stoker's own routes for a pipeline: create or update a stack, and learn how that operation ended."""

from flask.typing import ResponseReturnValue

from api.context import STACK, addressed_stack, caller, project_routes, runtime, stack_commands
from api.http.schemas import Loaded, NewStackBody, stack_request
from app.service.stacks import deploy

routes = project_routes("deploy")


@routes.post("/deploy")
@routes.input(NewStackBody, arg_name="body")
@routes.doc(responses=[202, 409])
def deploy_stack(body: Loaded) -> ResponseReturnValue:
    """Create the stack, or update it if it exists. If the same request is already running, that is the operation."""
    stack, begun = deploy.deploy(stack_commands(), caller(), body["stack_name"], stack_request(body))
    return {"stack": {"id": stack.id, "stack_name": stack.name}, "operation": vars(begun)}, 202


@routes.get(f"{STACK}/operations/<int(max=9007199254740991):number>")
def show_operation(number: int) -> ResponseReturnValue:
    """Whether one operation is IN_PROGRESS, COMPLETE, FAILED or SUPERSEDED, whatever the stack has done since."""
    return {"operation": vars(deploy.operation(runtime(), addressed_stack(), number))}
