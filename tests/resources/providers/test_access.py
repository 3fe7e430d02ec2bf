"""Who may use providers, and what a reader sees of them."""

import hashlib
import json
import shutil
from copy import copy

import pytest

from tests.e2e.commands import run
from tests.support.providers import Stack, copy_providers, runners, tf
from tests.support.stoker import stoker_up
from tests.support.world import as_files, hot, resource


@pytest.fixture(scope="module")
def stoker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    providers = copy_providers(folder / "providers", "local", "random", "time", "tls")
    with stoker_up(folder, STOKER_PROVIDER_DIR=str(providers)) as server:
        yield server
    for runner in runners(server):
        runner.kill()


def as_a(role, stoker):
    other = copy(stoker)
    made = run(stoker, "token", "create", "--project", "demo", "--role", role, "--format", "json", stdout_only=True)
    other.token = json.loads(made)["token"]
    return other


def test_a_member_can_neither_use_nor_list_a_providers_types(stoker):
    member, key = as_a("member", stoker), hot({"key": tf("tls_private_key", algorithm="ED25519")})
    nested = {"template": hot({"inner": resource("inner.yaml")}), "files": as_files(inner=key)}
    others = [hot({"one": resource(name)}) for name in ("TF::Provider::tls", "TF::Data::tls_public_key")]
    for fields in (nested, *({"template": one} for one in (key, *others))):
        refused = member.call("POST", "/stacks", {"stack_name": "refused", **fields})
        assert refused.status in (400, 403) and b"not authorized to use TF::" in refused.data
    assert member.call("GET", "/resource_types/TF::Resource::tls_private_key").status == 403
    assert b"TF::" not in member.call("GET", "/resource_types").data

    admins = Stack(stoker, "admins", key)
    assert b"not authorized to use TF::" in member.call("PATCH", admins.path, {"parameters": {}}).data
    admins.delete()


def test_a_reader_gets_no_sensitive_value_even_once_the_provider_is_removed(stoker, tmp_path):
    def shown_to(caller):
        below = ["", "/template", "/outputs/password", "/resources?with_detail=True", "/events"]
        below += [f"/resources/{name}" for name in resources]
        below += [f"/resources/{one['resource_name']}/events/{one['id']}" for one in stack.events()[1:-1]]
        answers = {part: caller.call("GET", stack.path + part) for part in below}
        assert {one.status for one in answers.values()} == {200}
        return {(name, part) for name, text in secrets.items() for part in below if text.encode() in answers[part].data}

    resources = {
        "password": tf("random_password", length=20, special=False),
        "written": tf("local_sensitive_file", filename=str(tmp_path / "a"), content="written-out-5d1c"),
        "given": tf("local_file", filename=str(tmp_path / "b"), content={"get_param": "pin"}),
        "computed": tf("time_offset", base_rfc3339={"get_param": "born"}, offset_days=1),
    }
    outputs = {"password": {"value": {"get_attr": ["password", "result"]}}}
    hidden = {"type": "string", "hidden": True}
    template = hot(resources, parameters={"pin": hidden, "born": hidden}) | {"outputs": outputs}
    stack, reader = (
        Stack(stoker, "read", template, parameters={"pin": "pin-4711", "born": "1987-06-05T04:03:02Z"}),
        as_a("reader", stoker),
    )
    secrets = {
        "generated": stack.attributes("password")["result"],
        "written": "written-out-5d1c",
        "hidden": "pin-4711",
        "computed from hidden": "1987-06-06T04:03:02Z",
        "digest of written": hashlib.md5(b"written-out-5d1c").hexdigest(),
        "digest of hidden": hashlib.sha1(b"pin-4711").hexdigest(),
    }
    assert {name for name, _ in shown_to(stoker)} == set(secrets)
    assert shown_to(reader) == set()

    stoker.stop()
    for name in ("local", "random", "time"):
        shutil.rmtree(next((stoker.folder / "providers").glob(f"*/*/{name}")))
    stoker.start()
    assert {name for name, _ in shown_to(stoker)} == set(secrets)
    assert shown_to(reader) == set()
