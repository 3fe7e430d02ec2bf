"""The threads of `stoker up` take turns, and never hold one another up for long."""

import sys
import threading
import time
from contextlib import contextmanager

from tests.support.servers import wait_until
from workers import pool


@contextmanager
def turns(limit):
    started = pool.Turns(limit)
    started.start()
    try:
        yield started
    finally:
        started.stop()


def test_tasks_that_end_within_a_turn_run_one_at_a_time_and_in_order(monkeypatch):
    monkeypatch.setattr(pool, "TURN_SECONDS", 3600)
    journal = []

    def task(number):
        journal.append(number)
        time.sleep(0.001)
        journal.append(number)

    with turns(8) as threads:
        for number in range(50):
            threads.submit(lambda number=number: task(number))
        wait_until(lambda: len(journal) == 100)
    assert journal == sorted(journal)


def test_tasks_that_wait_fill_every_thread_and_no_more_however_they_arrive():
    released, waiting = threading.Event(), []

    def task():
        waiting.append(None)
        if len(waiting) == 1:
            threads.submit(task)  # from inside a turn, which then does not end
        released.wait()

    with turns(4) as threads:
        threads.submit(task)
        wait_until(lambda: len(waiting) == 2)
        for _ in range(4):
            threads.submit(task)
        wait_until(lambda: len(waiting) >= 4)
        time.sleep(10 * pool.TURN_SECONDS)
        at_once = len(waiting)
        released.set()
        wait_until(lambda: len(waiting) == 6)
    assert at_once == 4


def test_a_task_that_exits_takes_no_thread_away():
    ran = threading.Event()
    with turns(1) as threads:
        threads.submit(sys.exit)
        threads.submit(ran.set)
        assert ran.wait(60)
