"""`stoker stack deploy` exits with the result of its own operation."""

import pytest

from app.service.stacks.commands import StackCommands
from tests.cli.terminal import write
from tests.support.cloud import server
from tests.support.world import hot


def template(**db):
    return hot({"db": server(**db)}, {"size": {"get_attr": ["db", "size"]}})


def deploy(options="", **db):
    return f"stack deploy shop -t {write('shop.yaml', template(**db))} {options}"


def meanwhile(monkeypatch, world, act):
    """It happens once, when the command first waits."""
    pending = [act]

    def sleep(_):
        while pending:
            pending.pop()()
        world.run_for(30)

    monkeypatch.setattr("time.sleep", sleep)


def test_it_creates_and_then_updates(stoker, cloud):
    assert stoker.json(deploy())["stack_status"] == "CREATE_COMPLETE"
    assert stoker(deploy(size="big")).split()[-2:] == ["size", "big"]
    assert stoker.json(deploy(size="big"))["operation"]["status"] == "COMPLETE"
    assert (cloud.calls("boot"), cloud.calls("resize")) == (["db"], ["db"])


@pytest.mark.parametrize(("options", "left"), [("", "CREATE_FAILED"), ("--enable-rollback", "ROLLBACK_COMPLETE")])
def test_a_failed_create_gives_its_cause_and_the_next_deploy_carries_on(stoker, cloud, options, left):
    complaint = stoker.refused(deploy(options, image="bad"))
    assert "the create of shop failed" in complaint and "resources.db" in complaint and f"is now {left}" in complaint
    stoker(deploy(options))
    assert cloud.serving() == ["v1"]


def test_a_different_request_supersedes_it_and_is_not_waited_for(stoker, world, monkeypatch):
    newer = {"stack_name": "shop", "template": template(seconds=1000)}
    meanwhile(monkeypatch, world, lambda: stoker.api.ok("POST", "/deploy", newer, 202))
    complaint = stoker.refused(deploy(seconds=500))
    assert "was superseded" in complaint and "is now UPDATE_IN_PROGRESS" in complaint
    assert stoker.json(deploy(size="big"))["operation"]["action"] == "UPDATE"


def test_a_later_failure_is_not_its_result(stoker, world, monkeypatch):
    def finish_and_fail():
        world.run_for(60)
        stoker.api.ok("POST", "/deploy", {"stack_name": "shop", "template": template(size="bad")}, 202)

    meanwhile(monkeypatch, world, finish_and_fail)
    ended = stoker.json(deploy())
    assert (ended["operation"]["status"], ended["stack_status"]) == ("COMPLETE", "UPDATE_FAILED")


@pytest.mark.parametrize(("size", "actions"), [("small", ["CREATE", "CREATE"]), ("big", ["CREATE", "UPDATE"])])
def test_of_two_first_deploys_the_loser_joins_the_same_request_or_updates(api, cloud, monkeypatch, size, actions):
    create, begun = StackCommands.create, []

    def send(**db):
        begun.append(api.ok("POST", "/deploy", {"stack_name": "shop", "template": template(**db)}, 202))

    def lose_the_race(*arguments, **options):
        monkeypatch.setattr(StackCommands, "create", create)
        send(size="small")
        return create(*arguments, **options)

    monkeypatch.setattr(StackCommands, "create", lose_the_race)
    send(size=size)
    assert [one["operation"]["action"] for one in begun] == actions
    api.settle(f"/stacks/shop/{begun[0]['stack']['id']}", f"{actions[1]}_COMPLETE")
    assert [machine.size for machine in cloud.machines.values()] == [size]
