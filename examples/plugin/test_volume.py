"""Run with `pytest examples/plugin`. It needs no server, and no real time passes."""

from pathlib import Path

import pytest

from stoker.sdk.testing import TemplateError, WorkerDied, World

from .volume import Storage, Volume

TEMPLATE = Path(__file__).with_name("stack.yaml").read_text()


@pytest.fixture
def storage(tmp_path):
    return Storage(tmp_path / "volumes")


@pytest.fixture
def world(tmp_path, storage):
    with World(tmp_path, [Volume(storage)]) as world:
        yield world


def test_it_grows_in_place_and_is_replaced_to_shrink(world, storage):
    stack = world.create(TEMPLATE)
    first = stack.output("id")

    stack.update(TEMPLATE, parameters={"size": 20}).settle("UPDATE_COMPLETE")
    assert (stack.output("id"), stack.output("size")) == (first, 20)

    stack.update(TEMPLATE, parameters={"size": 5}).settle("UPDATE_COMPLETE")
    assert stack.output("id") != first
    assert [volume["size_gb"] for volume in storage.volumes()] == [5]


def test_a_crash_after_the_call_makes_no_second_volume(world, storage, monkeypatch):
    def create_and_die(*arguments, **options):
        monkeypatch.undo()
        storage.create(*arguments, **options)
        raise WorkerDied

    monkeypatch.setattr(storage, "create", create_and_die)
    stack = world.create(TEMPLATE)

    assert [volume["id"] for volume in storage.volumes()] == [stack.output("id")]


def test_a_volume_that_failed_is_still_deleted(world, storage):
    stack = world.start(TEMPLATE, parameters={"size": 5000}).settle("CREATE_FAILED")
    assert "is in error" in stack.reason

    stack.delete().settle("DELETE_COMPLETE")
    assert storage.volumes() == []


def test_a_check_notices_a_volume_that_is_gone(world, storage):
    stack = world.create(TEMPLATE)
    storage.delete(stack.output("id"))

    assert "is gone" in stack.act("CHECK").settle("CHECK_FAILED").reason
    stack.delete().settle("DELETE_COMPLETE")


def test_a_bad_size_is_refused_before_anything_runs(world):
    with pytest.raises(TemplateError, match="out of range"):
        world.start(TEMPLATE, parameters={"size": 0})
