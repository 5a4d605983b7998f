"""The values that copies have in common, among objects that answer oddly when they are looked at."""

import numpy as np
import pytest

from ppo.envs.checking.fingerprint import fingerprint


class Indexer:
    """Like DeepMind Control's named arrays, it has slots, and passes every other name on."""

    __slots__ = ("calls", "unset")

    def __init__(self):
        self.calls = 0

    def __getattr__(self, name):
        return np.zeros(3)


class Unbound:
    """Like a lazy proxy, it raises at any question."""

    def __getattribute__(self, name):
        raise RuntimeError(name)


@pytest.mark.parametrize("make_odd", [Indexer, Unbound])
def test_an_odd_object_does_not_hide_what_else_is_shared(make_odd):
    class Task:
        odd = make_odd()
        count = 7

    assert fingerprint(Task(), None)["Task.count"] == "7"


def test_a_value_in_a_slot_is_seen():
    class Task:
        indexer = Indexer()

    Task.indexer.calls = 5
    assert fingerprint(Task(), None)["Task.indexer.calls"] == "5"
