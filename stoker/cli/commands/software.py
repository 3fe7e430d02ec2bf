"""`stoker software`."""

from typing import Annotated

import typer
from typer import Argument, Option

from stoker.cli.connection import ClientCommands, Format, Formatted, confirm_done, parse_json
from stoker.cli.options import AllProjects, Limit, Marker
from stoker.cli.output import render
from stoker.client.files import read_content
from stoker.client.http import Client, segment, without_none

commands = typer.Typer()
configs = ClientCommands(help="Scripts and other configuration for servers.", no_args_is_help=True)
deployments = ClientCommands(help="Configs as they are applied to one server.", no_args_is_help=True)
commands.add_typer(configs, name="config")
commands.add_typer(deployments, name="deployment")

_CONFIGS, _DEPLOYMENTS = "/software_configs", "/software_deployments"

ConfigId = Annotated[str, Argument(help="The config's id.")]
DeploymentId = Annotated[str, Argument(help="The deployment's id.")]
InputValues = Annotated[str | None, Option(metavar="JSON", help="An object of values for the config's inputs.")]
Action = Annotated[str | None, Option(help="The action that it is for, such as CREATE.")]
Status = Annotated[str | None, Option(help="IN_PROGRESS, COMPLETE or FAILED.")]
Reason = Annotated[str | None, Option(metavar="TEXT", help="Why it has that status.")]


@configs.command("list")
def list_configs(
    client: Client,
    all_projects: AllProjects = False,
    limit: Limit = None,
    marker: Marker = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List configs, newest first."""
    found = client.get(_CONFIGS, "software_configs", global_tenant=all_projects or None, limit=limit, marker=marker)
    owner = {"PROJECT": "project"} if all_projects else {}
    render.listing(found, output, ID="id", NAME="name", GROUP="group", CREATED="creation_time", **owner)


@configs.command("create")
def create_config(
    client: Client,
    name: Annotated[str, Argument(help="What to call it.")],
    config_file: Annotated[str | None, Option(metavar="FILE", help="The script or other configuration.")] = None,
    group: Annotated[str | None, Option(help="The tool that applies it, such as script.")] = None,
    inputs: Annotated[str | None, Option(metavar="JSON", help='A list such as [{"name": "port"}].')] = None,
    outputs: Annotated[str | None, Option(metavar="JSON", help='A list such as [{"name": "result"}].')] = None,
    options: Annotated[str | None, Option(metavar="JSON", help="An object of options for the tool.")] = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Store a config."""
    given = {"inputs": inputs, "outputs": outputs, "options": options}
    fields = {key: parse_json(text, f"--{key}") for key, text in given.items()}
    body = without_none(name=name, group=group, config=config_file and read_content(config_file), **fields)
    render.document(client.fetch("POST", _CONFIGS, "software_config", body), output)


@configs.command("show")
def show_config(client: Client, config_id: ConfigId, output: Formatted = Format.TABLE) -> None:
    """Show a config."""
    render.document(client.get(f"{_CONFIGS}/{segment(config_id)}", "software_config"), output)


@configs.command("delete")
def delete_config(client: Client, config_id: ConfigId, output: Formatted = Format.TABLE) -> None:
    """Delete a config that no deployment uses."""
    client.command("DELETE", f"{_CONFIGS}/{segment(config_id)}")
    confirm_done(output, f"Config {config_id} is deleted.", deleted=config_id)


@deployments.command("list")
def list_deployments(
    client: Client,
    server: Annotated[str | None, Option(metavar="ID", help="Only those of this server.")] = None,
    limit: Limit = None,
    marker: Marker = None,
    output: Formatted = Format.TABLE,
) -> None:
    """List deployments, oldest first."""
    found = client.get(_DEPLOYMENTS, "software_deployments", server_id=server, limit=limit, marker=marker)
    render.listing(found, output, ID="id", SERVER="server_id", CONFIG="config_id", ACTION="action", STATUS="status")


@deployments.command("create")
def create_deployment(
    client: Client,
    server: Annotated[str, Option(metavar="ID", help="The server to deploy to.")],
    config: Annotated[str, Option(metavar="ID", help="The config to deploy.")],
    input_values: InputValues = None,
    action: Action = None,
    status: Status = None,
    reason: Reason = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Deploy a config to a server."""
    values = parse_json(input_values, "--input-values")
    fields = {"action": action, "status": status, "status_reason": reason, "input_values": values}
    body = without_none(server_id=server, config_id=config, **fields)
    render.document(client.fetch("POST", _DEPLOYMENTS, "software_deployment", body), output)


@deployments.command("show")
def show_deployment(client: Client, deployment_id: DeploymentId, output: Formatted = Format.TABLE) -> None:
    """Show a deployment, with its inputs and outputs."""
    render.document(client.get(f"{_DEPLOYMENTS}/{segment(deployment_id)}", "software_deployment"), output)


@deployments.command("update")
def update_deployment(
    client: Client,
    deployment_id: DeploymentId,
    config: Annotated[str | None, Option(metavar="ID", help="Another config to deploy.")] = None,
    input_values: InputValues = None,
    output_values: Annotated[str | None, Option(metavar="JSON", help="An object of what the config gave.")] = None,
    action: Action = None,
    status: Status = None,
    reason: Reason = None,
    output: Formatted = Format.TABLE,
) -> None:
    """Change a deployment.

    A status of COMPLETE or FAILED ends the action of the resource that waits for it.
    """
    values = {
        "input_values": parse_json(input_values, "--input-values"),
        "output_values": parse_json(output_values, "--output-values"),
    }
    body = without_none(config_id=config, action=action, status=status, status_reason=reason, **values)
    path = f"{_DEPLOYMENTS}/{segment(deployment_id)}"
    render.document(client.fetch("PUT", path, "software_deployment", body), output)


@deployments.command("delete")
def delete_deployment(client: Client, deployment_id: DeploymentId, output: Formatted = Format.TABLE) -> None:
    """Delete a deployment."""
    client.command("DELETE", f"{_DEPLOYMENTS}/{segment(deployment_id)}")
    confirm_done(output, f"Deployment {deployment_id} is deleted.", deleted=deployment_id)


@deployments.command()
def metadata(
    client: Client, server: Annotated[str, Argument(help="The server's id.")], output: Formatted = Format.TABLE
) -> None:
    """Print a server's configs, in the order that it applies them."""
    render.document(client.get(f"{_DEPLOYMENTS}/metadata/{segment(server)}", "metadata"), output)
