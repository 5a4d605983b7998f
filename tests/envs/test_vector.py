import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from gymnasium.wrappers import TimeLimit

from ppo.acting.episodes import EpisodeTracker
from tests import toys
from tests.acting.policies import roll_out
from tests.runs import log, train


def vector(mode):
    makers = [lambda: TimeLimit(toys.Constant(), 3), lambda: toys.Constant(ends_at=2)]
    return SyncVectorEnv(makers, autoreset_mode=mode)


# Wrapped, it is a vector that we know nothing about.
@pytest.mark.parametrize("wrap", [lambda env: env, VectorWrapper])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_autoreset_mode_gives_the_same_real_transitions(mode, wrap):
    rollout = roll_out(9, lambda: wrap(vector(mode)))
    rollout.estimate_values(lambda states: states[:, 0])
    for row, cycle in enumerate([[0, 1, 2], [0, 1]]):
        real = rollout.is_real[:, row]
        assert list(rollout.states[real, row, 0][:6]) == (cycle * 3)[:6]
    assert list(rollout.next_values[rollout.is_real[:, 0], 0][:6]) == [1, 2, 3] * 2
    assert (rollout.samples(rollout.rewards) == 1).all()
    assert {episode[:2] for _, episode in EpisodeTracker(2).add(rollout)} == {(3, 3), (2, 2)}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_success_is_read_in_each_mode(mode):
    rollout = roll_out(4, lambda: SyncVectorEnv([lambda: toys.Cue("discrete")] * 2, autoreset_mode=mode))
    assert (rollout.successes == (rollout.rewards == 0)).all()
    assert 0 < rollout.successes.mean() < 1


@pytest.mark.slow
def test_a_native_vector_learns_and_is_evaluated(tmp_path):
    params = {"NUM_ITERATIONS": 30, "EPISODE_STEPS": 512, "NUM_TRAIN_EPOCHS": 8, "ACTOR_LR": 3e-3, "EVAL_EVERY": 30}
    made = train(tmp_path, lambda: gymnasium.make_vec("CartPole-v1", 8, "vector_entry_point"), **params)
    scores = log(made.run_dir, "score")
    assert np.array_equal(scores.scores, scores.length)
    assert log(made.run_dir, "eval")["mean"][0] > 100
