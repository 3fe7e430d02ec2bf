"""Refusing a request because of the state that its stack is in."""

from app.contract import Action, Status
from app.service.errors import BadRequest, Conflict, NotFound, NotSupported
from app.service.requests.compose import StackRequest
from app.store.schema.rows import StackRow


def refuse_if_deleted(stack: StackRow) -> None:
    if stack.deleted_at is not None:
        raise NotFound(f"The Stack ({stack.name}) could not be found.")


def refuse_while_busy(stack: StackRow) -> None:
    if stack.status == Status.IN_PROGRESS:
        raise Conflict(f"Stack {stack.name} already has an action ({stack.action}) in progress.")


def refuse_if_nested(stack: StackRow, message: str) -> None:
    if stack.parent_id is not None:
        raise NotSupported(message)


def refuse_update(stack: StackRow, doing: str = "Updating") -> None:
    refuse_if_deleted(stack)
    if stack.action == Action.DELETE:
        raise NotSupported(f"{doing} a stack when it is deleting is not supported.")
    if stack.action == Action.SUSPEND or (stack.action, stack.status) == (Action.RESUME, Status.IN_PROGRESS):
        raise NotSupported(f"{doing} a stack when it is suspended is not supported.")
    if stack.is_group:
        raise NotSupported("Updating a group's own stack is not supported: update the group.")


def refuse_fields(request: StackRequest, what: str, *names: str) -> None:
    """They would have no effect."""
    if given := [name for name in names if getattr(request, name)]:
        raise NotSupported(f"{what} does not take `{given[0]}`.")


def refuse_for_a_new_stack(request: StackRequest) -> None:
    if request.renames:
        raise BadRequest("A new stack has no resource to rename.")
    if request.destroy_data:
        raise BadRequest("A new stack has no data to destroy.")


def refuse_for_a_plan(request: StackRequest) -> None:
    if request.converge:
        raise NotSupported(
            "A plan or a preview reads nothing live, so it cannot converge. A drift check shows what differs."
        )
    if request.adopt_stack_data or request.recover:
        raise NotSupported("Planning an adoption or a recovery is not supported.")
