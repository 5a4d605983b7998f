import random

import pytest
from numpy.testing import assert_equal

from tests.killing import live, outcome, params_for, random_moment


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "CartPole-v1", "HopperBulletEnv-v0"])
@pytest.mark.slow
def test_a_killed_run_ends_as_the_unbroken_one(env_id, tmp_path):
    rng, inline = random.Random(env_id), params_for(env_id, 0, iterations=24)
    live(inline, tmp_path / "unbroken")
    for workers in (0, 2):
        params, runs_dir = params_for(env_id, workers, iterations=24), tmp_path / str(workers)
        assert [live(params, runs_dir, random_moment(rng)) for _ in range(2)] == [True, True]
        assert not live(params, runs_dir)
        assert_equal(outcome(params, runs_dir), outcome(inline, tmp_path / "unbroken"))
