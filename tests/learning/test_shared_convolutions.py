"""`SHARE_CONVOLUTIONS`: the critic reads an image through the actor's convolutions."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent
from ppo.base import InputError
from ppo.run.planning import make_plan
from tests.runs import SHORT, TINY, agent, train


class TwoCameras(gymnasium.Env):
    observation_space = Dict({name: Box(0, 255, (8, 8), np.uint8) for name in ("front", "overhead")})
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pictures = {name: self.np_random.integers(0, 256, (8, 8), np.uint8) for name in self.observation_space}
        return self.pictures, {}

    def step(self, action):
        return self.pictures, float(action == self.pictures["front"][0, 0] // 128), True, False, {}


CAMERAS = {"ENV_ID": f"{__file__}:TwoCameras", **TINY, "NUM_ITERATIONS": 2}
SHARED = CAMERAS | {"SHARE_CONVOLUTIONS": True}
APART = CAMERAS | {"SHARE_CONVOLUTIONS": False}


def variables_of(made):
    return made.get_state()["learner"]["variables"]


def first_gradients(made):
    """Each variable's gradient in the first step, which is ten times Adam's first mean."""
    learner = made._run.learner
    names = {id(variable): name for name, variable in learner.variables.items()}
    gradients = {}
    for adam in (learner.optimiser.actor_adam, learner.optimiser.critic_adam):
        ends = np.cumsum([np.prod(variable.shape) for variable in adam.variables])
        for variable, mean in zip(adam.variables, np.split(adam.snapshot()["mean"], ends[:-1]), strict=True):
            gradients[names[id(variable)]] = 10 * mean
    return gradients


def test_the_shared_convolutions_gradient_is_the_sum_of_those_of_two_equal_ones():
    one_step = {"NUM_ITERATIONS": 1, "MAX_GRAD_NORM": None}
    shared = agent(**SHARED | one_step)
    apart = agent(**APART | one_step)
    start = variables_of(shared)
    for name, variable in apart._run.learner.variables.items():
        variable.assign(start[name if name in start else name.replace("critic/", "actor/")])
    shared.train()
    apart.train()

    theirs = first_gradients(apart)
    assert np.abs(theirs["critic/image_0/kernel_0"]).max() > 1e-4
    assert np.abs(theirs["actor/image_0/kernel_0"]).max() > 1e-5
    for name, gradient in first_gradients(shared).items():
        expected = theirs[name]
        if name.endswith("_0"):
            expected = expected + theirs[name.replace("actor/", "critic/")]
        assert_allclose(gradient, expected, rtol=1e-3, atol=1e-7, err_msg=name)


def test_an_image_that_only_the_critic_sees_has_an_encoder_of_the_critics_own():
    made = agent(**SHARED, CRITIC_ONLY=["overhead"])
    before = variables_of(made)
    made.train()
    kernels = [name for name in before if name.endswith("kernel_0")]
    assert kernels == ["actor/image_0/kernel_0", "critic/image_1/kernel_0"]
    for name in kernels:
        assert (variables_of(made)[name] != before[name]).any()
    trained = sum(value.size for name, value in before.items() if "kernel" in name or "bias" in name)
    assert sum(made._run.plan.weight_counts) == trained


@pytest.mark.parametrize("params", [SHARED, APART])
def test_a_run_that_starts_from_another_shares_as_that_did_or_is_refused(params, tmp_path):
    donor = train(tmp_path, **params)
    heir = agent(**CAMERAS, INIT_FROM=str(donor.run_dir))
    assert variables_of(heir).keys() == variables_of(donor).keys()
    for name, value in variables_of(donor).items():
        assert_array_equal(variables_of(heir)[name], value)

    other = CAMERAS | {"SHARE_CONVOLUTIONS": not params["SHARE_CONVOLUTIONS"]}
    with pytest.raises(InputError, match="critic/image_0/kernel_0 is"):
        train(**other, INIT_FROM=str(donor.run_dir))
    del other["eager"]
    with pytest.raises(InputError, match="SHARE_CONVOLUTIONS"):
        Agent(SHORT | other, is_evaluate=True, train_history_path=tmp_path, quiet=True)


def test_without_images_it_is_turned_off_with_a_note():
    plan = make_plan(SHORT | {"SHARE_CONVOLUTIONS": True})
    assert not plan.config.share_convolutions
    assert any(note.startswith("SHARE_CONVOLUTIONS has no effect") for note in plan.notes)
