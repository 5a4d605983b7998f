from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special

from ppo.base import Stream, generator
from ppo.learning.searching import SearchingPolicy
from ppo.policy import Policy
from ppo.policy.heads import Bernoulli, Categorical
from ppo.policy.noise import Stretch, coloured_noise
from ppo.run.planning import make_plan
from tests.acting.policies import fixed_policy


def noise_in_stretches(steps, beta, knots_per_generator, rows=1500):
    draw = partial(generator, 0, Stream.NOISE)
    stretches = [Stretch(draw, start, steps, rows, knots_per_generator) for start in range(0, 960, steps)]
    return np.concatenate([coloured_noise(stretch, 2, beta) for stretch in stretches]).reshape(960, -1)


def filtered_noise(beta):
    """The textbook's way: white noise whose spectrum is scaled."""
    spectrum = np.fft.rfft(np.random.default_rng(0).standard_normal((1000, 3000)), axis=0)
    frequencies = np.maximum(np.fft.rfftfreq(1000), 1 / 1000)
    noise = np.fft.irfft(spectrum * frequencies[:, None] ** (-beta / 2), axis=0)
    return noise / noise.std()


@pytest.mark.parametrize("beta", [0, 0.5, 1])
def test_noise_is_standard_normal_and_its_power_falls_as_asked(beta):
    noise = noise_in_stretches(960, beta, 64)
    assert noise.mean() == pytest.approx(0, abs=0.03)
    assert noise.std() == pytest.approx(1, abs=0.015)
    frequencies, power = signal.periodogram(noise, axis=0)
    slope = np.polyfit(np.log(frequencies[1:-1]), np.log(power[1:-1].mean(axis=1)), 1)[0]
    assert slope == pytest.approx(-beta, abs=0.02)


def test_discrete_samples_come_at_their_probabilities():
    rng = np.random.default_rng(0)
    logits = np.array([0.0, 1.0, -1.5])
    picks = Categorical().sample(logits + Categorical().noise(rng, 100_000, 3))
    assert_allclose(np.bincount(picks[:, 0]) / len(picks), special.softmax(logits), atol=0.005)
    bits = Bernoulli().sample(logits + Bernoulli().noise(rng, 100_000, 3))
    assert_allclose(bits.mean(axis=0), special.expit(logits), atol=0.005)


@pytest.mark.parametrize("beta", [0, 0.5, 1, 2])
@pytest.mark.parametrize("knots_per_generator", [1, 64])
def test_short_rollouts_join_into_noise_of_the_same_colour(beta, knots_per_generator):
    noise = noise_in_stretches(24, beta, knots_per_generator)
    reference = filtered_noise(beta)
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


@pytest.mark.parametrize("kind", [Policy, SearchingPolicy])
def test_with_few_rows_a_rows_noise_does_not_depend_on_its_workers_share(kind):
    plan = make_plan({"ENV_ID": "Pendulum-v1", "NUM_ENVS": 8})
    policy = kind.from_snapshot(fixed_policy(plan.spaces).snapshot())
    noise = partial(plan.task.exploration.noise, policy, 1, number=3, steps=256)
    assert np.array_equal(noise(range(8)), np.concatenate([noise(range(3)), noise(range(3, 8))], axis=1))
