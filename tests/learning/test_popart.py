"""The scale of the critic's values, against numbers worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.learning import popart
from tests.runs import TINY, in_file, train, weights

LAYER = popart.LastLayer(kernel=np.float32([[2], [-1]]), bias=np.float32([0.5]))
FEATURES = np.array([3, 4])
"""Under `LAYER` and a scale of 10, their value is 10 * (6 - 4 + 0.5) = 25."""


def value(layer, scale):
    return scale * (FEATURES @ layer.kernel + layer.bias)


@pytest.mark.parametrize(
    ("mean", "variance", "scale"),
    [(5, 9, 3), (-50, 9, 5), (0, 0, 1), (0, 1e-40, 1e-20), (0, 1e-100, 1e-30), (1e50, 0, 1e30)],
)
def test_the_scale_is_the_deviation_within_bounds(mean, variance, scale):
    assert_allclose(popart.scale_of(mean, variance), scale)


@pytest.mark.parametrize("new_scale", [0.5, 10, 4000])
def test_a_change_of_scale_keeps_the_value(new_scale):
    assert_allclose(value(popart.rescaled(LAYER, 10, new_scale), new_scale), 25, rtol=1e-6)


def test_a_shift_is_in_the_rewards_own_unit():
    assert_allclose(value(popart.shifted(LAYER, 7, scale=10), 10), 32)


@pytest.mark.parametrize(("new_scale", "is_possible"), [(0.21, True), (0.19, False), (1e-30, False)])
def test_no_weight_may_grow_past_100(new_scale, is_possible):
    assert popart.can_rescale(LAYER, 10, new_scale) == is_possible


@pytest.mark.parametrize("rewards", [{"prize": 1e-50}, {"wage": 1e-50, "prize": 0}], ids=["differing", "constant"])
def test_rewards_too_small_for_float32_do_not_end_the_run(rewards):
    # A reward such as exp(-distance²) is that small until the policy first comes near its goal.
    made = train(ENV_ID=in_file("sparse", "LatePrize"), ENV_KWARGS=rewards, NUM_ITERATIONS=2, **TINY)
    assert np.isfinite(weights(made)).all()
    assert np.isfinite(made.critic_loss_history).all()
