"""Sends the same requests to Heat and to a private `stoker up`, and prints what each did (docs/concepts/comparison.md).

    python -m tools.compare_heat --stop-engine COMMAND --start-engine COMMAND [CASE ...]

Heat is the one in the catalog of the OS_* variables. No cloud resource is made.
"""

import argparse
import json
import shlex
import subprocess
import tempfile
import time

import openstack

from tests.live_cloud.rig import PATIENCE, Stacks, attr, ref
from tests.support.stoker import stoker_up
from tests.support.world import resource

BOOT_SECONDS = 4  # long enough for a poll to see every member that is booting
POLL_SECONDS = 0.5
TIMEOUT_MINUTES = 2
GRACE_SECONDS = 30  # for the timeout to be noticed
BOOTED = {"Status": "SUCCESS", "Reason": "booted", "UniqueId": "1", "Data": "up"}


def hot(resources, **sections):
    return {"heat_template_version": "2018-08-31", "resources": resources, **sections}


def server(*inputs, **properties):
    """Stands for a server that is replaced when any of its inputs changes."""
    value = {"list_join": [" ", [{"get_param": "image"}, *inputs]]}
    return resource("OS::Heat::TestResource", value=value, update_replace=True, **properties)


def signalling_member():
    return {
        "handle": resource("OS::Heat::UpdateWaitConditionHandle"),
        "server": server(ref("handle")),
        "ready": resource("AWS::CloudFormation::WaitCondition", ["server"], Handle=ref("handle"), Timeout=300),
    }


def plain_member(script="one"):
    return {"server": server(script, action_wait_secs={"create": BOOT_SECONDS})}


def group(member, image="v1", count=3):
    """The body of a create or an update."""
    definition = {"type": "member.yaml", "properties": {"image": image}}
    web = resource("OS::Heat::ResourceGroup", count=count, resource_def=definition)
    web["update_policy"] = {"rolling_update": {"max_batch_size": 1}}
    nested = hot(member, parameters={"image": {"type": "string"}})
    return {"template": hot({"web": web}), "files": {"member.yaml": json.dumps(nested)}}


def status(stack):
    return stack.show("?resolve_outputs=false")["stack_status"]


def boots(stack):
    events = stack.ask("GET", "/events?nested_depth=2").json()["events"]
    return sum((one["resource_name"], one["resource_status"]) == ("server", "CREATE_COMPLETE") for one in events)


def booting(stack):
    """The servers and wait conditions that are being created, each with the path of its member's stack."""
    for one in stack.ask("GET", "/resources?nested_depth=2").json()["resources"]:
        if one["resource_name"] in ("server", "ready") and one["resource_status"] == "CREATE_IN_PROGRESS":
            link = next(link["href"] for link in one["links"] if link["rel"] == "stack")
            yield one["resource_name"], link[link.index("/stacks/") :]


def follow(stack, seconds=PATIENCE):
    """Plays the guests until the operation ends or time is up. Returns the most members seen booting at once."""
    most, waiting_since, deadline = 0, {}, time.monotonic() + seconds
    while status(stack).endswith("IN_PROGRESS") and (now := time.monotonic()) < deadline:
        seen = list(booting(stack))
        most = max(most, len({member for _, member in seen}))
        waiting_since = {member: waiting_since.get(member, now) for name, member in seen if name == "ready"}
        for member, since in list(waiting_since.items()):
            if now - since >= BOOT_SECONDS:
                reply = stack.stacks.call("POST", f"{member}/resources/handle/signal", BOOTED)
                assert reply.status == 200, reply.data
                del waiting_since[member]
        time.sleep(POLL_SECONDS)
    return most


def create(stacks, body):
    stack = stacks.start(**body)
    follow(stack)
    return stack.wait("CREATE_COMPLETE")


def roll(stack, body):
    before = boots(stack)
    stack.ask("PUT", "", body)
    most = follow(stack)
    return f"{status(stack)}, {boots(stack) - before} boots, at most {most} at once"


def handles(stacks, _restart):
    member = signalling_member()
    stack = create(stacks, group(member))
    yield "new image", roll(stack, group(member, "v2"))
    yield "nothing changed", roll(stack, group(member, "v2"))
    yield "a fourth member", roll(stack, group(member, "v2", count=4))


def member_file(stacks, _restart):
    stack = create(stacks, group(plain_member()))
    yield "new image", roll(stack, group(plain_member(), "v2"))
    yield "nothing changed", roll(stack, group(plain_member(), "v2"))
    yield "only the member's file", roll(stack, group(plain_member("two"), "v2"))


def preview(stacks, _restart):
    template = hot(
        {
            "source": resource("OS::Heat::TestResource", value="same"),
            "fed": resource("OS::Heat::RandomString", salt=attr("source", "output")),
        }
    )
    stack = stacks.create(template)
    changes = stack.ask("PUT", "/preview", {"template": template}).json()["resource_changes"]
    yield "predicted", [verdict for verdict, some in changes.items() for one in some if one["resource_name"] == "fed"]
    before = stack.ids()["fed"]
    yield "the update itself", "kept it" if stack.update(template).ids()["fed"] == before else "replaced it"


def restart(stacks, restart_engine):
    stack = create(stacks, group(plain_member()))
    body, before = group(plain_member(), "v2") | {"timeout_mins": TIMEOUT_MINUTES}, boots(stack)
    stack.ask("PUT", "", body)
    began = time.monotonic()

    def report():
        shown = stack.show("?resolve_outputs=false")
        outcome = f"{shown['stack_status']} ({shown['stack_status_reason']})"
        return f"{outcome}, {boots(stack) - before} boots, {time.monotonic() - began:.0f} s after the request"

    while not (boots(stack) > before and list(booting(stack))):  # until the second member boots
        assert status(stack) == "UPDATE_IN_PROGRESS", report()
        time.sleep(POLL_SECONDS)
    yield "before the restart", report()
    restart_engine()
    yield "after the restart", report()
    follow(stack, began + TIMEOUT_MINUTES * 60 + GRACE_SECONDS - time.monotonic())
    yield "at its end, or past its timeout", report()
    if status(stack) != "UPDATE_COMPLETE":
        yield "the same update again", roll(stack, body)


CASES = {"handles": handles, "member-file": member_file, "preview": preview, "restart": restart}


def run(label, cases, stacks, restart_engine):
    with stacks:
        for case in cases:
            for step, outcome in CASES[case](stacks, restart_engine):
                print(f"{label:7}{case}, {step}: {outcome}", flush=True)


def on_heat(cases, stop, start):
    def restart_engine():
        try:
            subprocess.run(shlex.split(stop), check=True)
        finally:
            subprocess.run(shlex.split(start), check=True)

    cloud = openstack.connect()
    run("Heat", cases, Stacks(cloud.endpoint_for("orchestration"), cloud.auth_token), restart_engine)


def on_stoker(cases):
    with tempfile.TemporaryDirectory() as folder, stoker_up(folder) as stoker:

        def restart_engine():
            stoker.kill()
            stoker.start()

        run("Stoker", cases, Stacks.of(stoker), restart_engine)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)}; all by default")
    parser.add_argument("--only", choices=["heat", "stoker"])
    parser.add_argument("--stop-engine", metavar="COMMAND", help="stops Heat's engine")
    parser.add_argument("--start-engine", metavar="COMMAND", help="starts it again")
    options = parser.parse_args()
    cases = options.cases or list(CASES)
    if unknown := [case for case in cases if case not in CASES]:
        parser.error(f"no such case: {', '.join(unknown)}")
    if options.only != "stoker":
        if "restart" in cases and not (options.stop_engine and options.start_engine):
            parser.error("the restart case needs --stop-engine and --start-engine")
        on_heat(cases, options.stop_engine, options.start_engine)
    if options.only != "heat":
        on_stoker(cases)


if __name__ == "__main__":
    main()
