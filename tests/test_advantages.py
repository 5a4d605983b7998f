import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ppo.advantages import explained_variance, standardised, vtrace


def column(*values):
    return np.array(values)[:, None]


def gae(*arguments):
    """With no lag."""
    return vtrace(*arguments)[0]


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


def test_standardising_gives_no_weight_to_a_step_that_had_none():
    assert_allclose(standardised(np.array([1.0, 5.0, 0.0]), np.array([1.0, 1.0, 0.0])), [-(1.5**0.5), 1.5**0.5, 0])


def test_explained_variance_is_one_for_a_perfect_critic_and_zero_for_a_constant():
    returns = np.array([1.0, 2.0, 6.0])
    assert (explained_variance(returns, returns), explained_variance(np.ones(3), returns)) == (1, 0)


def test_vtrace_matches_a_case_worked_on_paper():
    # The deltas are 1, -3 and -7, as above. Ratios .5, 3 and 1.5 give rho = .5, 2, 1.5 and c = .5, 1, 1.
    # By the paper's equation 1, v_0 = 10 + .5*1 + (.5*.5)(2*-3) + (.25*.5*1)(1.5*-7) = 7.6875,
    # v_1 = 20 + 2*-3 + (.5*1)(1.5*-7) = 8.75, and v_2 = 30 + 1.5*-7 = 19.5.
    steps = (column(1, 2, 3), column(10, 20, 30), column(20, 30, 40), NEVER, NEVER)
    advantages, targets = vtrace(*steps, 0.5, 1.0, column(0.5, 3, 1.5), rho_bar=2, c_bar=1)
    assert_allclose(targets, column(7.6875, 8.75, 19.5))
    assert_allclose(advantages, column(0.5 * (1 + 0.5 * 8.75 - 10), 2 * (2 + 0.5 * 19.5 - 20), 1.5 * -7))


@given(st.integers(0, 10**6), st.floats(0, 1), st.floats(1, 5))
def test_with_no_lag_vtrace_is_the_sum_that_defines_gae(seed, lambda_, rho_bar):
    rng = np.random.default_rng(seed)
    rewards, values, never = rng.normal(size=(9, 1)), rng.normal(size=(10, 1)), np.zeros((9, 1), bool)
    advantages, targets = vtrace(rewards, values[:-1], values[1:], never, never, 0.9, lambda_, np.ones((9, 1)), rho_bar)
    deltas = (rewards + 0.9 * values[1:] - values[:-1])[:, 0]
    assert_allclose(advantages[:, 0], [np.polyval(deltas[t:][::-1], 0.9 * lambda_) for t in range(9)], atol=1e-9)
    assert_allclose(targets - values[:-1], advantages, atol=1e-9)


def test_vtrace_recovers_the_target_policys_values_from_another_policys_steps():
    # Action a leads to state a. The behaviour is a coin toss.
    reward, target = np.array([[0.0, 1.0], [2.0, -1.0]]), np.array([[0.1, 0.9], [0.8, 0.2]])
    exact = np.linalg.solve(np.eye(2) - 0.8 * target, (target * reward).sum(axis=1))
    path = np.random.default_rng(0).integers(2, size=(21, 5000))
    states, actions, never, values = path[:-1], path[1:], np.zeros((20, 5000), bool), np.zeros(2)
    for _ in range(40):
        steps = (reward[states, actions], values[states], values[actions], never, never)
        targets = vtrace(*steps, 0.8, 1.0, target[states, actions] / 0.5, rho_bar=2)[1]
        values = np.array([targets[states == state].mean() for state in (0, 1)])
    assert_allclose(values, exact, rtol=0.02)  # The coin's own values are 2.5.
