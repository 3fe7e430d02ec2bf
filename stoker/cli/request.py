"""Turns the options of `stack create` and `stack update` into a request, as `openstack stack` reads them."""

from stoker.client.files import gather, read_content
from stoker.client.http import Json
from stoker.errors import StokerError


def stack_fields(
    template: str | None,
    environments: list[str] | None,
    parameters: list[str] | None,
    parameter_files: list[str] | None,
    **options: object,
) -> Json:
    """`options` are further fields; those that are None are left out, so that the server's default holds."""
    bundle = gather(template, environments or [])
    from_files = {name: read_content(path) for name, path in map(_split, parameter_files or [])}
    fields = {
        "template": bundle.template,
        "template_name": template,
        "files": bundle.files,
        "environment_files": bundle.environment_files or None,
        "parameters": parse_parameters(parameters or []) | from_files,
        **options,
    }
    return {name: value for name, value in fields.items() if value is not None}


def parse_parameters(arguments: list[str]) -> dict[str, str | list[str]]:
    """A lone argument may hold several, as `a=1;b=2`, and a name given twice makes a list."""
    if len(arguments) == 1 and all("=" in piece for piece in arguments[0].split(";")):
        arguments = arguments[0].split(";")
    values: dict[str, list[str]] = {}
    for name, value in map(_split, arguments):
        values.setdefault(name, []).append(value)
    return {name: given[0] if len(given) == 1 else given for name, given in values.items()}


def parse_pairs(arguments: list[str] | None, option: str, form: str) -> dict[str, str] | None:
    pairs: dict[str, str] = {}
    for argument in arguments or ():
        name, _, value = argument.partition("=")
        if not (name and value):
            raise StokerError(f"{option} is written {form}, not {argument!r}")
        if pairs.setdefault(name, value) != value:
            raise StokerError(f"{option} names {name!r} twice")
    return pairs or None


def _split(argument: str) -> tuple[str, str]:
    name, equals, value = argument.partition("=")
    if not (name and equals):
        raise StokerError(f"a parameter is written NAME=VALUE, not {argument!r}")
    return name, value
