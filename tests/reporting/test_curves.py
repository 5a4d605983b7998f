import numpy as np
from numpy.testing import assert_allclose

from ppo.reporting.curves import MAX_POINTS, Curve
from ppo.storage.series import Series


def test_a_long_series_is_averaged_into_few_points_however_it_arrives():
    series = Series()
    curve = Curve(series)
    for chunk in np.array_split(np.arange(10_003.0), 37):
        series.extend(chunk, 2 * chunk)
        points = curve.points()
        assert len(points) <= MAX_POINTS + 1
    assert_allclose(points[[0, 1, -1]], [[7.5, 15], [23.5, 47], [10_001, 20_002]])  # Bins of 16, then the rest.
    assert_allclose(points, Curve(series).points())
