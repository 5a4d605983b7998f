"""Wrappers that hold an action, around an environment whose mask changes."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from ppo import InputError
from ppo.envs import EnvSource
from ppo.envs.making.copies import make_env
from ppo.run.planning import make_plan

MIXED = spaces.Dict(force=spaces.Box(-1, 1, (1,)), gear=spaces.Discrete(2), valve=spaces.MultiBinary(1))
MIXED_ACTION = {"force": np.zeros(1, "f"), "gear": 1, "valve": np.array([0])}
# A space, an action, a mask that rules out only others, and one that rules it out.
KINDS = [
    (spaces.Discrete(3, start=5), 6, [0, 1, 0], [1, 0, 1]),
    (spaces.MultiDiscrete([2, 3], start=[1, -1]), np.array([2, 1]), [0, 1, 0, 0, 1], [1, 1, 1, 1, 0]),
    (spaces.MultiDiscrete([2, 3]), np.array([0, 1]), ([1, 0], [0, 1, 0]), ([1, 1], [1, 0, 1])),
    (spaces.MultiBinary(2), np.array([1, 0]), [0, 1, 1, 0], [1, 1, 0, 1]),
    (MIXED, MIXED_ACTION, {"gear": [0, 1], "valve": None}, {"gear": None, "valve": [0, 1]}),
    (spaces.Tuple([spaces.Discrete(2)] * 2), (0, 1), [1, 0, 0, 1], [1, 1, 1, 0]),
]


class Closing(gymnasium.Env):
    """It pays 1 a step, and changes its mask after the second."""

    observation_space = spaces.Box(0, 9, (1,))

    def __init__(self, space, early, late):
        self.action_space = space
        self.early = early
        self.late = late

    def mask(self):
        return self.early if self.steps < 2 else self.late

    def info(self):
        return {}

    def reset(self, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, "f"), self.info()

    def step(self, action):
        self.steps += 1
        return np.zeros(1, "f"), 1.0, False, False, self.info()


class ByInfo(Closing):
    def info(self):
        return {"action_mask": self.mask()}


class ByMethod(Closing):
    def action_masks(self):
        return self.mask()


class Masker(gymnasium.Wrapper):
    def action_masks(self):
        return self.unwrapped.mask()


REPEAT = {"ActionRepeat": {"steps": 4}}
MASKER = {f"{__file__}:Masker": {}}


@pytest.mark.parametrize(("space", "action", "allowing", "forbidding"), KINDS)
@pytest.mark.parametrize(
    ("task", "wrappers"),
    [(ByInfo, [REPEAT]), (ByMethod, [REPEAT]), (Closing, [MASKER, REPEAT]), (Closing, [REPEAT, MASKER])],
)
def test_an_action_is_held_only_while_it_is_allowed(task, wrappers, space, action, allowing, forbidding):
    for late, steps in ((allowing, 4), (forbidding, 2)):
        kwargs = {"space": space, "early": allowing, "late": late}
        with make_env(EnvSource.find("mine", kwargs, None, task, wrappers=wrappers)) as env:
            env.reset()
            _, reward, _, _, info = env.step(action)
        assert reward == steps
        assert info["action_mask"] == late


@pytest.mark.parametrize("task", [ByInfo, ByMethod])
@pytest.mark.parametrize(
    "wrapper",
    [
        {"StickyAction": {"repeat_action_probability": 0.5}},
        {"RepeatAction": {"num_repeats": 2}},
        "MaxAndSkipObservation",
    ],
)
def test_gymnasiums_wrappers_that_would_take_a_masked_action_are_refused(task, wrapper):
    params = {"ENV_ID": "mine", "ISOLATE_ENVS": False, "WRAPPERS": [wrapper]}
    with pytest.raises(InputError, match=r"has since masked.*ActionRepeat"):
        make_plan(params, lambda: task(spaces.Discrete(2), [1, 1], [1, 0]))
    make_plan(params | {"ENV_ID": "CartPole-v1"})
