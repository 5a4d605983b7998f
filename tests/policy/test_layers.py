import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ppo.base.activations import ACTIVATIONS


@pytest.mark.parametrize("name", ACTIVATIONS)
@given(st.lists(st.floats(-1e4, 1e4, width=32), min_size=1, max_size=8))
def test_each_activation_in_numpy_is_kerass_of_that_name(name, values):
    x = np.float32(values)
    with np.errstate(over="raise"):
        ours = ACTIVATIONS[name].in_numpy(x)
    assert ours.dtype == np.float32
    assert_allclose(ours, keras.activations.get(name)(x), rtol=1e-5, atol=1e-6)
