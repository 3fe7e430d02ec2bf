"""A real worker in this process, on each broker, around a fake engine."""

import threading
import time
from types import SimpleNamespace

import pytest

from app.engine.runtime.publisher import Message
from app.state.payloads import Task
from tests.support.servers import redis_server, wait_until
from tests.workers.fake_engine import FakeEngine, publish, publisher_for, running, working
from workers.beat import Beat
from workers.broker import EMBEDDED_BROKER_URL
from workers.celery_app import make_celery
from workers.local_publisher import LocalFirstPublisher
from workers.publisher import CeleryPublisher
from workers.worker import Worker


@pytest.fixture
def engine():
    return FakeEngine()


@pytest.fixture(params=["embedded", "redis", "rabbitmq"])
def celery(request):
    if request.param == "embedded":
        yield make_celery(EMBEDDED_BROKER_URL)
    elif request.param == "rabbitmq":
        yield make_celery(request.getfixturevalue("rabbitmq").url)
    else:
        with redis_server() as redis:
            yield make_celery(redis.url)


def fail(*arguments):
    raise RuntimeError("the database is away")


def test_each_kind_of_step_reaches_the_engine(celery, engine):
    steps = [(kind, number) for number, kind in enumerate(Task)]
    with working(celery, engine):
        publisher_for(celery).publish([Message(kind, number, "label", 0) for kind, number in steps])
        wait_until(lambda: len(engine.ran) == len(steps))
    assert engine.ran == steps


def test_a_long_chain_and_a_deep_backlog_both_get_through(celery, engine):
    # With a poll interval between hops, or between prefetches, either would take many minutes.
    engine.on_run = lambda step_id: publish(celery, step_id + 1) if step_id < 299 else time.sleep(0.001)
    with working(celery, engine):
        publish(celery, 0, *range(300, 1500))
        wait_until(lambda: len(engine.ran) == 1500, timeout=60)
    assert sorted(step_id for _, step_id in engine.ran) == list(range(1500))


def test_in_one_process_a_step_overtakes_another_stacks_backlog_and_all_of_that_runs(engine):
    celery = make_celery(EMBEDDED_BROKER_URL)
    publisher_for(celery).publish([Message(Task.CHECK, number, "bulk", 0, bulk=True) for number in range(1, 200)])
    engine.on_run = lambda step_id: publish(celery, 0) if step_id == 10 else None
    with working(celery, engine):
        wait_until(lambda: len(engine.ran) == 200)
    assert [step_id for _, step_id in engine.ran].index(0) <= 12


def test_in_a_cluster_a_chain_stays_with_its_worker_and_the_rest_of_a_fan_out_does_not(engine):
    sent = []
    with redis_server() as redis:
        celery = make_celery(redis.url)
        broker = CeleryPublisher(celery)

        def through_the_broker(messages):
            sent.extend(message.step_id for message in messages)
            broker.publish(messages)

        local = LocalFirstPublisher(2, SimpleNamespace(publish=through_the_broker))
        following = {n: [(n + 1, 0)] for n in range(50)} | {50: [(51, 0.01), (52, 0), (53, 0)]}
        engine.on_run = lambda n: local.publish([Message(Task.CHECK, m, "", wait) for m, wait in following.get(n, ())])
        local.publish([Message(Task.ACTION, 99, "before the worker is up", 0)])
        worker = Worker(celery, engine, concurrency=2, lease_seconds=15, send_events=True, local=local)
        with running(worker):
            wait_until(lambda: celery.control.ping(limit=1, timeout=0.5))  # one that is sent too soon is lost
            publish(celery, 0)
            wait_until(lambda: len(engine.ran) == 55)
    assert sent == [99, 51, 53]


def test_a_countdown_is_never_early_and_overtakes_more_long_ones_than_are_prefetched(celery, engine):
    times = []
    engine.on_run = lambda step_id: times.append(time.monotonic())
    with working(celery, engine):
        publish(celery, *[1] * 20, countdown=3600)
        published = time.monotonic()
        publish(celery, 2, countdown=0.3)
        wait_until(lambda: times)
    assert engine.ran == [(Task.CHECK, 2)]
    assert times[0] - published >= 0.29


def test_a_step_that_raises_does_not_stop_the_worker(celery, engine):
    engine.on_run = fail
    with working(celery, engine):
        publish(celery, 1, 2)
        wait_until(lambda: len(engine.ran) == 2)


def test_housekeeping_goes_on_beside_a_full_pool_and_reports_the_backlog(celery, engine):
    release = threading.Event()
    engine.on_run = lambda step_id: release.wait(60)
    with working(celery, engine):
        wait_until(lambda: engine.sweeps)
        assert engine.sweeps[0] is False
        publish(celery, 1, 2, 3)
        wait_until(lambda: engine.sweeps[-1])
        renewals = engine.renewals
        wait_until(lambda: engine.renewals > renewals)
        release.set()
        wait_until(lambda: len(engine.ran) == 3 and not engine.sweeps[-1])


def test_a_stuck_sweep_does_not_hold_up_renewals(engine):
    release = threading.Event()
    engine.on_sweep = lambda: release.wait(60)
    with working(make_celery(EMBEDDED_BROKER_URL), engine):
        wait_until(lambda: engine.sweeps and engine.renewals >= 5)
        assert len(engine.sweeps) == 1
        release.set()


def test_failing_housekeeping_is_logged_once_and_repeated(engine, caplog):
    engine.on_sweep = engine.on_renew = fail
    with working(make_celery(EMBEDDED_BROKER_URL), engine):
        wait_until(lambda: len(engine.sweeps) >= 2 and engine.renewals >= 2)
    assert sorted(record.message for record in caplog.records if record.name == "workers.periodic") == [
        "lease renewal failed and will be tried again",
        "sweep failed and will be tried again",
    ]


def test_beat_fires_the_schedules_and_writes_no_file(celery, engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with working(celery, engine), running(Beat(celery)):
        wait_until(lambda: engine.ticks >= 2)
    assert not list(tmp_path.iterdir())
