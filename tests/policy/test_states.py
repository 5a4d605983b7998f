import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

from ppo.memory import Rollout
from ppo.policy.layers.encoder import convolve
from ppo.spaces.frames import Spaces
from ppo.spaces.observations import ObservationError
from tests.acting.policies import fixed_policy, roll_out
from tests.runs import toy


def test_frames_are_stacked_oldest_first_and_never_across_episodes():
    rollout = roll_out(6, ENV_ID=toy("Constant"), MAX_EPISODE_STEPS=4, FRAME_STACK=3)
    expected = [[0, 0, 0], [0, 0, 1], [0, 1, 2], [1, 2, 3], [0, 0, 0], [0, 0, 1]]
    assert_array_equal(rollout.states["numbers"][:, 0], expected)
    assert_array_equal(rollout.cuts[0][2][0]["numbers"], [2, 3, 4])


@pytest.mark.parametrize(
    ("shape", "image"),
    [((20, 30, 3), (20, 30, 3)), ((3, 20, 30), (20, 30, 3)), ((20, 30), (20, 30, 1)), ((4, 20, 30, 3), (20, 30, 12))],
)
def test_an_images_sides_are_found_in_any_layout(shape, image):
    layout = Spaces(spaces.Box(0, 255, shape, np.uint8), spaces.Discrete(2))
    picture = np.zeros(shape, np.uint8)
    lit_index_on_axis = {20: 5, 30: 7}  # By the axis's length: row 5 and column 7, in the first channel.
    picture[tuple(lit_index_on_axis.get(length, 0) for length in shape)] = 9
    frame = layout.frames([picture])["image_0"][0]
    assert frame.shape == image
    assert frame.dtype == np.uint8
    assert frame[5, 7, 0] == frame.sum() == 9
    with pytest.raises(ObservationError, match="whole numbers from 0 to 255"):
        layout.frames([picture / 255])


@given(st.integers(3, 9), st.sampled_from([1, 3]), st.integers(0, 99))
def test_a_convolution_is_scipys_correlation(side, size, seed):
    rng = np.random.default_rng(seed)
    image = rng.normal(size=(side, 5, 1))
    kernel = rng.normal(size=(size, size, 1, 1))
    expected = correlate(image[..., 0], kernel[..., 0, 0], "same") + 2
    assert_allclose(convolve(image[None], kernel, np.array([2.0]), 1)[0, ..., 0], expected, atol=1e-9)


def test_a_rollout_too_large_to_review_at_once_keeps_its_order():
    layout = Spaces(spaces.Box(-1, 1, (2**16,)), spaces.Box(-1, 1, (1,)))  # Four states fill a part.
    policy = fixed_policy(layout)
    policy.snapshot()["layers"][0]["kernel"][0] = 2
    states = np.zeros((3, 5), layout.frame)
    states[..., 0] = np.arange(15).reshape(3, 5)
    assert_array_equal(policy.rollout_outputs(states), np.arange(0, 30, 2).reshape(3, 5, 1))


def test_sequences_follow_one_environment_and_leave_out_what_is_not_learned_from():
    rollout = Rollout(3, 3, np.dtype("f4"), 1)
    rollout.is_dropped[1] = True
    rollout.is_real[1, 0] = False
    assert rollout.sequences(2).tolist() == [[0, -1], [3, -1], [1, 2], [4, -1]]
    assert rollout.sequences(1).ravel().tolist() == [0, 1, 2, 3, 4]
