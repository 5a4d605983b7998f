"""Each twin but PyBullet's against Gymnasium's own environment, from the same seeds and actions."""

import itertools

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo.envs import EnvSource
from ppo.envs.stepping.singles import Singles
from ppo.envs.twins import mujoco_batch as batched
from ppo.run.planning import make_plan
from tests.acting.policies import collected, fixed_policy
from tests.envs.batches import training_batch
from tests.runs import trained_policy

WALKERS = [f"{name}-v5" for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant", "Humanoid", "Swimmer")]


def batch_of(env_id, kwargs, limit=None):
    source = EnvSource.find(env_id, kwargs, limit)
    return training_batch(source, 2)


def compare(env_id, kwargs, limit, policy=None):
    """Returns how the episodes ended, and their mean reward a step."""
    batch, seeds, endings, rewards = batch_of(env_id, kwargs, limit), itertools.count(), [], []
    assert not isinstance(batch, Singles)
    references = [gymnasium.make(env_id, max_episode_steps=limit, **kwargs) for _ in range(2)]
    (space := references[0].action_space).seed(0)

    def reset(row):
        (frame,) = batch.reset(np.array([row]), [seed := next(seeds)])
        assert_array_equal(frame, references[row].reset(seed=seed)[0].astype("f"))
        return frame

    frames = [reset(0), reset(1)]
    while len(endings) < 4:
        actions = np.array([policy.act(frame) if policy else space.sample() for frame in frames])
        step = batch.step(actions)
        for row, reference in enumerate(references):
            observation, reward, terminated, truncated, info = reference.step(actions[row])
            assert_allclose(step.frames[row], observation.astype("f"), atol=1e-5, rtol=0)
            assert (step.terminated[row], step.truncated[row]) == (terminated, truncated)
            numbers = {name: value for name, value in info.items() if np.ndim(value) == 0} | {"reward": reward}
            assert {**step.infos.row(row), "reward": step.rewards[row]} == pytest.approx(numbers, abs=1e-5, rel=0)
            frames[row] = reset(row) if terminated or truncated else step.frames[row]
            endings += ["fell" if terminated else "cut"] * (terminated or truncated)
            rewards.append(reward)
    return endings, np.mean(rewards)


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "CartPole-v1", *WALKERS])
def test_a_twin_is_its_reference_under_random_actions(env_id):
    endings, _ = compare(env_id, {}, 150)
    assert ("fell" in endings) == (env_id not in ("Pendulum-v1", "HalfCheetah-v5", "Swimmer-v5"))


@pytest.mark.parametrize("env_id", ["Pendulum-v1", *WALKERS])
def test_a_twin_is_its_reference_under_a_trained_policy(env_id):
    assert compare(env_id, {}, 200, trained_policy(env_id))[1] > compare(env_id, {}, 30)[1]


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [
        ("Hopper-v5", {"healthy_state_range": [-1, 1], "healthy_reward": 3, "frame_skip": 2}),
        ("Walker2d-v5", {"terminate_when_unhealthy": False, "exclude_current_positions_from_observation": False}),
        ("HalfCheetah-v5", {"forward_reward_weight": 2, "ctrl_cost_weight": 1, "reset_noise_scale": 0.3}),
        ("Ant-v5", {"include_cfrc_ext_in_observation": False, "contact_force_range": (-3, 2)}),
        ("Ant-v5", {"healthy_z_range": (0.5, 0.9), "contact_cost_weight": 0.1}),
        ("Humanoid-v5", {"include_cinert_in_observation": False, "contact_cost_range": (0.01, 0.1)}),
    ],
)
def test_a_twin_follows_the_arguments_that_it_knows(env_id, kwargs):
    compare(env_id, kwargs, 40)


@pytest.mark.parametrize(
    ("env_id", "kwargs"),
    [("Pendulum-v1", {"g": 1}), ("CartPole-v1", {"sutton_barto_reward": True}), ("Ant-v5", {"main_body": 2})],
)
def test_other_arguments_get_gymnasiums_own(env_id, kwargs):
    assert isinstance(batch_of(env_id, kwargs), Singles)


@pytest.mark.parametrize("env_id", ["Hopper-v5", "Humanoid-v5"])
def test_the_number_of_threads_changes_no_bit(env_id, monkeypatch):
    plan, rollouts = make_plan({"ENV_ID": env_id, "SEED": 1, "NUM_ENVS": 6}), []
    for threads in (1, 3):
        monkeypatch.setattr(batched, "physics_threads", lambda _, threads=threads: threads)
        rollouts.append(collected(plan, fixed_policy(plan.spaces), 40))
    assert rollouts[0].dones.any()
    assert_array_equal(rollouts[0].states, rollouts[1].states)
    assert_array_equal(rollouts[0].rewards, rollouts[1].rewards)
