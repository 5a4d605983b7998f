import importlib

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo.envs import EnvSource
from ppo.envs.making.copies import make_env
from ppo.envs.stepping.singles import Singles
from ppo.envs.twins.bullet_batch import BatchedRobots
from tests.acting.policies import roll_out
from tests.envs.batches import training_batch
from tests.runs import trained_policy

ROBOTS = ["Hopper", "Walker2D", "HalfCheetah", "Ant", "Humanoid"]
OTHERS = [
    *("InvertedPendulum", "InvertedDoublePendulum", "InvertedPendulumSwingup", "Reacher", "Pusher", "Thrower"),
    *("HumanoidFlagrun", "HumanoidFlagrunHarder"),
]
LEGACY = [
    ("CartPoleBulletEnv-v1", {}),
    ("CartPoleContinuousBulletEnv-v0", {}),
    ("MinitaurBulletEnv-v0", {}),
    ("RacecarBulletEnv-v0", {}),
    ("RacecarBulletEnv-v0", {"isDiscrete": True}),
    ("KukaBulletEnv-v0", {}),
    ("KukaBulletEnv-v0", {"isDiscrete": True}),
]


@pytest.mark.parametrize("actor", ["random", "trained"])
@pytest.mark.parametrize("robot", ROBOTS)
@pytest.mark.slow
def test_a_batched_robot_is_the_reference(robot, actor):
    env_id, limit = f"{robot}BulletEnv-v0", 120
    source = EnvSource.find(env_id, {}, limit)
    batch = training_batch(source, 2)
    assert isinstance(batch, BatchedRobots)
    importlib.import_module("pybullet_envs_gymnasium")
    references = [gymnasium.make(env_id, max_episode_steps=limit) for _ in range(2)]
    for reference in references:
        reference.reset()  # Its very first episode is unlike any other.
    rng = np.random.default_rng(0)
    policy = trained_policy(env_id) if actor == "trained" else None

    states, ended, episodes = np.zeros((2, *references[0].observation_space.shape), "f"), [0, 1], 0
    for t in range(3 * limit + 5):
        if ended:
            states[ended] = batch.reset(ended, [10 * t + row for row in ended])
            assert_allclose(states[ended], [references[row].reset(seed=10 * t + row)[0] for row in ended], atol=1e-5)
        random = rng.uniform(-1, 1, (2, *references[0].action_space.shape)).astype("f")
        actions = np.array([policy.act(state) for state in states]) if policy else random
        step = batch.step(actions)
        expected = list(zip(*(env.step(action) for env, action in zip(references, actions, strict=True)), strict=True))
        assert_allclose(step.frames, expected[0], atol=1e-5, rtol=0)
        assert_allclose(step.rewards, expected[1], atol=1e-5, rtol=0)
        assert_array_equal([step.terminated, step.truncated], expected[2:4])
        states, ended = step.frames, np.flatnonzero(step.terminated | step.truncated).tolist()
        episodes += len(ended)
    assert episodes >= 6
    for env in (batch, *references):
        env.close()


def test_the_key_turns_batching_off():
    source = EnvSource.find("HopperBulletEnv-v0", {}, None)
    assert isinstance(training_batch(source, 1, may_replace=False), Singles)


@pytest.mark.parametrize(("env_id", "kwargs"), [(f"{name}BulletEnv-v0", {}) for name in ROBOTS + OTHERS] + LEGACY)
@pytest.mark.slow
def test_every_task_collects_repeats_and_renders_in_silence(env_id, kwargs, capfd):
    first, second = (roll_out(8, ENV_ID=env_id, ENV_KWARGS=kwargs, MAX_EPISODE_STEPS=5) for _ in range(2))
    # PyBullet's Pusher, and so perhaps its twin Thrower, does not always move alike from the same start.
    repeatable = 1 if env_id.startswith(("Pusher", "Thrower")) else 8
    assert_array_equal(first.states[:repeatable], second.states[:repeatable])
    assert (first.states[1, 0] != first.states[1, 1]).any()
    with make_env(EnvSource.find(env_id, kwargs, None), "rgb_array") as env:
        env.reset(seed=0)
        frame = env.render()
    assert (frame.shape, frame.dtype) == ((240, 320, 3), np.uint8)
    assert len(np.unique(frame)) > 3
    assert capfd.readouterr() == ("", "")


def test_kuka_reports_whether_it_lifted_the_block():
    with make_env(EnvSource.find("KukaBulletEnv-v0", {"isDiscrete": True}, None)) as env:
        assert env.action_space.n == 7
        env.reset(seed=0)
        assert env.step(0)[4] == {"is_success": False}
        task = env.unwrapped
        task._client.resetBasePositionAndOrientation(task._env.blockUid, (2, 0, 1), (0, 0, 0, 1))
        _, reward, _, _, info = env.step(0)
    assert reward > 9000
    assert info == {"is_success": True}


def test_racecars_own_time_limit_truncates():
    memory = roll_out(21, ENV_ID="RacecarBulletEnv-v0", NUM_ENVS=1)
    assert (memory.dones[:, 0].nonzero()[0].tolist(), memory.terminated.any()) == ([20], False)
