import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ppo.learning.normalisers import Moments, ReturnScale


@given(st.integers(0, 10**6), st.lists(st.integers(1, 20), min_size=1, max_size=6))
def test_moments_in_batches_equal_numpy_on_the_whole(seed, sizes):
    rows = np.random.default_rng(seed).normal(1e4, 3, (sum(sizes), 2))
    moments = Moments((2,))
    for batch in np.split(rows, np.cumsum(sizes)[:-1]):
        moments.add(batch)
    assert_allclose([moments.mean, moments.variance], [rows.mean(0), rows.var(0)], atol=1e-8)


def test_the_discounted_sum_runs_across_rollouts_but_not_across_episodes():
    scale = ReturnScale(1)
    for dones in ([False, False], [True, False]):
        scale.add(
            np.full((2, 1), 4.0), np.array(dones)[:, None], np.arange(1), gamma=0.5, is_real=np.ones((2, 1), bool)
        )
    assert scale.scale == pytest.approx(np.std([4, 6, 7, 4]))


@pytest.mark.parametrize(("reward", "expected"), [(0.0, 1.0), (50.0, 5.0)])
def test_rewards_that_never_vary_still_give_a_usable_scale(reward, expected):
    scale = ReturnScale(1)
    scale.add(np.full((3, 1), reward), np.ones((3, 1), bool), np.arange(1), gamma=0.9, is_real=np.ones((3, 1), bool))
    assert scale.scale == pytest.approx(expected)
