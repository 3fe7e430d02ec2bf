"""Lost messages, dead workers and frozen workers."""

import pytest

from app.contract import Kind, Property, ResourceFailed, ResourceType, Retry
from app.engine.dispatcher import Engine
from app.engine.model.steps import MOST_TAKEOVERS
from app.store.queries import steps
from app.store.schema import tables
from tests.support.cloud import server
from tests.support.world import hot, resource


class Killed(BaseException):
    """Not an Exception, so the engine gets no chance to tidy up."""


def kill_on(cloud, what, times=1):
    remaining = [times]

    def hook(seen, machine):
        if seen == what and remaining[0]:
            remaining[0] -= 1
            raise Killed

    cloud.on_call = hook


def test_the_database_alone_is_enough_to_carry_on(world, cloud):
    world.drop_rate = 1.0
    stack = world.start(hot({"a": server(), "b": server(["a"])}))
    world.drop_rate = 0.0
    world.run_for(15)
    world.restart()

    stack.settle("CREATE_COMPLETE")
    assert cloud.calls("boot") == ["a", "b"]


def test_doubled_messages_do_nothing_twice(world, cloud):
    world.double_rate, world.shuffled = 1.0, True
    stack = world.create(hot({"a": server(), "b": server(["a"])}))

    assert cloud.calls("boot") == ["a", "b"] and len(stack.events()) == 6


def test_a_request_is_accepted_while_the_broker_is_down(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(world, "publish", lambda messages: 1 / 0)
        stack = world.start(hot({"a": server()}))

    stack.settle("CREATE_COMPLETE")


def test_a_crash_between_the_providers_reply_and_the_commit_makes_no_duplicate(world, cloud):
    kill_on(cloud, "boot")
    stack = world.start(hot({"a": server()}))
    with pytest.raises(Killed):
        stack.settle()
    world.restart()

    stack.settle("CREATE_COMPLETE")

    assert cloud.calls("boot") == ["a"] and list(cloud.machines) == [stack["a"].physical_id]


def test_delete_finds_what_a_crashed_create_never_recorded(world, cloud):
    kill_on(cloud, "boot")
    stack = world.start(hot({"a": server()}))
    with pytest.raises(Killed):
        stack.settle()

    stack.delete().settle("DELETE_COMPLETE")

    assert not cloud.machines


def freeze_before_booting(world, cloud, meanwhile):
    """The first worker stops just before its call reaches the provider, and goes on after `meanwhile`."""
    boot = cloud.boot

    def late(*arguments):
        cloud.boot, world.engine = boot, Engine(world.runtime)
        meanwhile()
        return boot(*arguments)

    cloud.boot = late


def test_a_frozen_worker_cannot_commit_and_its_duplicate_is_removed(world, cloud):
    stack = world.start(hot({"a": server()}))
    freeze_before_booting(world, cloud, world.run_until_idle)

    world.run_until_idle()

    assert cloud.calls("boot") == ["a", "a"]
    assert list(cloud.machines) == [stack["a"].physical_id] == ["m1"]
    assert world.count(tables.resources) == 1


@pytest.mark.parametrize(("policy", "left"), [("Delete", []), ("Retain", ["m1"])])
def test_a_duplicate_made_after_the_stack_was_deleted_is_removed(world, cloud, policy, left):
    stack = world.start(hot({"a": {**server(), "deletion_policy": policy}}))
    freeze_before_booting(world, cloud, lambda: stack.settle("CREATE_COMPLETE").delete().settle("DELETE_COMPLETE"))

    world.run_until_idle()

    assert cloud.calls("boot") == ["a", "a"] and list(cloud.machines) == left


@pytest.mark.parametrize(("refusals", "left"), [(3, []), (1000, ["m2"])])
def test_the_delete_of_a_duplicate_whose_stack_is_gone_is_tried_for_an_hour(world, cloud, refusals, left):
    tries = []

    def refuse(what, machine):
        if what == "delete" and machine.id == "m2":
            tries.append(world.now)
            if len(tries) <= refusals:
                cloud.machines[machine.id] = machine
                raise ResourceFailed("it is locked")

    cloud.on_call = refuse
    stack = world.start(hot({"a": server()}))
    freeze_before_booting(world, cloud, lambda: stack.settle("CREATE_COMPLETE").delete().settle("DELETE_COMPLETE"))

    world.run_until_idle()

    assert (list(cloud.machines), len(tries)) == (left, min(refusals + 1, 60))
    assert world.count(tables.steps) == 0


def test_a_call_that_timed_out_is_looked_into_later(world, cloud):
    def time_out(what, machine):
        if what == "boot":
            raise TimeoutError("no reply")

    cloud.on_call = time_out
    stack = world.start(hot({"a": server()})).settle("CREATE_FAILED")
    world.run_until_idle()

    assert "TimeoutError: resources.a: no reply" in stack.row.reason
    assert not cloud.machines


def test_a_transient_fault_is_retried_when_the_type_says(world, cloud):
    def busy(what, machine):
        cloud.on_call = lambda *_: None
        raise Retry("busy", after=40)

    cloud.on_call, began = busy, world.now
    world.create(hot({"a": server()}))

    assert cloud.calls("boot") == ["a"] and world.now - began == pytest.approx(40, abs=0.1)


def test_a_renewed_lease_is_not_taken_over(world, cloud):
    def slow_call(what, machine):
        for _ in range(10 if what == "boot" else 0):
            world.run_for(5)
            world.engine.renew_leases()

    cloud.on_call = slow_call
    stack = world.create(hot({"a": server()}))

    assert not stack["a"].outcome_unknown


def test_a_step_that_keeps_killing_its_worker_fails_its_resource(world, cloud):
    stack = world.create(hot({"a": server()}))
    kill_on(cloud, "resize", times=100)
    stack.update(hot({"a": server(size="big")}))
    for _ in range(MOST_TAKEOVERS):
        with pytest.raises(Killed):
            stack.settle()

    stack.settle("UPDATE_FAILED")
    assert "WorkerLost: resources.a" in stack.row.reason


def test_such_a_step_does_not_take_with_it_those_that_ran_beside_it(world, cloud):
    def resize(what, machine):
        if what == "resize" and machine.name == "poison":
            raise Killed
        if what == "resize":
            world.run_for(0.1)  # while the provider answers, another thread of the worker runs what is due

    neighbour, stack = world.create(hot({"a": server()})), world.create(hot({"poison": server()}))
    cloud.on_call = resize
    neighbour.update(hot({"a": server(size="big")}))
    stack.update(hot({"poison": server(size="big")}))
    for _ in range(MOST_TAKEOVERS):
        with pytest.raises(Killed):
            world.run_until_idle()

    stack.settle("UPDATE_FAILED")
    neighbour.settle("UPDATE_COMPLETE")
    assert cloud.calls("resize").count("a") > 1


class Bucket(ResourceType):
    """Known by its name alone."""

    name = "Sim::Bucket"
    properties = {"fail": Property(Kind.BOOLEAN, "Fail.")}

    def __init__(self):
        self.names = set()

    def find_created(self, ctx):
        return sorted(self.names)

    def handle_create(self, ctx):
        if ctx.properties["fail"]:
            raise ResourceFailed("over quota")
        self.names.add("logs")
        ctx.physical_id = "logs"

    def handle_delete(self, ctx):
        self.names.discard(ctx.physical_id)


def test_what_a_successor_made_under_a_natural_key_is_no_duplicate(world):
    world.restart([bucket := Bucket()])
    stack = world.start(hot({"a": resource(Bucket.name, fail=True)})).settle("CREATE_FAILED")

    stack.update(hot({"a": resource(Bucket.name)})).settle("UPDATE_COMPLETE")
    world.run_until_idle()

    assert bucket.names == {"logs"}


def test_a_second_message_finds_nothing_to_claim_while_the_first_runs(world, cloud):
    stack, calls = world.start(hot({"vm": resource("Sim::Server")})), []
    [(_, _, message)] = world.queue

    def deliver_again(what, _):
        calls.append(what)
        if len(calls) == 1:
            Engine(world.runtime).run(message.task, message.step_id)

    cloud.on_call = deliver_again
    world.step()

    assert len(calls) == len(cloud.machines) == 1 and stack.settle("CREATE_COMPLETE")


def test_only_the_latest_claim_can_lock_its_step(world):
    world.start(hot({"vm": resource("Sim::Server")}))
    [(_, _, message)], writer = world.queue, world.database.writer
    first, _ = steps.claim(writer, message.step_id, message.task, "frozen", 15, ticket=1)
    world.now += 16
    second, _ = steps.claim(writer, message.step_id, message.task, "other", 15, ticket=2)

    assert steps.lock(writer, first) is None and steps.reschedule(writer, first, 0) == []
    assert steps.lock(writer, second).takeovers == 1
