"""DAMP_SPARSE_OBSERVATIONS, on a force that is 8 at one step in four, beside a height that is 1 or 3."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.tools.collect import collect
from ppo.tools.collect_options import Options
from tests.runs import TINY, toy, train

TASK = TINY | {"ENV_ID": toy("Tapping"), "NUM_ITERATIONS": 1, "ADAPT": False}
# The force has a mean of 2 and a variance of 12. The height has a variance of 1.
FACTORS = {False: [12**-0.5, 1], True: [0.25 * 12**-0.5, 1]}


def factors(made):
    return made.actor.standardise.inverse_std.numpy()


@pytest.mark.parametrize("frames", [1, 2])
@pytest.mark.parametrize("is_on", [False, True])
def test_an_observation_is_scaled_by_the_share_of_steps_that_show_it(is_on, frames):
    made = train(**TASK, DAMP_SPARSE_OBSERVATIONS=is_on, FRAME_STACK=frames)
    assert_allclose(factors(made), FACTORS[is_on] * frames, rtol=1e-5)


@pytest.mark.parametrize("origin", ["", "policy.npz"])
def test_statistics_that_adapt_damp_by_the_root_of_that_share(origin, tmp_path):
    donor = train(tmp_path, **TASK | {"ADAPT": True})
    heir = train(**TASK | {"ADAPT": True}, INIT_FROM=str(donor.run_dir / origin))
    for made in (donor, heir):
        assert_allclose(factors(made), [0.5 * 12**-0.5, 1], rtol=1e-3)


@pytest.mark.parametrize(
    ("origin", "was_on", "is_on", "factor"),
    [
        ("", True, True, FACTORS[True][0]),
        # Half of the steps so far count as showing the force, and half as they are.
        ("", False, True, 0.625 * 12**-0.5),
        ("policy.npz", True, True, FACTORS[True][0]),
        ("policy.npz", False, True, FACTORS[False][0]),
        ("", True, False, FACTORS[True][0]),
    ],
)
def test_a_run_that_starts_from_another_does_not_jump_to_another_scale(origin, was_on, is_on, factor, tmp_path):
    donor = train(tmp_path, **TASK, DAMP_SPARSE_OBSERVATIONS=was_on)
    heir = train(**TASK, DAMP_SPARSE_OBSERVATIONS=is_on, INIT_FROM=str(donor.run_dir / origin))
    assert_allclose(factors(heir), [factor, 1], rtol=1e-3)


@pytest.mark.slow
def test_pretraining_fixes_the_damping_with_the_other_statistics(tmp_path):
    collect(Options("random", env=toy("Tapping")), tmp_path, episodes=3)
    params = {"PRETRAIN_FROM": str(tmp_path), "PRETRAIN_EPOCHS": 1, "MAX_EPISODE_STEPS": 1}  # PPO sees no force.
    assert np.allclose(factors(train(**TASK | params, DAMP_SPARSE_OBSERVATIONS=True)), FACTORS[True], rtol=1e-4)
