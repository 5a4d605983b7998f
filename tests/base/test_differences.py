"""The paired test, against SciPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ppo.base.differences import chance_beyond, paired_difference


@given(st.floats(-50, 50), st.integers(1, 2000))
def test_the_tails_are_those_of_students_t(t, degrees):
    assert chance_beyond(t, degrees) == pytest.approx(2 * stats.t.sf(abs(t), degrees), abs=1e-7)


@given(st.integers(2, 40), st.integers(0, 1000))
def test_the_chance_is_that_of_scipys_paired_test(count, seed):
    one, other = np.random.default_rng(seed).normal(size=(2, count))
    difference = paired_difference(one, other)
    assert difference.chance == pytest.approx(stats.ttest_rel(one, other).pvalue, abs=1e-9)
    assert difference.standard_error == pytest.approx(stats.sem(one - other))


@pytest.mark.parametrize(
    ("one", "other", "is_sure"),
    [([5, 9], [5, 9], False), ([5, 9], [4, 8], True), ([5], [-100], False), ([0.1 + 0.2] * 2, [0.3] * 2, False)],
)
def test_a_steady_lead_is_sure_unless_it_is_rounding_or_of_one_episode(one, other, is_sure):
    assert paired_difference(one, other).is_sure == is_sure
