"""What `--embedded` says and refuses. tests/e2e/test_embedded_commands.py has it at work."""

from app.service.inspect.unattended import Need, has_cluster, needs_of
from app.service.requests.compose import StackRequest
from app.store.queries import processes
from stoker.state import StateFolder
from tests.cli.terminal import write
from tests.support.cloud import server
from tests.support.groups import indexed_group, scaling_group, site
from tests.support.world import ADMIN, as_files, hot, resource


def needs(world, template, **request):
    return needs_of(world.stack_commands.validate(ADMIN, StackRequest(template=template, **request)))


def test_what_needs_a_lasting_server_is_found_at_any_depth(world):
    group = {"get_resource": "web"}
    inner = site(
        scaling_group(group={"self_healing": {}}),
        nightly=resource("Stoker::ScheduledAction", group=group),
        tracking=resource("Stoker::TargetTracking", group=group),
    )
    assert needs(world, hot({"inner": resource("inner.yaml")}), files=as_files(inner=inner)) == {
        Need.HEALING: ["web"],
        Need.SIGNALS: ["up", "down"],
        Need.SCHEDULES: ["nightly"],
        Need.METRICS: ["tracking"],
    }
    assert needs(world, hot({"web": indexed_group(rolling={"max_batch_size": 1})})) == {}


def test_a_cluster_is_told_from_stoker_up_and_from_one_that_has_stopped(world):
    for role in ("worker", "api"):
        processes.beat(world.database, role, "up")
    assert not has_cluster(world.database.reader)
    processes.beat(world.database, "worker", "one of many")
    assert has_cluster(world.database.reader)
    world.run_for(60)
    assert not has_cluster(world.database.reader)


def test_it_uses_the_server_that_holds_its_state_folder_and_still_waits(stoker, world, tmp_path):
    state = StateFolder(tmp_path / "state")
    with state.locked():
        state.announce(world.settings.public_url)
        done = stoker.run(f"stack create shop -t {write('shop.yaml', hot({'db': server()}))} --embedded")
    assert world.settings.public_url in done.err and "shop  CREATE_COMPLETE" in done.out
    assert not state.has_database


def test_it_makes_no_key_for_a_shared_database_and_takes_no_url(stoker, monkeypatch, tmp_path):
    monkeypatch.setenv("STOKER_DATABASE_URL", f"sqlite:///{tmp_path}/shared.db")
    assert "set STOKER_SECRET_KEY" in stoker.refused("stack list --embedded")
    assert "does not take --url" in stoker.refused("stack list --embedded --url http://127.0.0.1:1")
    assert not (tmp_path / "shared.db").exists()
