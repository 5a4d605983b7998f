"""Large images are learned from without XLA."""

import shutil

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent
from tests.runs import log, train, weights

pytestmark = pytest.mark.slow


class Lamp(gymnasium.Env):
    """The left or the right half of a noisy picture is lit, and naming that half scores 1."""

    observation_space = gymnasium.spaces.Box(0, 255, (48, 48, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.half = self.np_random.integers(2)
        self.picture = self.np_random.integers(0, 128, (48, 48, 3), np.uint8)
        self.picture[:, 24 * self.half : 24 * self.half + 24] += 100
        return self.picture, {}

    def step(self, action):
        return self.picture, float(action == self.half), True, False, {}


LAMP = {"ENV_ID": f"{__file__}:Lamp", "EPISODE_STEPS": 128, "MINIBATCH_SIZE": 32, "SAVE_EVERY": 2}


def test_it_learns_and_resumes_to_the_same_weights(tmp_path):
    whole = train(tmp_path / "runs", ACTOR_LR=1e-3, **LAMP)
    assert whole.test(40, render=False)["mean"] == 1
    resumed = Agent.resume(shutil.copytree(whole.run_dir, tmp_path / "copy"), checkpoint="2", quiet=True)
    resumed.train()
    assert_array_equal(weights(resumed), weights(whole))


def test_the_learners_probabilities_are_those_that_numpy_acted_on(tmp_path):
    losses = log(train(tmp_path, ACTOR_LR=0, NUM_ITERATIONS=1, RECURRENT="gru", **LAMP).run_dir, "loss")
    assert_allclose(losses.approx_kl, 0, atol=1e-9)
