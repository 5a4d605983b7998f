"""Rewards that are all alike for a while, and then differ by any amount."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent
from ppo.advantages import rewards_beyond, standardised, vtrace
from tests.acting.policies import collected
from tests.runs import TINY, agent, in_file, toy, train, weights

PLACES = np.random.default_rng(0).uniform(-0.5, 0.5, (50, 2)).astype(np.float32)
ROLLOUT_LENGTH = 64
NEVER = 10**9


def late_prize(**kwargs):
    params = {"ENV_ID": in_file("sparse", "LatePrize"), "ENV_KWARGS": kwargs, "MAX_EPISODE_STEPS": 50}
    return params | {"NUM_ITERATIONS": 30, "NUM_TRAIN_EPOCHS": 10, "ACTOR_LR": 0.003}


def chances(made):
    """[places, actions]"""
    return made.actor(PLACES)[1].probs_parameter().numpy()


def share_won(made):
    """The share of steps that won the prize, in the last episodes of training. By chance it is 1/8."""
    task = made.config.env_kwargs
    length = 1 if task.get("is_one_step") else 50
    mean_reward = np.mean(made.score_history[-400 // length :]) / length
    return (mean_reward - task.get("wage", 0)) / task["prize"]


def last_layer(made):
    return made.critic.named_variables()["output/kernel"].numpy()


@pytest.mark.slow
@pytest.mark.parametrize("params", [{}, {"SCALE_REWARDS": False}, {"LOSS": "impala"}], ids=str)
@pytest.mark.parametrize("wage", [0, -1])
def test_while_no_reward_has_differed_every_action_stays_as_likely(wage, params):
    made = train(**late_prize(wage=wage, delay=NEVER) | params)
    assert_allclose(chances(made), 1 / 8, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prize", "wage", "delay", "is_one_step"),
    [
        (1e-6, 0, 3, True),
        (1e-6, 0, 3, False),
        (1e-12, 0, 0, False),
        (1e6, 0, 3, False),
        (1e-6, -1, 3, False),
        (1e-6, 1, 0, False),
        (1e-6, 1, 0, True),
        (1, 1e6, 3, True),
    ],
)
@pytest.mark.parametrize("adapts", [True, pytest.param(False, marks=pytest.mark.long)])
def test_a_prize_is_learned_at_any_scale_and_on_top_of_any_wage(prize, wage, delay, is_one_step, adapts):
    task = late_prize(prize=prize, wage=wage, delay=delay * ROLLOUT_LENGTH, is_one_step=is_one_step)
    made = train(**task, ADAPT=adapts)
    assert share_won(made) > 0.9
    # A scale that adapts shrinks with the targets' spread once the prize is always won, until a weight is 100.
    assert np.abs(last_layer(made)).max() < (101 if adapts else 10)
    assert max(made.critic_loss_history) < 100


@pytest.mark.slow
def test_a_critic_from_a_task_with_larger_rewards_is_not_multiplied_without_bound(tmp_path):
    donor = train(tmp_path, **late_prize(delay=NEVER) | {"NUM_ITERATIONS": 1})
    made = train(**late_prize(prize=1e-6, delay=2 * ROLLOUT_LENGTH), INIT_FROM=str(donor.run_dir))
    assert share_won(made) > 0.9
    assert np.abs(last_layer(made)).max() < 10


def test_a_change_of_scale_that_would_make_the_last_layer_huge_starts_it_afresh():
    made = agent(**late_prize(prize=1e-6) | TINY | {"NUM_ITERATIONS": 1})
    made.critic.named_variables()["output/bias"].assign([0.5])  # As if it were trained, in units of 1.
    made.train()
    assert np.abs(last_layer(made)).max() < 10


@pytest.mark.parametrize("stop", [1, 2, 3, 4])
def test_a_resume_is_exact_before_and_after_the_first_reward_that_differs(stop, tmp_path):
    params = {"ENV_ID": in_file("sparse", "FarPrize"), "NUM_ITERATIONS": 5} | TINY  # 12 steps an iteration.
    stopped = agent(tmp_path, **params)
    stopped.train(lambda statistics: statistics["iterations"] == stop)
    resumed = Agent.resume(stopped.run_dir, eager=True, quiet=True)
    resumed.train()
    unbroken = train(**params)
    assert_array_equal(weights(resumed), weights(unbroken))
    assert_array_equal(resumed.critic(PLACES), unbroken.critic(PLACES))


def test_stored_weights_give_the_whole_value_of_a_constant_reward(tmp_path):
    params = {"ENV_ID": toy("Constant"), "ENV_KWARGS": {"blind": True}} | TINY
    trained = train(tmp_path, **params)
    loaded = Agent(trained.config.given(), is_evaluate=True, train_history_path=tmp_path, quiet=True)
    assert float(loaded.critic(np.float32([[3]]))[0, 0]) == pytest.approx(100, rel=1e-4)  # 1 / (1 - 0.99)


def test_the_entropy_bonus_does_not_widen_the_noise_for_ever_while_nothing_opposes_it():
    params = {"ENTROPY_LOSS_COEF": 0.01, "ACTOR_LR": 0.5, "NUM_ITERATIONS": 8, "NOT_ADAPTED": "curiosity"}
    made = train(ENV_ID=toy("Constant"), **TINY | params)
    assert np.exp(made.actor.log_std.numpy()) < 2


@pytest.mark.parametrize("num_envs", [16, 48], ids=["by row", "in blocks"])
@pytest.mark.parametrize(("delay", "is_held"), [(NEVER, True), (0, False)])
def test_actions_are_held_only_while_no_reward_has_differed(delay, is_held, num_envs):
    params = {"NUM_ENVS": num_envs, "EPISODE_STEPS": 64 * num_envs, "MINIBATCH_SIZE": 4096, "ACTOR_LR": 0}
    made = train(**late_prize(delay=delay) | TINY | params | {"NUM_ITERATIONS": 1})
    actions = collected(made._run.plan, made._run.learner.policy(), 64).actions
    repeats = np.mean(actions[1:] == actions[:-1])
    # Fresh draws repeat in 1 step of 8. Holds of 1, 2, 4 ... 32 steps draw afresh in a third of the steps.
    assert repeats == pytest.approx(2 / 3 + 1 / 24 if is_held else 1 / 8, abs=0.2 if is_held else 0.04)


def test_an_offset_lowers_every_value_and_leaves_the_advantages():
    rng = np.random.default_rng(0)
    rewards, values, next_values = rng.normal(size=(3, 20, 4))
    terminated = rng.random((20, 4)) < 0.2
    advantages, returns = vtrace(rewards, values, next_values, terminated, terminated, 0.9, 0.8)
    shifted = rewards_beyond(7, rewards, terminated, 0.9)
    same, lower = vtrace(shifted, values - 7, next_values - 7, terminated, terminated, 0.9, 0.8)
    assert_allclose(same, advantages)
    assert_allclose(lower, returns - 7)


def test_tiny_advantages_reach_unit_size():
    assert_allclose(standardised(np.array([0, 2e-12]), scale=1e-12), [-1, 1], rtol=1e-6)
