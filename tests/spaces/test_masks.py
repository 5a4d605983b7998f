import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorWrapper
from hypothesis import given
from hypothesis import strategies as st

from ppo import RunError
from ppo.spaces.actions import ActionLayout
from ppo.spaces.masks import MaskLayout, masked
from ppo.spaces.observations import ObservationError
from tests import toys
from tests.acting.policies import roll_out
from tests.hard_toys import Errand, Everything

MIXED = spaces.Dict(arm=spaces.Box(-1, 1, (1,)), pick=spaces.MultiDiscrete([2, 3]), valve=spaces.MultiBinary(2))
LAYOUT = MaskLayout(ActionLayout(MIXED))


@pytest.mark.parametrize(
    "mask",
    [
        [0, 1, 1, 1, 0, 1, 0, 0, 1],
        {"pick": (np.array([0, 1], np.int8), np.array([1, 1, 0], np.int8)), "valve": [[True, False], [False, True]]},
        {"arm": None, "valve": [1, 0, 0, 1], "pick": np.array([0.0, 1, 1, 1, 0])},
    ],
)
def test_flat_and_nested_masks_give_the_same_verdicts(mask):
    assert list(LAYOUT.verdicts(LAYOUT.read(mask))) == [0, -1, 0, 0, 0, -1, -1, 1]


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        ([1, 1, 0, 0, 0, 1, 1, 1, 1], "allows no action"),
        ({"pick": None, "valve": [1, 1, 0, 0]}, "allows no action"),
        ({"pick": None, "valve": [1, 1]}, r"action_mask\['valve'\] has 2 flags, not 4"),
        ({"pick": None, "vlave": None}, r"action_mask\['valve'\] is missing"),
        ([1, 2, 1, 1, 1, 1, 1, 1, 1], "other values than 0 and 1"),
    ],
)
def test_a_mask_that_does_not_fit_is_named(mask, words):
    with pytest.raises(ObservationError, match=words):
        LAYOUT.read(mask)


@given(st.lists(st.booleans(), min_size=1, max_size=8).filter(any), st.integers(0, 99))
def test_neither_the_largest_logit_nor_a_random_draw_is_ever_masked(mask, seed):
    space = spaces.Discrete(len(mask), start=3, seed=seed)
    layout = MaskLayout(ActionLayout(space))
    logits = np.random.default_rng(seed).normal(0, 1000, len(mask))
    assert mask[masked(logits, layout.verdicts(layout.read(mask))).argmax()]
    assert mask[layout.random_action(space, layout.read(mask)) - 3]


def test_taxi_never_takes_a_masked_action():
    rollout = roll_out(300, ENV_ID="Taxi")
    taxi = gymnasium.make("Taxi").unwrapped
    places = rollout.states["numbers"].argmax(axis=-1).ravel()
    actions = rollout.actions.astype(int).ravel()
    assert len(set(actions)) == 6
    assert all(taxi.action_mask(place)[action] for place, action in zip(places, actions, strict=True))


@pytest.mark.parametrize("wrap", [lambda env: env, VectorWrapper])
@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("task", [Errand, Everything])
def test_a_vector_gets_mixed_actions_that_its_masks_allow(task, mode, wrap):
    rollout = roll_out(40, lambda: wrap(SyncVectorEnv([task] * 2, autoreset_mode=mode)))  # The tasks check each action.
    assert rollout.samples(rollout.states)["mask"].any(axis=-1).all()
    assert rollout.dones.any()


class Masking(toys.Constant):
    """A task with two actions, which gives the mask `masks[t]` at step t, and none at other steps."""

    def __init__(self, masks):
        super().__init__()
        self.action_space = spaces.Discrete(2)
        self.masks = masks

    def step(self, action):
        observation, reward, terminated, truncated, _ = super().step(action)
        return observation, reward, terminated, truncated, {"action_mask": self.masks.get(self.t)}


def test_masks_that_start_at_the_first_step_are_used():
    rollout = roll_out(30, lambda: Masking(dict.fromkeys(range(1, 31), (0, 1))))
    assert (rollout.actions[1:] == 1).all()


@pytest.mark.parametrize(
    ("masks", "words"), [({1: [1, 1], 5: [0, 0]}, "allows no action"), ({5: [1, 0]}, "none at first")]
)
def test_an_empty_mask_or_a_late_one_ends_the_run(masks, words):
    with pytest.raises(RunError, match=words):
        roll_out(9, lambda: Masking(masks))
