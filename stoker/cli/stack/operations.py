"""`stoker stack wait`, `why`, `timeline`, `retry`, `refresh`, `protect`, `unprotect` and `drift`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer
from typer import Option

from stoker.cli.connection import Format, Formatted, OperationCommands, command_line, confirm_done, print_json
from stoker.cli.options import FOUND_CHANGES, DestroyData, Expand, Stack, Wait, WithDetailedExitCode
from stoker.cli.output import render, waiting
from stoker.cli.output.reports import drift_lines, is_repairable, schedule_sentence, shortfalls, why_lines
from stoker.cli.text import one_line
from stoker.client.http import Client, Json, StackRef
from stoker.client.watch import poll
from stoker.errors import StokerError

commands = OperationCommands()


@commands.command("wait")
def wait_for(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Follow the operation that a stack is in, to its end.

    Exits with 1 if the stack ends, or already is, failed or rolled back.
    """
    found = client.find(stack)
    with waiting.interruptible(client):
        ended = waiting.progress(client, found, "WAIT", output)()
    action = ended["stack_status"].partition("_")[0]
    waiting.conclude(client, found, "UPDATE" if action == "ROLLBACK" else action, ended, output=output)


@commands.command()
def refresh(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Read every resource's attributes again, and wait for that. Nothing real is changed.

    Exits with 1 if a resource could not be read.
    """
    found = client.find(stack)
    client.command("POST", path := f"{found.path}/refresh", {})
    errors = poll(lambda: client.get(path, "refresh"), lambda latest: not latest["running"])["errors"]
    if output is Format.JSON:
        print_json({"errors": errors})
    if errors:
        raise StokerError("\n".join(f"{path} could not be read: {why}" for path, why in errors.items()))
    if output is not Format.JSON:
        typer.echo(f"The attributes of {found.name} are up to date.")


@commands.command()
def why(client: Client, stack: Stack, expand: Expand = False, output: Formatted = Format.TABLE) -> None:
    """Say what a stack waits for, why it failed, and what was not healthy when it was last read."""
    found = client.find(stack)
    answer = client.get(f"{found.path}/why")
    if output is Format.JSON:
        print_json(answer)
        return
    render.show_lines(why_lines(found.name, answer, expand=expand))
    if answer["stack_status"].endswith("_FAILED"):
        retry = command_line(client, "stack", "retry", found.name)
        typer.echo(f"\nOnce that is repaired, carry on with `{retry}`.")


@commands.command()
def timeline(
    client: Client,
    stack: Stack,
    operation: Annotated[int | None, Option(metavar="ID", help="An earlier one; --format json lists them.")] = None,
    critical: Annotated[bool, Option("--critical", help="Only the resources on the critical path.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Show where the time of the latest operation went."""
    found = client.get(f"{client.find(stack).path}/timeline", operation=operation)
    spans = [span for span in found["spans"] if span["critical"] or not critical]
    rows = (
        (
            one["path"],
            render.status(one["status"]),
            f"{one['start']:.1f} s",
            f"{one['end'] - one['start']:.1f} s",
            "critical" * one["critical"],
        )
        for one in spans
    )
    render.tabulate(found | {"spans": spans}, output, ["RESOURCE", "STATUS", "BEGAN AT", "TOOK", "PATH"], rows)


@commands.command()
def retry(
    client: Client, stack: Stack, destroy_data: DestroyData = None, wait: Wait = False, output: Formatted = Format.TABLE
) -> None:
    """Carry on from a failure.

    What has succeeded is left alone. A repair that could not read everything is run again.
    """
    found = client.find(stack)
    send = partial(client.fetch, "POST", f"{found.path}/retry", "action", {"destroy_data": destroy_data or []})
    if not wait:
        waiting.carry_out(client, found, send(), wait=False, output=output)
        return
    with waiting.interruptible(client):
        until_the_end = waiting.progress(client, found, "RETRY", output)
        if (action := send()) == "REPAIR":
            report = _follow_check(client, found, until_the_end, output, expand=False)
            if faults := shortfalls(report, repairing=True):
                raise StokerError("; ".join(faults))
            return
        waiting.conclude(client, found, action, until_the_end(), output=output)


@commands.command()
def protect(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Keep a stack from being deleted or abandoned.

    It can still be updated, but an update that destroys data has to name each such resource with --destroy-data.
    """
    found = client.find(stack)
    client.command("PUT", f"{found.path}/protection", {"protected": True})
    confirm_done(output, f"{found.name} is protected from deletion.", protected=True)


@commands.command()
def unprotect(client: Client, stack: Stack, output: Formatted = Format.TABLE) -> None:
    """Let a stack be deleted again."""
    found = client.find(stack)
    client.command("PUT", f"{found.path}/protection", {"protected": False})
    confirm_done(output, f"{found.name} is not protected.", protected=False)


@commands.command(cls=WithDetailedExitCode)
def drift(
    client: Client,
    stack: Stack,
    repair: Annotated[
        bool, Option("--repair", help="Repair what has drifted; with --schedule, at every check.")
    ] = False,
    wait: Annotated[bool, Option("--wait", help="With --repair, show the repair until it ends.")] = False,
    detailed_exitcode: Annotated[
        bool, Option("--detailed-exitcode", help="Exit with 0 for no drift, 1 for an error and 2 for drift.")
    ] = False,
    last: Annotated[bool, Option("--last", help="Show the latest report and the schedule, and check nothing.")] = False,
    schedule: Annotated[str | None, Option(metavar="CRON", help="Check at these times instead of now.")] = None,
    timezone: Annotated[str | None, Option(metavar="ZONE", help="The schedule's time zone. [default: UTC]")] = None,
    clear_schedule: Annotated[bool, Option("--clear-schedule", help="Stop checking on a schedule.")] = False,
    expand: Expand = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Compare a stack with what is really there.

    It waits for the check, and shows each difference as expected → actual. It exits with 1 if a resource
    could not be read, or if --repair leaves one as it is.
    """
    scheduling = schedule is not None or clear_schedule
    if last + (schedule is not None) + clear_schedule > 1:
        raise StokerError("give only one of --last, --schedule and --clear-schedule")
    if repair and (last or clear_schedule):
        raise StokerError("--repair goes with a new check or with --schedule")
    if timezone is not None and schedule is None:
        raise StokerError("--timezone goes with --schedule")
    if scheduling and (wait or detailed_exitcode):
        raise StokerError("changing the schedule checks nothing now, so --wait and --detailed-exitcode do not apply")
    found = client.find(stack)
    if scheduling:
        path, now = f"{found.path}/drift/schedule", None
        if clear_schedule:
            client.command("DELETE", path)
        else:
            now = client.fetch(
                "PUT", path, "schedule", {"cron": schedule, "timezone": timezone or "UTC", "repair": repair}
            )
        confirm_done(output, schedule_sentence(found.name, now), schedule=now)
        return
    report = (
        _last_check(client, found, output, expand) if last else _new_check(client, found, repair, wait, output, expand)
    )
    if report and (faults := shortfalls(report, repairing=repair)):
        raise StokerError("; ".join(faults))
    if detailed_exitcode and (report is None or report["status"] == "running"):
        raise StokerError("no check has ended yet")
    if detailed_exitcode and report and report["drifted"]:
        raise typer.Exit(FOUND_CHANGES)


def _last_check(client: Client, stack: StackRef, output: Format, expand: bool) -> Json | None:
    latest = client.get(f"{stack.path}/drift")
    report: Json | None = latest["drift"]
    if output is Format.JSON:
        print_json(latest)
        return report
    if report:
        typer.echo(one_line(f"The check of {report['started_at']}:"))
        render.show_lines(drift_lines(stack.name, report, expand=expand))
    else:
        typer.echo(one_line(f"{stack.name} has never been checked."))
    typer.echo(schedule_sentence(stack.name, latest["schedule"]))
    return report


def _new_check(client: Client, stack: StackRef, repair: bool, wait: bool, output: Format, expand: bool) -> Json:
    with waiting.interruptible(client):
        until_the_end = waiting.progress(client, stack, "UPDATE", output) if repair and wait else None
        client.command("POST", f"{stack.path}/drift", {"repair": repair})
        report = _follow_check(client, stack, until_the_end, output, expand)
    if any(map(is_repairable, report["resources"])) and not repair and output is not Format.JSON:
        command = command_line(client, "stack", "drift", stack.name, "--repair", "--wait")
        typer.echo(f"Repair it with `{command}`.")
    return report


def _follow_check(
    client: Client, stack: StackRef, until_the_end: Callable[[], Json] | None, output: Format, expand: bool
) -> Json:
    ask = partial(client.get, f"{stack.path}/drift")
    latest = poll(ask, lambda found: found["drift"] is None or found["drift"]["status"] != "running")
    report: Json | None = latest["drift"]
    if report is None:
        raise StokerError(f"{stack.name} was deleted during the check")
    if output is Format.JSON:
        print_json(latest)
    else:
        render.show_lines(drift_lines(stack.name, report, expand=expand))
    if report["repair"] == "superseded":
        raise StokerError(f"{stack.name} was not repaired; try again")
    is_repairing = report["repair"] == "started"
    if is_repairing and until_the_end and (ended := until_the_end())["stack_status"] != "UPDATE_COMPLETE":
        raise waiting.failure(ended)
    return report
