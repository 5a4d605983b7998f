import pytest

from ppo.base import success_rate
from ppo.storage.series import Series


def test_the_moving_average_is_bias_corrected():
    series = Series()
    assert series.moving_average(0.5) is None
    series.extend([1], [8.0])
    assert series.moving_average(0.5) == 8
    series.extend([2], [2.0])
    assert series.moving_average(0.5) == pytest.approx((0.25 * 8 + 0.5 * 2) / 0.75)


def test_a_task_that_speaks_only_on_success_does_not_score_a_perfect_rate():
    assert success_rate([None, None]) is None
    assert success_rate([True, None, None, False]) == 0.25
