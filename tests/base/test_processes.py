import itertools
import os
from contextlib import closing

import psutil
import pytest

from ppo import InputError
from ppo.base.processes import CrashError, Process, side_by_side


def start(_):
    def work(item):
        if item == "die":
            os._exit(3)
        if item == "refuse":
            raise InputError("no")
        return 1 / item, os.getpid()

    return Process(lambda: work)


def test_results_come_in_order_and_a_child_is_replaced_after_its_calls():
    results, pids = zip(*(future.result() for future in side_by_side(start, [1, 2, 4, 5, 8], 1, 2)), strict=True)
    assert results == (1, 0.5, 0.25, 0.2, 0.125)
    assert [len(list(same)) for _, same in itertools.groupby(pids)] == [2, 2, 1]


@pytest.mark.parametrize(
    ("item", "kind", "words"),
    [("die", CrashError, "status 3"), (0, CrashError, "ZeroDivisionError"), ("refuse", InputError, "no")],
)
def test_a_failure_is_reported_and_the_other_items_are_still_done(item, kind, words):
    with closing(side_by_side(start, [item, 2], 1)) as futures:
        with pytest.raises(kind, match=words):
            next(futures).result()
        assert next(futures).result()[0] == 0.5


def test_endless_items_are_taken_only_a_little_ahead_and_closing_ends_the_children():
    items = itertools.count(1)
    with closing(side_by_side(start, items, 2, ahead=3)) as futures:
        pid = next(futures).result()[1]
    assert next(items) == 5
    assert not psutil.pid_exists(pid)
