"""The `stoker` command, aimed at one server."""

import json
import subprocess

from tests.support.files import EXAMPLES
from tests.support.stoker import BIN


def run(server, *arguments, status=0, stdout_only=False, **variables):
    """Returns what it printed. It finds the server through the state folder."""
    command, env = [BIN / "stoker", *arguments], server.env | {"STOKER_PROJECT": "demo"} | variables
    result = subprocess.run(command, env=env, cwd=EXAMPLES, input="", capture_output=True, text=True, timeout=120)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout if stdout_only else result.stdout + result.stderr


def stacks(server):
    return {stack["stack_name"]: stack for stack in server.call("GET", "/stacks").json()["stacks"]}


def path_of(server, name):
    return f"/stacks/{name}/{stacks(server)[name]['id']}"


def outputs(server, name):
    shown = server.call("GET", path_of(server, name)).json()["stack"]["outputs"]
    return {output["output_key"]: output["output_value"] for output in shown}


def ask(server, name, method, part, body, expected):
    path = path_of(server, name)
    response = server.call(method, path + part, body)
    assert response.status < 300, response.data
    return server.wait(path, expected)


def written(path, document):
    path.write_text(json.dumps(document))
    return path
