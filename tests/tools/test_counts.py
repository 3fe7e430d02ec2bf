"""Speed is guarded by counts, which no machine can make flaky."""

import subprocess
import sys
from contextlib import closing

import pytest
from sqlalchemy import event

from app.store.db.connection import Database
from tests.support.world import hot, resource
from tools.bench.counts import counting
from tools.bench.templates import PER_MEMBER, diamond, large_group, thing


@pytest.mark.parametrize("width", [30, 300])
def test_a_resource_costs_two_tasks_and_a_fixed_number_of_statements(world, width):
    size = width + 2
    with counting(world) as create:
        stack = world.start(diamond(width))
    assert (stack.status, create.tasks) == ("CREATE_COMPLETE", 2 * size)
    assert create.statements <= 15 * size + 25

    changed = diamond(width)
    changed["resources"]["r0"] = thing("b", ["first"])
    with counting(world) as update:
        stack.update(changed)
    assert (stack.status, update.tasks) == ("UPDATE_COMPLETE", 4)  # the plan, r0's two, and a look at `last`
    assert update.statements <= 60

    with counting(world) as delete:
        stack.delete()
    assert (stack.status, delete.tasks) == ("DELETE_COMPLETE", 2 * size)
    assert delete.statements <= 17 * size + 25


@pytest.mark.parametrize("members", [3, 30])
def test_a_group_that_stays_or_grows_by_one_costs_the_same_at_any_size(world, members):
    stack = world.create(**large_group(members))
    with counting(world) as same:
        stack.update(**large_group(members))
    with counting(world) as grown:
        stack.update(**large_group(members + 1))
    assert stack.status == "UPDATE_COMPLETE"
    assert (same.tasks, grown.tasks) == (3, 2 * (PER_MEMBER + 1) + 4)
    assert same.statements <= 70


def test_waiting_for_a_signal_costs_a_task_every_few_minutes(world):
    condition = resource("OS::Heat::WaitCondition", handle={"get_resource": "handle"}, timeout=7200)
    stack = world.start(
        hot({"handle": resource("OS::Heat::WaitConditionHandle"), "ready": condition}), timeout_mins=200
    )
    world.run_for(1)
    world.ran.clear()
    world.run_for(3600)
    assert stack.status == "CREATE_IN_PROGRESS"
    assert len(world.ran) <= 12


def test_a_step_on_sqlite_takes_no_connection_from_the_pool(world):
    world.create(diamond(2))
    taken = []
    event.listen(world.database.engine, "checkout", lambda *_: taken.append(None))
    assert world.create(diamond(30)).status == "CREATE_COMPLETE"
    assert taken == []


def test_a_start_on_a_current_database_does_not_load_alembic(tmp_path):
    with closing(Database(url := f"sqlite:///{tmp_path}/stoker.db")) as database:
        database.upgrade()
    program = (
        "import sys; from app.store.db.connection import Database; "
        "Database(sys.argv[1]).upgrade(); print('alembic' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, url], text=True) == "False\n"
