import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ppo import Agent, InputError
from ppo.acting.journal import Journal
from ppo.envs import Change
from ppo.envs.adapting.attributes import apply
from ppo.storage.archive import load_archive, save_archive
from tests.runs import TINY, agent, in_file, weights
from tests.shaping_toys import Dial

DIAL = TINY | {"ENV_ID": in_file("shaping", "Dial")}
slow = pytest.mark.slow


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"ENV_ID": in_file("shaping", "dials")},
        pytest.param({"ENV_ID": in_file("shaping", "dials"), "ENV_KWARGS": {"kind": "async"}}, marks=slow),
        pytest.param({"NUM_WORKERS": 2, "MAX_POLICY_LAG": 1, "NUM_ITERATIONS": 8}, marks=slow),
        pytest.param({"ISOLATE_ENVS": True}, marks=slow),
    ],
)
def test_get_set_and_call_reach_every_copy(params):
    made, seen = agent(**DIAL | params), []

    def callback(statistics):
        if statistics["iterations"] == 1:
            made.envs.set_attr("level", [1, 2])
            seen.extend([made.envs.call("push", 5, times=2), made.envs.get_attr("level")])
            with pytest.raises(AttributeError, match="levl"):
                made.envs.set_attr("levl", 1)

    made.train(callback)
    assert seen == [(10, 10), (1, 2)]
    assert set(made.score_history[-4:]) <= {55, 60}
    assert made.score_history[0] == 0


def pushing(made, stop=None, before=lambda _: None):
    def callback(statistics):
        before(statistics["iterations"])
        made.envs.call("push", 0.5)
        made.envs.set_attr("level", np.float32(statistics["iterations"]))
        return statistics["iterations"] == stop

    made.train(callback)
    return made


LONG = DIAL | {"ENV_KWARGS": {"length": 30}, "NUM_ITERATIONS": 6, "SAVE_EVERY": 1}


@pytest.fixture(scope="module")
def whole():
    return pushing(agent(**LONG))


def test_changes_in_the_middle_of_an_episode_are_replayed_in_their_places(whole, tmp_path, capsys):
    def interrupt(iteration):
        if iteration == 4:
            raise KeyboardInterrupt

    made = pushing(agent(tmp_path, **LONG), stop=2)
    with pytest.raises(KeyboardInterrupt):  # The callback's turn is cut short, so the resume gives it another.
        pushing(Agent.resume(made.run_dir, eager=True, quiet=True), before=interrupt)
    made = pushing(Agent.resume(made.run_dir, eager=True, quiet=True))
    assert made.score_history == whole.score_history
    assert whole.score_history[0] == 12 * 0.5 + 6 * 1
    assert_array_equal(weights(made), weights(whole))
    assert Agent.resume(made.run_dir, quiet=True).envs.get_attr("bonus") == (3, 3)
    assert "fresh" not in capsys.readouterr().err


@slow
def test_a_replaced_worker_gets_the_changes_too(whole, tmp_path, capsys):
    params = LONG | {"NUM_WORKERS": 2, "ENV_KWARGS.fuse": str(fuse := tmp_path / "fuse")}
    made = pushing(agent(**params), before=lambda iteration: iteration == 4 and fuse.touch())
    assert "Replacing it" in capsys.readouterr().err
    assert_array_equal(weights(made), weights(whole))


def test_a_change_before_training_precedes_the_first_reset_and_an_object_gets_each_call_once():
    made = agent(env=(env := Dial()), **DIAL | {"NUM_ENVS": 1})
    made.envs.set_attr("level", 2)
    assert not hasattr(env, "t")
    pushing(made, stop=1)
    pushing(made, stop=2)
    assert (made.score_history[0], env.bonus) == (10, 1)


def test_a_batched_twin_gives_way_to_the_real_environments():
    made, seen = agent(**TINY), []
    made.train(lambda _: seen.append(made.envs.get_attr("g")) or made.envs.set_attr("g", 3))
    assert seen[:2] == [(10, 10), (3, 3)]


@pytest.mark.parametrize(("values", "message"), [([1, 2, 3], "3 values for 2"), (len, "cannot be kept")])
def test_what_cannot_be_set_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        agent(**DIAL).envs.set_attr("level", values)


def test_an_attribute_is_set_where_it_lives_under_a_wrapper_that_passes_attributes_on():
    class Passing(gymnasium.Wrapper):
        def __getattr__(self, name):
            return getattr(self.env, name)

    apply(Passing(inner := Dial()), Change("set", "level", 4))
    assert inner.level == 4


def test_the_journal_forgets_replaced_values_but_not_those_that_a_call_may_have_read():
    journal = Journal()
    for change in [("set", "a", 1), ("call", "f", ((), {})), *(("set", "a", value) for value in range(2, 100))]:
        journal.add(Change(*change), is_started=True)
        journal.advance(10, longest_episode=15)
    assert [change.value for _, change in journal.entries] == [1, ((), {}), 98, 99]


leaves = st.none() | st.booleans() | st.integers(-9, 9) | st.floats(allow_nan=False) | st.just("$array")
leaves |= st.builds(np.float32, st.integers(-9, 9))


@given(
    st.recursive(
        leaves, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(leaves, inner), max_leaves=6
    )
)
def test_a_value_comes_back_from_a_checkpoint_as_it_was(tmp_path_factory, value):
    journal, path = Journal(), tmp_path_factory.getbasetemp() / "journal.npz"
    journal.add(Change("set", "a", value), is_started=True)
    save_archive(path, "checkpoint", journal.snapshot())
    journal.restore(load_archive(path, "checkpoint"))
    assert repr(journal.entries[0].change.value) == repr(value)
