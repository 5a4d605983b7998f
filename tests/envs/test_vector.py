import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorWrapper
from gymnasium.wrappers import NormalizeObservation, TimeLimit
from gymnasium.wrappers import vector as vectors
from numpy.testing import assert_array_equal

from ppo import InputError
from ppo.acting.episodes import EpisodeTracker
from ppo.envs import EnvSource, probe
from ppo.playing import Viewing, watch
from ppo.run.planning import make_plan
from tests import toys
from tests.acting.policies import fixed_policy, roll_out
from tests.runs import in_file, log, train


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


def test_an_async_vector_without_shared_memory_stores_only_real_steps():
    made = AsyncVectorEnv([lambda: toys.Constant(ends_at=2)] * 2, shared_memory=False)
    for steps in (8, 9):  # The first rollout ends with an episode, which this vector remembers through a reset.
        rollout = roll_out(steps, made)
        assert rollout.samples(rollout.rewards).tolist() == [1] * len(rollout) != []
        assert {episode[:2] for _, episode in EpisodeTracker(2).add(rollout)} == {(2, 2)}
    made.close()


@pytest.mark.parametrize("mode", AutoresetMode)
def test_infos_may_be_a_list(mode):
    rollout = roll_out(
        6, lambda: vectors.DictInfoToList(SyncVectorEnv([lambda: toys.Cue("discrete")] * 2, autoreset_mode=mode))
    )
    assert_array_equal(rollout.samples(rollout.successes), rollout.samples(rollout.rewards) == 0)


@pytest.mark.parametrize(
    ("make", "key"),
    [
        (lambda: vectors.NormalizeObservation(gymnasium.make_vec("Pendulum-v1", 2)), "NORMALIZE_OBSERVATIONS"),
        (lambda: VectorWrapper(vectors.NormalizeReward(gymnasium.make_vec("Pendulum-v1", 2))), "SCALE_REWARDS"),
        (lambda: gymnasium.make_vec("Pendulum-v1", 2, "sync", wrappers=[NormalizeObservation]), "NORMALIZE_OBS"),
        (lambda: gymnasium.make_vec("Pendulum-v1", 2, "async", wrappers=[NormalizeObservation]), "NORMALIZE_OBS"),
        (lambda: TimeLimit(type("Mine", (NormalizeObservation,), {})(toys.Constant()), 5), "NORMALIZE_OBS"),
    ],
)
def test_running_statistics_are_refused_however_they_are_nested(make, key):
    with pytest.raises(InputError, match=f"running statistics.*{key}"):
        make_plan({"ENV_ID": "mine", "ISOLATE_ENVS": False}, make)


def test_reset_steps_enter_no_statistic_even_where_a_rollout_holds_nothing_else():
    made = train(ENV_ID=in_file("group", "Paid"), EPISODE_STEPS=2, NUM_ITERATIONS=8, GAMMA=0.5, ADAPT=False, eager=True)
    returns = made.get_state()["learner"]["returns"]["moments"]
    assert (returns["count"], made.statistics["steps"], made.score_history) == (16, 16, [4, 12] * 2)
    assert returns["mean"] == pytest.approx(2 * np.mean([1, 1.5, 1.75, 1.875]))
    longer = train(
        ENV_ID=in_file("group", "Paid"), EPISODE_STEPS=20, NUM_ITERATIONS=1, GAMMA=0.5, ADAPT=False, eager=True
    )
    assert longer.get_state()["learner"]["returns"]["moments"]["mean"] == pytest.approx(returns["mean"])


@pytest.mark.parametrize("frames", [1, 2])
def test_evaluation_gives_every_row_its_own_action(frames):
    source = EnvSource.find(in_file("group", "Opposites"), {}, None)
    policy = fixed_policy(probe(source).spaces, frames=frames)
    policy.snapshot()["layers"][0]["kernel"][-2:] = np.eye(2)  # Each row names its own number.
    assert watch(policy, source, Viewing(2, render=False), None, print)["scores"] == [4, 4]
