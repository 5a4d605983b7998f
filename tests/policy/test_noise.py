from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special

from ppo.base import Stream, generator
from ppo.policy.heads import Bernoulli, Categorical
from ppo.policy.noise import coloured_noise, drifting_noise
from ppo.run.planning import make_plan
from tests.acting.policies import fixed_policy


@pytest.mark.parametrize("beta", [0, 0.5, 1])
def test_noise_is_standard_normal_and_its_power_falls_as_asked(beta):
    noise = coloured_noise(np.random.default_rng(0), 1000, 2000, beta)
    assert noise.mean() == pytest.approx(0, abs=0.03)
    assert noise.std() == pytest.approx(1, abs=0.015)
    frequencies, power = signal.periodogram(noise, axis=0)
    slope = np.polyfit(np.log(frequencies[1:-1]), np.log(power[1:-1].mean(axis=1)), 1)[0]
    assert slope == pytest.approx(-beta, abs=0.02)


def test_discrete_samples_come_at_their_probabilities():
    rng, logits = np.random.default_rng(0), np.array([0.0, 1.0, -1.5])
    picks = Categorical().sample(logits + Categorical().noise(rng, 100_000, 3, 0))
    assert_allclose(np.bincount(picks[:, 0]) / len(picks), special.softmax(logits), atol=0.005)
    bits = Bernoulli().sample(logits + Bernoulli().noise(rng, 100_000, 3, 0))
    assert_allclose(bits.mean(axis=0), special.expit(logits), atol=0.005)


@pytest.mark.parametrize("beta", [0, 0.5, 1, 2])
def test_short_rollouts_join_into_noise_of_the_same_colour(beta):
    draw = partial(generator, 0, Stream.WIDE_NOISE)
    noise = np.concatenate([drifting_noise(draw, start, 24, (3000,), beta) for start in range(0, 960, 24)])
    reference = coloured_noise(np.random.default_rng(0), 1000, 3000, beta)
    assert noise.std(axis=1) == pytest.approx(1, abs=0.06)
    for lag in (1, 2, 5, 24, 100):
        assert (noise[lag:] * noise[:-lag]).mean() == pytest.approx(
            (reference[lag:] * reference[:-lag]).mean(), abs=0.03
        )
    across = (noise[23:-1:24] * noise[24::24]).mean()
    assert across == pytest.approx((reference[1:] * reference[:-1]).mean(), abs=0.03)
    assert abs(np.corrcoef(noise[:, :-1].ravel(), noise[:, 1:].ravel())[0, 1]) < 0.04


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "CartPole-v1"])
def test_a_rows_noise_does_not_depend_on_its_workers_share(env_id):
    plan = make_plan({"ENV_ID": env_id, "NUM_ENVS": 1500})
    noise = partial(plan.task.exploration.noise, fixed_policy(plan.spaces), 1, number=3, steps=24)
    whole = noise(range(1500))
    assert np.array_equal(whole, np.concatenate([noise(range(700)), noise(range(700, 1500))], axis=1))
    assert len(np.unique(whole[0, :, 0])) == 1500
