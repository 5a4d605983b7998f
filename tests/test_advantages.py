import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ppo.advantages import explained_variance, gae, standardised


def column(*values):
    return np.array(values)[:, None]


NEVER = column(False, False, False)


def test_gae_matches_a_case_worked_on_paper():
    # deltas: 1 + .5*20 - 10 = 1, 2 + .5*30 - 20 = -3, 3 + .5*40 - 30 = -7. gamma * lambda = .25.
    advantages = gae(column(1, 2, 3), column(10, 20, 30), column(20, 30, 40), NEVER, NEVER, 0.5, 0.5)
    assert_allclose(advantages, column(1 - 0.75 - 0.4375, -3 - 1.75, -7))


def test_a_time_limit_bootstraps_a_terminal_state_does_not_and_neither_leaks():
    rewards, values, reached, ends = column(1, 1, 1000), column(0, 0, 0), column(0, 8, 0), column(False, True, False)
    assert_allclose(gae(rewards, values, reached, NEVER, ends, 0.5, 1), column(3.5, 5, 1000))
    assert_allclose(gae(rewards, values, reached, ends, ends, 0.5, 1), column(1.5, 1, 1000))


@given(st.integers(0, 10**6), st.integers(1, 30), st.floats(0, 1))
def test_with_lambda_one_the_target_is_the_discounted_return(seed, steps, gamma):
    rng = np.random.default_rng(seed)
    rewards, values, never = rng.normal(size=(steps, 2)), rng.normal(size=(steps + 1, 2)), np.zeros((steps, 2), bool)
    target = gae(rewards, values[:-1], values[1:], never, never, gamma, 1.0) + values[:-1]
    assert_allclose(target[0], np.polyval([values[-1], *rewards[::-1]], gamma), atol=1e-9)


def test_one_advantage_alone_standardises_to_zero():
    assert standardised(np.array([5.0])) == [0]
    assert_allclose(standardised(np.array([1.0, 5.0])), [-1, 1])


def test_explained_variance_is_one_for_a_perfect_critic_and_zero_for_a_constant():
    returns = np.array([1.0, 2.0, 6.0])
    assert (explained_variance(returns, returns), explained_variance(np.ones(3), returns)) == (1, 0)
