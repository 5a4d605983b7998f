"""Vectors with many rows, and with a state of their own."""

import sys
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ppo import InputError
from ppo.acting.episodes import EpisodeTracker
from ppo.acting.runner import Runner
from ppo.envs import EnvSource, can_be_resumed, probe
from ppo.playing import Viewing, watch
from ppo.run.planning import make_plan
from ppo.storage.archive import load_archive, save_archive
from tests.acting.policies import fixed_policy, roll_out
from tests.group_toys import Drifters
from tests.runs import ROOT, in_file, log, train

DRIFTERS, MODES = in_file("group", "Drifters"), ["NextStep", "SameStep", "Disabled"]


def plan_of(kwargs, **params):
    return make_plan({"ENV_ID": DRIFTERS, "ENV_KWARGS": kwargs, "SEED": 1, "ISOLATE_ENVS": False} | params)


@pytest.mark.parametrize(("mode", "is_isolated"), [*((mode, False) for mode in MODES), ("SameStep", True)])
def test_a_vector_goes_on_from_a_checkpoint_as_if_it_had_never_stopped(mode, is_isolated, tmp_path):
    plan = plan_of({"mode": mode}, ISOLATE_ENVS=is_isolated)
    policy, tracker, later = fixed_policy(plan.spaces), EpisodeTracker(8), EpisodeTracker(8)
    with closing(Runner(plan.task, range(8))) as first, closing(Runner(plan.task, range(8))) as second:
        first.start(tracker.ongoing)
        tracker.add(first.collect(policy, 4, 0))
        save_archive(tmp_path / "a.npz", "checkpoint", tracker.snapshot())
        later.restore(load_archive(tmp_path / "a.npz", "checkpoint"))
        assert second.start(later.ongoing) == set()
        one, other = first.collect(policy, 9, 1), second.collect(policy, 9, 1)
    assert_array_equal(one.states, other.states)
    ended = tracker.add(one)
    assert ended == later.add(other)
    assert {episode for _, episode in ended} == {(row * (3 + row % 4), 3 + row % 4, row % 2) for row in range(8)}


@pytest.mark.parametrize(("forgets", "is_whole"), [((), True), (["np_random"], False), (["age"], False)])
def test_a_state_that_leaves_something_out_is_found(forgets, is_whole):
    assert can_be_resumed(EnvSource.find(DRIFTERS, {"forgets": forgets}, None)) is is_whole


def test_the_example_saves_its_whole_state():
    assert can_be_resumed(EnvSource.find(f"{ROOT}/examples/docking_batch.py:Harbour", {"num_envs": 4}, None))


def test_a_state_that_cannot_be_stored_is_refused_before_training():
    odd = type("Odd", (Drifters,), {"state_dict": lambda self: {"file": sys.stdin}})
    with pytest.raises(InputError, match=r"state_dict.*cannot be kept in a checkpoint"):
        roll_out(1, odd)


@pytest.mark.parametrize("mode", MODES)
def test_the_python_calls_of_an_iteration_do_not_grow_with_the_rows(mode):
    def calls(rows):
        plan, tracker, events = plan_of({"mode": mode, "num_envs": rows}), EpisodeTracker(rows), []
        runner, policy = Runner(plan.task, range(rows)), fixed_policy(plan.spaces)
        runner.start(tracker.ongoing)
        sys.settrace(trace := lambda *_: events.append(1) or trace)
        try:
            tracker.add(runner.collect(policy, 12, 0))
            tracker.snapshot()
        finally:
            sys.settrace(None)
        return len(events)

    calls(100)
    assert calls(1000) < 1.05 * calls(100)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("episodes", "rows"), [(None, range(8)), (3, range(3)), (10, [*range(8), 0, 1])])
def test_evaluation_takes_the_first_episode_of_each_row(mode, episodes, rows):
    source = EnvSource.find(DRIFTERS, {"mode": mode}, None)
    viewing = Viewing(episodes, render=False, epsilon=0.5, stochastic=True)
    results = watch(fixed_policy(probe(source).spaces), source, viewing, None, print)
    assert results["scores"] == [row * (3 + row % 4) for row in rows]
    assert results["success_rate"] == np.mean([row % 2 for row in rows])


@pytest.mark.parametrize(
    ("rows", "given", "sizes"),
    [(16, {}, (2048, 256)), (1024, {}, (24_576, 768)), (1024, {"EPISODE_STEPS": 8192}, (8192, 256))],
)
def test_sizes_that_are_not_given_follow_the_rows(rows, given, sizes):
    config = plan_of({"num_envs": rows}, **given).config
    assert (config.episode_steps, config.minibatch_size) == sizes


def test_envpool_takes_the_runs_seed():
    pytest.importorskip("envpool")
    one, same, other = (roll_out(60, ENV_ID="envpool:CartPole-v1", SEED=seed) for seed in (1, 1, 2))
    assert_array_equal(one.states, same.states)
    assert (one.states[0] != other.states[0]).all()
    ended = [episode for _, episode in EpisodeTracker(16).add(one)]
    assert ended
    assert all(episode.score == episode.length for episode in ended)


def sprint(runs_dir, quick, wins, **params):
    params |= {"ENV_ID": in_file("group", "Sprinters"), "ENV_KWARGS": {"quick": quick, "wins": wins}, "NUM_ENVS": 400}
    return train(runs_dir, eager=True, EPISODE_STEPS=2000, MINIBATCH_SIZE=2000, NUM_TRAIN_EPOCHS=1, **params)


def test_the_score_of_many_rows_is_not_that_of_the_first_to_end(tmp_path):
    sprint(tmp_path, quick=120, wins=1, NUM_ITERATIONS=2, EXP_NAME="run")
    figures = log(tmp_path / "Sprinters" / "run", "loss")[["score", "success_rate", "episode_length"]]
    # After 5 steps only the 120 wins have ended, and after 10 the 280 losses too.
    np.testing.assert_allclose(figures, [[np.nan] * 3, [0.3, 0.3, 0.3 * 2 + 0.7 * 10]])


@pytest.mark.parametrize(("quick", "wins", "iterations"), [(120, 1, 3), (300, 2, 3), (400, 2, 1)])
def test_the_first_rows_to_end_do_not_meet_the_threshold_alone(quick, wins, iterations, tmp_path):
    sprint(tmp_path, quick, wins, NUM_ITERATIONS=3, SCORE_THRESHOLD=0.9, EXP_NAME="run")
    assert len(log(tmp_path / "Sprinters" / "run", "loss")) == iterations
