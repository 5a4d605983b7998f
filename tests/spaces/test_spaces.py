import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ppo import InputError
from ppo.spaces import Spaces, space_from_snapshot, space_snapshot
from ppo.spaces.actions import ActionLayout
from ppo.spaces.observations import ObservationError, ObservationLayout
from tests.toys import box

sizes = st.integers(1, 4)
leaves = st.one_of(
    st.builds(
        lambda n, low, dtype: box(low, low + 3, (n, 2), dtype), sizes, st.integers(-5, 5), st.sampled_from("fdi")
    ),
    st.builds(lambda n, start: spaces.Discrete(n, start=start), sizes, st.integers(-3, 3)),
    st.builds(
        lambda counts: spaces.MultiDiscrete(counts, start=[-1] * len(counts)), st.lists(sizes, min_size=1, max_size=3)
    ),
    st.builds(spaces.MultiBinary, sizes),
)
nested = st.recursive(
    leaves,
    lambda inner: st.lists(inner, min_size=1, max_size=3).flatmap(
        lambda parts: st.sampled_from([spaces.Tuple(parts), spaces.Dict(list(zip("zab", parts, strict=False)))])
    ),
    max_leaves=5,
)


def flattened(space, observation):
    return Spaces(space, spaces.Discrete(2)).frames([observation])[0]


@given(nested)
def test_observations_flatten_as_gymnasium_does_even_after_being_stored(space):
    space.seed(0)
    observation = space.sample()
    stored = space_from_snapshot(space_snapshot(space))
    assert stored == space
    assert_array_equal(flattened(stored, observation), spaces.flatten(space, observation).astype("f"))


def draw_from(head, rng):
    """A head's columns of a sample. A Gaussian's often lie beyond -1 and 1."""
    if head.kind == "gaussian":
        return rng.normal(0, 3, head.size)
    if head.kind == "categorical":
        return rng.integers(head.size, size=1)
    return rng.integers(2, size=head.size)


@given(leaves, st.integers(0, 100))
def test_every_action_lies_in_its_space(space, seed):
    layout = ActionLayout(space)
    rng = np.random.default_rng(seed)
    sample = np.concatenate([draw_from(head, rng) for head in layout.heads])
    action = layout.to_env(sample[None].astype("f"))[0]
    assert space.contains(action)
    assert (action.dtype, action.shape) == (space.dtype, space.shape)


def test_minus_one_and_one_are_the_bounds():
    layout = ActionLayout(box([10, -np.inf, 5], [14, np.inf, np.inf]))
    assert layout.to_env(np.array([[-1, 7, -3], [0.5, -7, 0]])).tolist() == [[10, 7, 5], [13, -7, 6]]


@pytest.mark.parametrize(
    ("observation", "message"), [({}, r"observation\['a'\] is missing"), ({"a": -1}, "not in Discrete")]
)
def test_an_observation_outside_its_space_is_named(observation, message):
    with pytest.raises(ObservationError, match=message):
        flattened(spaces.Dict(a=spaces.Discrete(3)), observation)


def test_a_box_of_no_actions_is_refused_as_empty():
    with pytest.raises(InputError, match="the action space is empty"):
        ActionLayout(spaces.Box(-1, 1, (0,)))


def test_an_unsupported_space_is_named():
    with pytest.raises(InputError, match=r"observation\['a'\] is a Text"):
        ObservationLayout(spaces.Dict(a=spaces.Text(3)))
