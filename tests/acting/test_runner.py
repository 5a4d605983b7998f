import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from ppo import RunError
from ppo.acting import episodes
from ppo.acting.episodes import EpisodeTracker
from ppo.acting.runner import Runner
from ppo.memory import Rollout
from ppo.run.planning import make_plan
from tests import toys
from tests.acting.policies import fixed_policy, roll_out
from tests.runs import toy


def test_every_stored_step_is_real_and_a_cut_episode_keeps_its_final_observation():
    rollout = roll_out(7, toys.Constant, MAX_EPISODE_STEPS=3)
    assert list(rollout.states[:, 0, 0]) == [0, 1, 2, 0, 1, 2, 0]
    assert (rollout.rewards == 1).all()
    assert not rollout.terminated.any()
    both = Rollout.joined([rollout, roll_out(7, toys.Constant, MAX_EPISODE_STEPS=4)])
    both.estimate_values(lambda states: 10 * states[:, 0])
    assert list(both.next_values[:, 1]) == [10, 20, 30, 10, 20, 30, 10]
    assert list(both.next_values[:, 2]) == [10, 20, 30, 40, 10, 20, 30]


def test_memory_holds_the_sample_and_the_environment_gets_it_clipped():
    given = []

    class Listener(toys.Constant):
        def step(self, action):
            given.append(action[0])
            return super().step(action)

    rollout = roll_out(50, Listener, output=1.0)
    samples = rollout.actions.ravel()
    assert samples.max() > 1.5
    assert_array_equal(given, samples.clip(-1, 1))
    assert_allclose(rollout.log_probs.ravel(), stats.norm.logpdf(samples, 1), atol=1e-5)


def test_scores_add_up_across_rollouts():
    plan = make_plan({"ENV_ID": toy("Constant"), "MAX_EPISODE_STEPS": 5})
    runner, tracker = Runner(plan.task, range(2)), EpisodeTracker(2)
    runner.start(tracker.ongoing)
    ended = [tracker.add(runner.collect(fixed_policy(plan.spaces), 3, index)) for index in range(2)]
    assert ended == [[], [(3, (5, 5, None)), (4, (5, 5, None))]]


@pytest.mark.parametrize(
    ("env_id", "limit", "reason"),
    [("Pendulum-v1", 100, None), (toy("Unrepeatable"), 100, "does not repeat"), ("Pendulum-v1", 10, "too long")],
)
def test_an_episode_is_replayed_or_the_reason_is_given(env_id, limit, reason, monkeypatch):
    monkeypatch.setattr(episodes, "MAX_REPLAY_STEPS", limit)
    monkeypatch.setattr("ppo.acting.replaying.MAX_REPLAY_STEPS", limit)
    plan = make_plan({"ENV_ID": env_id, "MAX_EPISODE_STEPS": 50})
    policy, first, tracker = fixed_policy(plan.spaces), Runner(plan.task, [0]), EpisodeTracker(1)
    first.start(tracker.ongoing)
    for index in range(12):
        tracker.add(first.collect(policy, 6, index))
    second = Runner(plan.task, [0])
    reasons = second.start(tracker.ongoing)
    rollout = second.collect(policy, 60, 12)
    if reason is None:
        assert reasons == set()
        assert_array_equal(rollout.states, first.collect(policy, 60, 12).states)
    else:
        assert reason in reasons.pop()
    assert [(steps, episode.length) for steps, episode in tracker.add(rollout)] == [(50 if reason else 28, 50)]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", r"Faulty \(environment 0\), at step 7 of its episode 1: observation\[2\] is NaN"),
        ("infinity", "at step 7 of its episode 1: reward is infinity"),
        ("shape", r"observation has shape \(2,\), but observation_space says \(3,\)"),
    ],
)
def test_a_bad_step_is_named(fault, message):
    with pytest.raises(RunError, match=message):
        roll_out(9, ENV_ID=toy("Faulty"), ENV_KWARGS={"fault": fault, "at": 7})


def test_environments_get_different_seeds_and_noise():
    rollout = roll_out(2, ENV_ID="Pendulum-v1")
    assert np.all(rollout.states[0, 0] != rollout.states[0, 1])
    assert np.all(rollout.actions[:, 0] != rollout.actions[:, 1])


@given(
    st.lists(st.tuples(st.integers(1, 5), st.lists(st.booleans(), min_size=1, max_size=3)), max_size=6), st.randoms()
)
def test_the_tracker_agrees_with_counting_step_by_step(rollouts, rng):
    tracker, numbers, scores, actions = EpisodeTracker(4), [0] * 4, [0] * 4, [[] for _ in range(4)]
    for steps, workers in rollouts:  # Two workers' shares of two, in any order.
        rollout, expected = Rollout(steps, 2 * len(workers), np.dtype("f"), 1), {}
        rollout.env_ids[:] = [2 * worker + row for worker in workers for row in (0, 1)]
        for b, row in enumerate(rollout.env_ids):
            rollout.episode_numbers[b] = numbers[row]
            for t in range(steps):
                rollout.rewards[t, b] = rollout.actions[t, b] = value = rng.randint(1, 9)
                scores[row], actions[row] = scores[row] + value, [*actions[row], value]
                if rng.random() < 0.3:
                    expected[t * len(rollout.env_ids) + b + 1] = (scores[row], len(actions[row]), None)
                    rollout.dones[t, b], numbers[row], scores[row], actions[row] = True, numbers[row] + 1, 0, []
        assert tracker.add(rollout) == sorted(expected.items())
        assert [[value for chunk in one.actions for value in chunk[:, 0]] for one in tracker.ongoing] == actions
