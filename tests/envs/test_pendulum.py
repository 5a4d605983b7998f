import gymnasium
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from ppo.envs import EnvSource, probe
from ppo.envs.batch import Singles
from ppo.envs.batching import make_batch
from ppo.envs.pendulum import BatchedPendulums


def batch_of(kwargs):
    source = EnvSource.find("Pendulum-v1", kwargs, None)
    return make_batch(source, 3, probe(source)[0], batch_envs=True)


def test_the_batched_pendulum_is_gymnasiums():
    batch, reference, rng = batch_of({}), gymnasium.make_vec("Pendulum-v1", 3, "sync"), np.random.default_rng(0)
    assert isinstance(batch, BatchedPendulums)
    for seeds in ([1, 2, 3], [4, 5, 6]):
        assert_array_equal(batch.reset([0, 1, 2], seeds), reference.reset(seed=seeds)[0])
        for _ in range(200):
            actions = rng.uniform([[-2], [-2], [1.9]], [[2], [0], [2]]).astype("f")  # The last reaches top speed.
            step, expected = batch.step(actions), reference.step(actions)
            for ours, theirs in zip(step[:4], expected[:4], strict=True):
                assert_allclose(ours.astype(float), theirs, atol=1e-6, rtol=0)
        assert step.truncated.all()


def test_arguments_make_it_another_task():
    assert isinstance(batch_of({"g": 1}), Singles)
