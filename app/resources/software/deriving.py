"""From a config and a deployment's values to what the server is given, and from its signal to a result."""

from collections.abc import Mapping, Sequence

from app.contract import Json, ResourceFailed

COMPONENT = "component"
STANDARD_OUTPUTS = ("deploy_stdout", "deploy_stderr", "deploy_status_code")


def runs_on(source: Mapping[str, Json], actions: Sequence[str]) -> set[str]:
    """A component names its own actions, and those of the deployment do not count."""
    parts = source["config"].get("configs") if isinstance(source["config"], dict) else None
    if source["group"] == COMPONENT and isinstance(parts, list):
        listed = (part.get("actions") for part in parts if isinstance(part, dict))
        return {str(action) for some in listed if isinstance(some, list) for action in some}
    return set(actions)


def given_inputs(source: Mapping[str, Json], values: Mapping[str, Json]) -> list[dict[str, Json]]:
    """The declared inputs with their values, then the values that nothing declares."""
    declared = [{**one, "value": values.get(one["name"], one.get("default"))} for one in source["inputs"]]
    names = {one["name"] for one in declared}
    return declared + [{"name": key, "type": "String", "value": v} for key, v in values.items() if key not in names]


def substituted(config: Json, key: str, values: Mapping[str, Json], *, strict: bool) -> Json:
    """Every `{key: NAME}` gives way to that input's value."""
    if isinstance(config, list):
        return [substituted(item, key, values, strict=strict) for item in config]
    if not isinstance(config, dict):
        return config
    if len(config) == 1 and isinstance(name := config.get(key), str):
        if strict and name not in values:
            raise ResourceFailed(f"The Parameter ({name}) was not provided.", kind="UserParameterMissing")
        return values.get(name)
    return {name: substituted(item, key, values, strict=strict) for name, item in config.items()}


def reported_values(outputs: Sequence[Mapping[str, Json]], signal: Mapping[str, Json]) -> dict[str, Json]:
    declared = {one["name"]: signal[one["name"]] for one in outputs if one["name"] in signal}
    return declared | {name: signal.get(name) for name in STANDARD_OUTPUTS}


def reported_faults(outputs: Sequence[Mapping[str, Json]], signal: Mapping[str, Json]) -> list[str]:
    code = signal.get("deploy_status_code")
    exited = [f"deploy_status_code : Deployment exited with non-zero status code: {code}"]
    errors = [one["name"] for one in outputs if one["error_output"] and signal.get(one["name"]) is not None]
    return (exited if code and str(code) != "0" else []) + [f"{name} : {signal[name]}" for name in errors]
