import itertools
import os
import threading
import time
from contextlib import closing

import psutil
import pytest

from ppo import InputError
from ppo.base.processes import CrashError, Process, side_by_side


def start(_):
    """A child that returns the reciprocal of each item and its own pid, or fails in the way that the item names."""

    def work(item):
        if item == "die":
            os._exit(3)
        if item == "refuse":
            raise InputError("no")
        return 1 / item, os.getpid()

    return Process(lambda: work)


def test_results_come_in_order_and_a_child_is_replaced_after_its_calls():
    futures = side_by_side(start, [1, 2, 4, 5, 8], at_once=1, calls_each=2)
    results = [future.result() for future in futures]
    assert [reciprocal for reciprocal, _ in results] == [1, 0.5, 0.25, 0.2, 0.125]
    pids = [pid for _, pid in results]
    assert [len(list(same)) for _, same in itertools.groupby(pids)] == [2, 2, 1]


@pytest.mark.parametrize(
    ("item", "kind", "words"),
    [("die", CrashError, "status 3"), (0, CrashError, "ZeroDivisionError"), ("refuse", InputError, "no")],
)
def test_a_failure_is_reported_and_the_other_items_are_still_done(item, kind, words):
    with closing(side_by_side(start, [item, 2], at_once=1)) as futures:
        with pytest.raises(kind, match=words):
            next(futures).result()
        assert next(futures).result()[0] == 0.5


def test_endless_items_are_taken_only_a_little_ahead_and_closing_ends_the_children():
    items = itertools.count(1)
    with closing(side_by_side(start, items, at_once=2, ahead=3)) as futures:
        pid = next(futures).result()[1]
    assert next(items) == 5
    assert not psutil.pid_exists(pid)


def test_asking_where_a_child_is_does_not_take_a_result_that_waits(tmp_path):
    has_begun = tmp_path / "the second call has begun"

    def work(number):
        if number == 2:
            has_begun.touch()
            threading.Event().wait()
        return number

    child = Process(lambda: work, grace=0.1)
    try:
        child.send("__call__", 1)
        child.send("__call__", 2)
        while not has_begun.exists():
            time.sleep(0.01)
        assert child.stack().startswith(("It was at:", "It is stuck"))
        assert child.answer() == 1
    finally:
        child.stop()
