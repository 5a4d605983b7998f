"""A step in which the simulation blew up counts for nothing."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.robots import Walk
from tests.acting.policies import collected
from tests.robots.samples import A1, written
from tests.runs import TINY, agent, log, toy, train

KICK = """
def kick(robots):
    '''After an episode's third step, throw the robot forwards. So the fourth blows up.'''
    robots.engine.qvel[robots.age == 3, 0] = {speed}
    return robots.age * 0.0

def steps(robots):
    return robots.age * 0.0 + 1
"""


def kicked(folder, speed):
    """The kick comes after the terms have read the base's velocity."""
    terms = written(folder, KICK.format(speed=speed), "kick.py")
    return A1 | {"endings": {f"{terms}:kick": None}, "rewards": {f"{terms}:steps": 1.0}}


@pytest.mark.parametrize("rows", [1, 2])
def test_a_robot_that_is_too_fast_has_blown_up_before_mujoco_notices(rows):
    with closing(Walk(rows, **A1)) as walk:
        walk.reset(seed=0)
        walk.engine.qvel[0, 0] = 5000
        observations, rewards, terminated, _, info = walk.step(np.zeros(walk.action_space.shape))
    assert info["blew_up"].tolist() == terminated.tolist() == [True, False][:rows]
    assert rewards[0] == 0
    assert np.abs(observations["truth"]).max() < 10


@pytest.mark.parametrize("is_batched", [True, False])
@pytest.mark.parametrize("speed", [5e3, 1e12])
def test_it_enters_no_statistic(speed, is_batched, tmp_path):
    params = {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": kicked(tmp_path, speed), "BATCH_ENVS": is_batched}
    made = train(tmp_path, **params | TINY | {"NUM_ITERATIONS": 1, "EPISODE_STEPS": 20})
    assert list(made._run.history.episode_lengths) == [3] * 4
    assert made.statistics["steps"] == (12 if is_batched else 16)  # The batch spends a step on each reset.
    assert (1 / made.critic.standardise.inverse_std.numpy()).max() < 20
    task_log = log(made.run_dir, "task")
    assert task_log.filter(like="reward/").filter(like="steps").to_numpy().tolist() == [[1]]
    assert task_log.filter(like="blew_up").empty
    assert np.nanmax(np.abs(task_log.to_numpy())) < 100


def test_no_return_reaches_into_it():
    made = agent(ENV_ID=toy("Constant"), **TINY, SCALE_REWARDS=False, CRITIC_HU=[], GAMMA=0.5, LAMBDA=1)
    made.critic.named_variables()["output/kernel"].assign([[0.0]])
    made.critic.named_variables()["output/bias"].assign([2.0])  # The true value of 1 a step.
    rollout = collected(made._run.plan, made._run.learner.policy(), 12)
    rollout.is_real[5], rollout.rewards[5] = False, 0
    rollout.dones[5] = rollout.terminated[5] = True
    update = made._run.begin_update(rollout)
    update.estimate_advantages()
    assert_allclose(update._samples.returns[:22], 2)


UNSTABLE = """
import mujoco
from ppo.acting.runner import Runner
from ppo.run.planning import make_plan
{start}
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>')
data = mujoco.MjData(model)
data.qvel[:] = 1e20
mujoco.mj_step(model, data)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "start",
    ["import ppo.robots", "Runner(make_plan({'ENV_ID': 'InvertedPendulum-v5'}).task, [0])"],
    ids=["robots", "gymnasium"],
)
def test_mujoco_leaves_no_log_in_the_working_folder(start, tmp_path):
    command = [sys.executable, "-c", UNSTABLE.format(start=start)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "unstable" in result.stdout + result.stderr
    assert not list(tmp_path.iterdir())
