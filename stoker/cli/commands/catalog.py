"""`stoker type`, `stoker template` and `stoker server`: what a server offers."""

from collections.abc import Iterator
from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted, confirm_done, print_json
from stoker.cli.options import Environments, ParameterFiles, Parameters, Template
from stoker.cli.output import render
from stoker.cli.request import stack_fields
from stoker.cli.text import one_line, printable
from stoker.client.http import Client, Json, segment

types = ClientCommands()
templates = ClientCommands()
server = ClientCommands()

TypeName = Annotated[str, Argument(help="A resource type, such as OS::Heat::Value.")]


@types.command("list")
def list_types(
    client: Client,
    name: Annotated[str | None, Option(metavar="REGEX", help="Only those whose names start so.")] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List the resource types."""
    found = client.get("/resource_types", "resource_types", name=name, with_description=True)
    rows = ((one["resource_type"], one_line(one["description"].partition("\n\n")[0])) for one in found)
    render.tabulate(found, output, ["TYPE", "DESCRIPTION"], rows)


@types.command("show")
def show_type(client: Client, name: TypeName, output: Formatted = Format.TABLE) -> None:
    """Show a type's properties and attributes."""
    schema = client.get(f"/resource_types/{segment(name)}", with_description=True)
    if output is Format.JSON:
        print_json(schema)
        return
    typer.echo(printable(f"{schema['resource_type']}\n\n{schema['description']}\n"))
    if properties := list(_property_rows(schema["properties"])):
        render.show(render.table(["PROPERTY", "TYPE", "DEFAULT", "A CHANGE", "DESCRIPTION"], properties))
        typer.echo()
    rows = [(key, one.get("type"), one.get("description")) for key, one in schema["attributes"].items()]
    render.show(render.table(["ATTRIBUTE", "TYPE", "DESCRIPTION"], rows))


def _property_rows(properties: Json, prefix: str = "") -> Iterator[tuple[object, ...]]:
    for name, one in properties.items():
        change = "is refused" if one.get("immutable") else "updates" if one.get("update_allowed") else "replaces"
        default = "required" if one.get("required") else one.get("default")
        yield prefix + name, one["type"], default, "" if prefix else change, one.get("description")
        yield from _property_rows(one.get("schema", {}), f"{prefix}{name}.")


@types.command("template")
def sample_template(
    client: Client,
    name: TypeName,
    cfn: Annotated[bool, Option("--cfn", help="Write CloudFormation instead of HOT.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Print a template that wraps a type, to start from."""
    sample = client.get(f"/resource_types/{segment(name)}/template", template_type="cfn" if cfn else "hot")
    render.document(sample, output)


@templates.command()
def versions(client: Client, output: Formatted = Format.TABLE) -> None:
    """List the template versions."""
    found = client.get("/template_versions", "template_versions")
    rows = ((one["version"], one["type"], ", ".join(one["aliases"])) for one in found)
    render.tabulate(found, output, ["VERSION", "TYPE", "ALIASES"], rows)


@templates.command()
def functions(
    client: Client,
    version: Annotated[str, Argument(help="As `stoker template versions` shows it, or just 2021-04-16 for HOT.")],
    conditions: Annotated[bool, Option("--conditions", help="Add the functions of conditions.")] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """List a template version's functions."""
    name = version if "." in version else f"heat_template_version.{version}"
    path = f"/template_versions/{segment(name)}/functions"
    found = client.get(path, "template_functions", with_condition_func=conditions or None)
    render.listing(found, output, FUNCTION="functions", DESCRIPTION="description")


@templates.command()
def check(
    client: Client,
    template: Template,
    environments: Environments = None,
    parameters: Parameters = None,
    parameter_files: ParameterFiles = None,
    nested: Annotated[bool, Option("--nested", help="Show the parameters of nested templates too.")] = False,
    ignore_unavailable: Annotated[
        bool, Option("--ignore-unavailable", help="Accept types that the server knows but cannot use.")
    ] = False,
    output: Formatted = Format.TABLE,
) -> None:
    """Have the server validate a template, and show its parameters.

    Unlike `stoker validate`, it uses the server's own types and global environment.
    """
    fields = stack_fields(template, environments, parameters, parameter_files)
    query = {"show_nested": nested, "ignore_errors": "99001" if ignore_unavailable else None}
    render.document(client.validate(fields, **query), output)


@server.command()
def services(client: Client, output: Formatted = Format.TABLE) -> None:
    """List the APIs, workers and beats; for administrators."""
    found = client.get("/services", "services")
    render.listing(found, output, SERVICE="binary", HOST="host", STATUS="status", LAST_SEEN="updated_at", ID="id")


@server.command()
def version(client: Client, output: Formatted = Format.TABLE) -> None:
    """Show the server's version."""
    built = client.get("/build_info")
    confirm_done(output, ", ".join(f"{part} {about['revision']}" for part, about in built.items()), **built)


@server.command()
def health(client: Client, output: Formatted = Format.TABLE) -> None:
    """Exit with 1 unless the server can serve requests."""
    client.root_page("/healthcheck")
    confirm_done(output, "OK", status="OK")


@server.command()
def metrics(client: Client, output: Formatted = Format.TABLE) -> None:
    """Print the server's metrics, as Prometheus reads them."""
    text = client.root_page("/metrics")
    if output is not Format.JSON:
        return typer.echo(printable(text), nl=False)
    from prometheus_client.parser import text_string_to_metric_families

    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return print_json([{"name": one.name, "labels": one.labels, "value": one.value} for one in samples])
