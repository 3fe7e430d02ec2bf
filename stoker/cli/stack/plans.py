"""`stoker stack plan`, `apply` and `plans`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import Format, Formatted, OperationCommands, command_line, confirm_done, print_json
from stoker.cli.options import FOUND_CHANGES, DestroyData, Expand, Imports, Renames, Stack, Wait, WithDetailedExitCode
from stoker.cli.output import render
from stoker.cli.output.markdown import plan_markdown
from stoker.cli.output.plan import consent_needed, plan_lines, tally
from stoker.cli.output.waiting import carry_out
from stoker.cli.request import Update, parse_pairs
from stoker.cli.text import counted
from stoker.client.http import Client, Json, StackRef, segment
from stoker.errors import StokerError

commands = OperationCommands()
saved = OperationCommands(help="List, show and discard saved plans.", no_args_is_help=True)
commands.add_typer(saved, name="plans")


class PlanFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    MARKDOWN = "markdown"


PlanFormatted = Annotated[PlanFormat, Option("--format", "-f", help="How to print it. Markdown suits a pull request.")]
PlanId = Annotated[str, Argument(help="As `stoker stack plan --save` printed it.")]


@commands.command(cls=WithDetailedExitCode)
def plan(
    client: Client,
    stack: Stack,
    wanted: Update,
    imports: Imports = None,
    renames: Renames = None,
    save: Annotated[bool, Option("--save", help="Keep the plan for `stoker stack apply`.")] = False,
    detailed_exitcode: Annotated[
        bool, Option("--detailed-exitcode", help="Exit with 0 for no changes, 1 for an error and 2 for changes.")
    ] = False,
    expand: Expand = False,
    output: PlanFormatted = PlanFormat.TABLE,
) -> None:
    """Show what an update would do, and change nothing.

    For a stack that does not exist, it plans a create. It exits with 1 if a resource would fail.
    """
    fields = wanted.fields(
        imports=parse_pairs(imports, "--import", "RESOURCE=ID"), renames=parse_pairs(renames, "--rename", "OLD=NEW")
    )
    if found := client.find(stack) if wanted.existing else client.find_if_any(stack):
        made = client.fetch("PATCH" if wanted.existing else "PUT", f"{found.path}/plan", "plan", fields, save=save)
    else:
        made = client.fetch("POST", "/plan", "plan", {"stack_name": stack, **fields}, save=save)
    _print(client, made, output, expand)
    if errors := made["summary"]["errors"]:
        raise StokerError(f"{counted(errors, 'resource')} would fail")
    if detailed_exitcode and made["has_changes"]:
        raise typer.Exit(FOUND_CHANGES)


@commands.command()
def apply(
    client: Client,
    stack: Stack,
    plan_id: PlanId,
    destroy_data: DestroyData = None,
    wait: Wait = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Carry out a saved plan.

    It is refused if the stack has changed since the plan was made.
    """
    if found := _owner(client, stack, plan_id):
        send = partial(client.command, "POST", f"{_path(found, plan_id)}/apply", {"destroy_data": destroy_data or []})
        carry_out(client, found, "UPDATE", send, wait=wait, output=output)
    elif destroy_data:
        raise StokerError("a new stack has no data to destroy")
    else:
        made = client.fetch("POST", f"{_path(None, plan_id)}/apply", "stack")
        carry_out(client, StackRef(stack, made["id"]), "CREATE", wait=wait, output=output)


@saved.command("list")
def list_plans(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """List a stack's saved plans, newest first."""
    creates = _plans_to_create(client, stack)
    found = client.find_if_any(stack) if creates else client.find(stack)
    plans = (client.get(f"{found.path}/plans", "plans") if found else []) + creates
    headings = ["ID", "SAVED", "BY", "STATE", "WILL CHANGE", "MAY CHANGE", "DESTROYS DATA"]
    render.tabulate(plans, output, headings, map(_row, plans))


def _row(saved_plan: Json) -> tuple[str, ...]:
    summary, state = saved_plan["summary"], "outdated" if saved_plan["outdated"] else "current"
    changes = (tally(summary["will"]), tally(summary["may"]), summary.get("destroys_data"))
    return saved_plan["id"], saved_plan["created_at"], saved_plan["user"], state, *(str(one or "-") for one in changes)


@saved.command()
def show(
    client: Client, stack: Stack, plan_id: PlanId, expand: Expand = False, output: PlanFormatted = PlanFormat.TABLE
) -> None:
    """Show a saved plan."""
    _print(client, client.get(_path(_owner(client, stack, plan_id), plan_id), "plan"), output, expand)


@saved.command()
def discard(client: Client, stack: Stack, plan_id: PlanId, output: Formatted = Format.TABLE) -> None:
    """Forget a saved plan."""
    client.command("DELETE", _path(_owner(client, stack, plan_id), plan_id))
    confirm_done(output, f"Plan {plan_id} is discarded.", discarded=plan_id)


def _plans_to_create(client: Client, name: str) -> list[Json]:
    return list(client.get("/plans", "plans", stack_name=name))


def _owner(client: Client, stack: str, plan_id: str) -> StackRef | None:
    """None if the plan is to create the stack."""
    return None if any(one["id"] == plan_id for one in _plans_to_create(client, stack)) else client.find(stack)


def _path(stack: StackRef | None, plan_id: str) -> str:
    return f"{stack.path if stack else ''}/plans/{segment(plan_id)}"


def _print(client: Client, made: Json, output: PlanFormat, expand: bool) -> None:
    if output is PlanFormat.JSON:
        print_json(made)
        return
    outdated = (
        "The stack has changed since this plan was made, so it cannot be applied." if made.get("outdated") else ""
    )
    applying = ""
    if made["id"] and not (outdated or made["summary"]["errors"]):
        words = ("stack", "apply", made["stack_name"], made["id"])
        # A comment has no room for a long list of consents, and its advice has them already.
        applying = command_line(client, *words, *consent_needed(made) * (output is PlanFormat.TABLE), "--wait")
    if output is PlanFormat.MARKDOWN:
        notes = filter(None, (client.caveat, outdated, applying and f"Saved. To carry it out: {applying}"))
        typer.echo(plan_markdown(made, notes=list(notes), expand=expand))
        return
    render.show_lines(plan_lines(made, expand=expand))
    if outdated or applying:
        typer.echo(f"\n{outdated}" if outdated else f"\nSaved. To carry it out:\n  {applying}")
