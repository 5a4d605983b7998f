import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special

from ppo.policy.heads import Bernoulli, Categorical
from ppo.policy.noise import coloured_noise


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
