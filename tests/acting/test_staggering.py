"""Copies in lockstep are spread over the episode. `Constant` shows its episode's step, so a state is a phase."""

from contextlib import closing

import numpy as np
import pytest
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers.vector import RecordEpisodeStatistics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ppo import Agent
from ppo.acting.collectors import start_collector
from ppo.acting.staggering import Cuts
from ppo.run.planning import make_plan
from ppo.run.run import Run
from tests import toys
from tests.acting.policies import fixed_policy
from tests.runs import TINY, log, toy, train, weights

FOUR_BY_FIVE = {"SEED": 1, "NUM_ENVS": 4, "EPISODE_STEPS": 20, "NUM_WORKERS": 0, "ISOLATE_ENVS": False}
TWELVE_STEPS = {"ENV_ID": toy("Constant"), "MAX_EPISODE_STEPS": 12}
POOL = {"ENV_ID": "envpool:Pendulum-v1", "ENV_KWARGS": {"num_envs": 4, "max_episode_steps": 12}}
# Twelve steps end in the third rollout of five. So the cuts begin at step 15, and are 12 / 4 steps apart.
CUTS = [[15, 0], [18, 1], [21, 2], [24, 3]]
# A pool spends step 12 on its reset, so row 3 ends by itself at step 24.
POOL_CUTS = CUTS[:3]


def new_run(params, env=None):
    return Run(make_plan(FOUR_BY_FIVE | params, env), eager=True, bodies={})


def play(run, iterations):
    """The rollouts of a fixed policy, counted as training counts them."""
    config = run.plan.config
    policy = fixed_policy(run.plan.spaces)
    rollouts = []
    with closing(start_collector(run.task, config, run.tracker, print)) as collector:
        for _ in range(iterations):
            number = run.counters.iterations
            rollouts.append(collector.collect(policy, config.rollout_length, number, None, run.staggering.cuts))
            run.end_iteration(rollouts[-1], {})
    return rollouts


def over_time(rollouts, field):
    return np.concatenate([getattr(rollout, field) for rollout in rollouts])


def cuts_in(rollouts):
    """The step and the row of each cut."""
    return np.argwhere(over_time(rollouts, "is_partial")).tolist()


@pytest.mark.parametrize("params", [TWELVE_STEPS, {"ENV_ID": toy("Constant"), "ENV_KWARGS.ends_at": 12}])
def test_equal_episodes_are_spread_evenly_by_one_cut_each_and_only_whole_ones_score(params):
    run = new_run(params)
    rollouts = play(run, 20)
    assert cuts_in(rollouts) == CUTS
    assert rollouts[-1].last_states[:, 0].tolist() == [0, 9, 6, 3]  # 100 steps, less 16, 19, 22 and 25, modulo 12.
    assert set(run.history.scores.values) == {12}
    assert run.counters.steps == 400


def test_a_cut_bootstraps_from_the_state_that_it_reached():
    rollout = play(new_run(TWELVE_STEPS), 4)[-1]
    rollout.estimate_values(lambda states: 10 * states[:, 0])
    assert rollout.dones[0, 0]
    assert not rollout.terminated.any()
    assert rollout.states[:, 0, 0].tolist() == [3, 0, 1, 2, 3]
    assert rollout.next_values[:, 0].tolist() == [40, 10, 20, 30, 40]


def test_a_row_that_ends_by_itself_when_its_cut_is_due_keeps_its_score():
    run = new_run(TWELVE_STEPS)
    run.staggering.cuts = Cuts(start=11, episode_length=12, total_rows=4)
    assert cuts_in(play(run, 5)) == [[14, 1], [17, 2], [20, 3]]
    assert list(run.history.scores.values) == [12] * 5


@pytest.mark.parametrize(
    "params",
    [
        TWELVE_STEPS | {"STAGGER_EPISODES": False},
        TWELVE_STEPS | {"MAX_EPISODE_STEPS": 5},
        TWELVE_STEPS | {"NUM_ENVS": 1, "EPISODE_STEPS": 5},
        {"ENV_ID": "CartPole-v1", "NUM_ENVS": 16, "EPISODE_STEPS": 80},
    ],
)
def test_nothing_is_cut_where_it_cannot_help_or_is_not_wanted(params):
    assert cuts_in(play(new_run(params), 20)) == []


def test_a_vector_of_another_kind_is_left_alone():
    def make():
        return SyncVectorEnv([lambda: toys.Constant(ends_at=12)] * 4)

    assert cuts_in(play(new_run({"ENV_ID": "mine"}, make), 8)) == []


def test_a_twin_is_cut_as_its_original_is():
    pendulum = {"ENV_ID": "Pendulum-v1", "MAX_EPISODE_STEPS": 12}
    twin = play(new_run(pendulum), 6)
    original = play(new_run(pendulum | {"BATCH_ENVS": False}), 6)
    assert cuts_in(twin) == CUTS
    np.testing.assert_allclose(over_time(twin, "states"), over_time(original, "states"), atol=1e-4)


@pytest.mark.parametrize(
    "elsewhere", [{"NUM_WORKERS": 2}, pytest.param({"ISOLATE_ENVS": True}, marks=pytest.mark.long)]
)
def test_the_cuts_are_the_same_in_other_processes(elsewhere):
    here = play(new_run(TWELVE_STEPS), 6)
    there = play(new_run(TWELVE_STEPS | elsewhere), 6)
    assert cuts_in(there) == CUTS
    assert_array_equal(over_time(here, "states"), over_time(there, "states"))


def test_a_worker_that_runs_ahead_misses_no_cut():
    rollouts = play(new_run(TWELVE_STEPS | {"NUM_WORKERS": 1, "MAX_POLICY_LAG": 2}), 12)
    assert cuts_in(rollouts) == [[step + 10, row] for step, row in CUTS]


@pytest.mark.parametrize("is_isolated", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_pools_rows_are_cut_and_then_play_whole_episodes(is_isolated):
    pytest.importorskip("envpool")
    run = new_run(POOL | {"ISOLATE_ENVS": is_isolated})
    rollouts = play(run, 12)
    assert cuts_in(rollouts) == POOL_CUTS
    assert set(run.history.episode_lengths) == {12}
    assert over_time(rollouts, "dones")[26:].sum(axis=1).max() == 1
    # The state after a cut is the new episode's: a pendulum turns by 0.05 s times its new speed in the next step.
    cos, sin, speeds = over_time(rollouts, "states")[19:21, 1].T
    turn = np.angle((cos[1] + 1j * sin[1]) / (cos[0] + 1j * sin[0]))
    assert turn == pytest.approx(0.05 * speeds[1], abs=1e-5)


def test_a_pool_is_staggered_again_after_a_resume_has_restarted_its_episodes():
    pytest.importorskip("envpool")
    run = new_run(POOL)
    play(run, 8)
    assert cuts_in(play(run, 8)) == POOL_CUTS


def test_a_pool_that_is_lent_or_wrapped_is_left_alone():
    envpool = pytest.importorskip("envpool")

    def make():
        return envpool.make_gymnasium("Pendulum-v1", **POOL["ENV_KWARGS"])

    for env in (make(), lambda: RecordEpisodeStatistics(make())):
        assert cuts_in(play(new_run({"ENV_ID": "mine"}, env), 8)) == []


@given(st.integers(1, 40), st.integers(2, 300), st.integers(1, 50))
def test_each_row_is_due_once_however_time_is_divided_into_rollouts(rows, length, steps):
    cuts = Cuts(start=7, episode_length=length, total_rows=rows)
    due = [cuts.due(range(rows), now, steps) for now in range(0, cuts.end, steps)]
    assert sorted(row for by_step in due for places in by_step.values() for row in places) == list(range(rows))


def test_a_run_that_stops_while_cuts_are_pending_resumes_to_the_same_weights(tmp_path):
    constant = {"ACTOR_LR": 1e-3, "CRITIC_LR": 1e-3, "LOG_STD": -0.5}
    params = TINY | FOUR_BY_FIVE | constant | {"MAX_EPISODE_STEPS": 12}
    whole = train(tmp_path / "whole", **params | {"NUM_ITERATIONS": 7})
    stopped = train(tmp_path / "stopped", **params | {"NUM_ITERATIONS": 4})
    resumed = Agent.resume(stopped.run_dir, eager=True, quiet=True, changes={"NUM_ITERATIONS": 7})
    resumed.train()
    assert_array_equal(weights(resumed), weights(whole))
    # Four first episodes; the second of row 3, before its cut; and by step 35 one more of the rows 0, 1 and 2.
    assert len(log(resumed.run_dir, "score")) == 8
    assert log(resumed.run_dir, "score").equals(log(whole.run_dir, "score"))
