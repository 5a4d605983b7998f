"""The parts of ADAPT, each on a case that can be worked on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppo.acting.holding import held_samples
from ppo.config import Rates
from ppo.learning import off_policy
from ppo.learning.adapting import curiosity, cycles, noise, step_size
from ppo.learning.adapting.deadline import Deadline
from ppo.learning.adapting.decisions import as_decisions
from ppo.learning.adapting.rarity import Rarity, is_price_of_actions
from ppo.learning.adapting.time_scale import TimeScale, reward_change, step_change
from ppo.learning.normalisers import Moments
from ppo.learning.reuse import EarlierRollouts
from ppo.memory import Rollout
from ppo.policy.layers import quick
from tests.runs import TINY, agent, log, train, weights


def rollout_of(steps, columns=1, size=1, hold=1):
    rollout = Rollout(steps, columns, np.dtype((np.float32, (size,))), action_width=1)
    rollout.hold = hold
    return rollout


def ramp(change, steps=128):
    """A rollout whose one observation rises by `change` in each step."""
    rollout = rollout_of(steps)
    rollout.states[:, 0, 0] = change * np.arange(steps)
    return rollout


def test_an_action_is_kept_within_its_block_but_not_into_a_new_episode():
    rollout = rollout_of(4, columns=3, hold=2)
    rollout.actions[0] = 1
    rollout.dones[0, 1] = True
    rollout.is_real[0, 2] = False
    fresh = np.full((3, 1), 7.0)
    assert held_samples(fresh, rollout, 1).ravel().tolist() == [1, 7, 7]
    assert held_samples(fresh, rollout, 2).ravel().tolist() == [7, 7, 7]


def test_a_block_sums_its_rewards_up_to_an_ending():
    rollout = rollout_of(8, columns=2, hold=4)
    rollout.states[:, :, 0] = np.arange(8)[:, None]
    rollout.rewards[:] = 2.0 ** np.arange(8)[:, None]
    rollout.dones[1, 0] = True  # A time limit, and then a fall in the next episode, within the same block.
    rollout.cuts = [(1, np.array([0]), np.float32([[50]]))]
    rollout.dones[3, 0] = rollout.terminated[3, 0] = True
    rollout.dones[4, 1] = rollout.terminated[4, 1] = True
    rollout.is_real[5, 1] = False  # The reset after that fall.

    decisions = as_decisions(rollout)
    assert decisions.states[:, 0, 0].tolist() == [0, 4]
    assert decisions.rewards.tolist() == [[1 + 2, 15], [240, 16]]
    assert decisions.dones.tolist() == [[True, False], [False, True]]
    assert decisions.terminated.tolist() == [[False, False], [False, True]]
    assert decisions.is_real.all()
    decisions.estimate_values(lambda states: states[:, 0])
    assert decisions.next_values[0].tolist() == [50, 4]


def test_the_pace_is_the_median_of_the_numbers_that_move():
    rollout = rollout_of(5, size=5)
    rollout.states[:, 0] = np.arange(5)[:, None] * [0, 0, 0.1, 0.2, 9]
    rollout.states[3:] += 100  # A new episode, whose jump does not count.
    rollout.dones[2] = True
    assert step_change(rollout, np.ones(5)) == pytest.approx(0.2, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "hold", "horizon", "trace"),
    [(0.001, 4, 4, 4), (0.125, 2, 2, 2), (0.25, 1, 1, 1), (0.55, 1, 1, 1), (1.1, 1, 1, 0.5), (0, 1, 1, 1)],
)
def test_a_slow_task_holds_its_actions_and_looks_further(change, hold, horizon, trace):
    scale = TimeScale()
    scale.follow_pace(ramp(change), np.ones(1), share=1.0)
    assert scale.hold(progress=0, steps=128) == hold
    assert (scale.horizon_stretch(), scale.trace_stretch) == pytest.approx((horizon, trace), rel=1e-4)


def test_training_ends_with_a_choice_in_every_step():
    scale = TimeScale()
    scale.follow_pace(ramp(0.001), np.ones(1), share=1.0)
    assert [scale.hold(progress, 128) for progress in (0.79, 0.85, 0.9)] == [4, 2, 1]
    assert [scale.hold(0, steps) for steps in (32, 34, 33, 8)] == [4, 2, 1, 1]


def test_short_episodes_are_not_held():
    rollout = ramp(0.001)
    rollout.dones[15::16] = True
    scale = TimeScale()
    scale.follow_pace(rollout, np.ones(1), share=1.0)
    assert scale.hold(progress=0, steps=128) == 1


def test_the_horizon_doubles_in_twenty_clear_updates_and_at_most_grows_tenfold():
    scale = TimeScale()
    for clarity, updates, stretch in [(5, 20, 2), (5, 200, 10), (0, 20, 5), (0, 200, 1)]:
        for _ in range(updates):
            scale.follow_clarity(clarity)
        assert scale.horizon_stretch() == pytest.approx(stretch)


def test_noise_shrinks_only_in_the_action_where_it_costs():
    # With A = -(e² - 1) / sqrt(2) / 10, the gradient is -var(e²) / sqrt(2) / 10, and var(e²) is 2.
    unit_noise = np.random.default_rng(0).standard_normal((200_000, 2))
    advantages = -(unit_noise[:, 0] ** 2 - 1) / math.sqrt(2) / 10
    change = noise.log_std_change(advantages, unit_noise, tolerated=0.02)
    np.testing.assert_allclose(change, [0.5 * (0.02 - math.sqrt(2) / 10), 0.5 * 0.02], atol=0.002)


@pytest.mark.parametrize(
    ("factor", "approx_kl", "progress", "expected"),
    [(0.5, 0.03, 0, 0.5), (0.5, 0.48, 0, 0.25), (0.5, 0.24, 0.5, 0.25), (0.5, 0, 0, 0.6), (1, 0.001, 0, 1)],
)
def test_sixteen_times_the_allowed_divergence_halves_the_rate(factor, approx_kl, progress, expected):
    assert step_size.next_factor(factor, approx_kl, progress) == pytest.approx(expected)


def test_a_price_on_actions_is_no_reward_to_follow_until_a_prize_comes():
    actions = np.random.default_rng(0).standard_normal((200, 1))
    rewards = -0.1 * actions[:, 0].clip(-1, 1) ** 2
    assert is_price_of_actions(rewards, actions)
    rewards[17] += 100
    assert not is_price_of_actions(rewards, actions)


@pytest.mark.parametrize(("rare", "expected"), [(1.0, [True, False]), (-1.0, [False, False]), (0.0, [False, False])])
def test_only_an_environment_that_stays_at_the_lowest_reward_is_unrewarded(rare, expected):
    rollout = rollout_of(10, columns=2)
    rollout.rewards[3, 1] = rare
    rarity = Rarity(has_box=False)
    rarity.add(rollout, is_waiting=False)
    assert rarity.unrewarded_columns(rollout).tolist() == expected


def test_curiosity_credits_the_steps_before_an_unusual_observation_in_their_episode():
    rollout = rollout_of(3)
    rollout.dones[0] = True
    rollout.last_states[:] = 2  # Its novelty is log(1 + 2²), and that of the others is 0.
    gains = curiosity.novelty_gains(rollout, np.ones((3, 1)), mean=np.zeros(1), inverse_stds=np.ones(1))
    np.testing.assert_allclose(gains[:, 0], [0, 0.9 * math.log(5), math.log(5)])


@pytest.mark.parametrize(("steps", "progress"), [(50, 0.5), (100, 0), (150, 0.5), (300, 0.5), (450, 0.5), (500, 1)])
def test_each_cycle_is_as_long_as_all_before_it(steps, progress):
    assert cycles.progress_in_cycle(steps, first_cycle=100, last_step=500) == progress


def test_a_run_that_stops_on_its_score_lowers_its_rates_within_a_huge_budget():
    endless = agent(TOTAL_STEPS=10**9, NUM_ITERATIONS=None, SCORE_THRESHOLD=0, **TINY)
    adapter = endless._run.learner.adapter
    assert adapter.settings(steps=16 * 24, iterations=16).rates.critic_lr == pytest.approx(1.5e-3 / 2)


@given(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=20))
def test_statistics_that_forget_weigh_the_kth_batch_by_a_polynomial_of_degree_seven(values):
    moments = Moments(forgets=True)
    for value in values:
        moments.add(np.full(3, value))
    polynomial = [math.comb(k + 7, 7) for k in range(len(values))]
    assert moments.mean == pytest.approx(np.average(values, weights=polynomial), abs=1e-9)


def test_new_statistics_leave_both_networks_outputs_as_they_were():
    learner = train(NUM_ITERATIONS=2, **TINY)._run.learner
    rollout = rollout_of(4, size=3)
    moments = learner._input_units.statistics.moments
    rollout.states[:] = np.random.default_rng(0).normal(moments.mean + np.sqrt(moments.variance), 0.01, (4, 1, 3))
    states = rollout.states[:, 0]
    before = [network.forward(states) for network in learner.networks.values()]
    old_mean = learner.actor.standardise.mean.numpy()
    learner._input_units.follow(rollout)
    assert np.abs(learner.actor.standardise.mean.numpy() - old_mean).max() > 0.01
    for network, outputs in zip(learner.networks.values(), before, strict=True):
        np.testing.assert_allclose(network.forward(states), outputs, atol=1e-5)


def test_following_the_targets_changes_no_value():
    learner = train(NUM_ITERATIONS=2, **TINY)._run.learner
    states = np.float32([[1, 0, 0.5], [0, 1, -2]])
    before = learner.critic(states)
    centred = learner.value_units.follow_targets(np.array([10.0, 50.0]), share=1.0)
    assert centred.tolist() == [-20, 20]
    assert learner.value_units.scale == 20
    np.testing.assert_allclose(learner.critic(states), before, rtol=1e-5)


@pytest.mark.parametrize("name", ["elu", "layer_norm"])
def test_the_quick_layers_have_the_values_and_gradients_of_keras(name):
    from ppo.base.backend import keras, tf

    rng = np.random.default_rng(0)
    x = tf.constant(rng.normal(0, 2, (5, 7)), tf.float32)
    mixing = rng.normal(size=(5, 7)).astype("f")
    forms = {
        "elu": (quick.elu, keras.activations.elu),
        "layer_norm": (lambda x: quick.normalised_rows(x, 0.1), keras.layers.LayerNormalization(epsilon=0.1)),
    }
    results = []
    for form in forms[name]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = form(x)
            loss = tf.reduce_sum(mixing * y)
        results.append([y, tape.gradient(loss, x)])
    np.testing.assert_allclose(*results, atol=1e-5)


def test_a_run_that_holds_its_actions_resumes_to_the_same_weights(tmp_path):
    params = {"ENV_ID": "MountainCarContinuous-v0", "NUM_ITERATIONS": 8, "NUM_TRAIN_EPOCHS": 1, "EPISODE_STEPS": 128}
    params |= {"NUM_ENVS": 1, "eager": True}
    whole = train(tmp_path / "whole", **params)
    losses = log(whole.run_dir, "loss")
    assert losses["hold"][3] > 1
    assert losses["curiosity"][3] > 0

    stopped = agent(tmp_path / "stopped", **params)
    stopped.train(lambda statistics: statistics["iterations"] == 4)
    resumed = type(stopped).resume(stopped.run_dir, eager=True, quiet=True)
    resumed.train()
    np.testing.assert_array_equal(weights(resumed), weights(whole))


def test_an_action_that_had_become_impossible_leaves_the_loss_finite():
    from ppo import losses

    log_probs, old_log_probs, advantages = np.float32([[-1], [-500], [0]])
    assert float(losses.clipped_surrogate(log_probs, old_log_probs, advantages, 0.2)[0]) == 0
    assert np.isfinite(losses.approx_kl(log_probs - old_log_probs)).all()


def test_fine_noise_keeps_the_mean_within_its_reach_of_the_bound():
    from ppo import losses

    # With a deviation of 0.01, -1.04 is 3 deviations past -1.01. With one of 0.5, 1.6 is one past 1.1.
    means = np.float32([[-1.04, 0], [0, 1.6], [-1.005, 1.05]])
    loss = losses.bound_loss(means, np.ones(2, bool), noise_stds=np.float32([0.01, 0.5]))
    np.testing.assert_allclose(loss, [9, 1, 0], rtol=1e-4)


@pytest.mark.parametrize(
    ("lengths", "terminates", "expected"),
    [([30] * 8, True, 30), ([30] * 8, False, 0), ([30, 7] * 8, True, 30), (range(25, 33), True, 0)],
)
def test_a_deadline_is_where_many_episodes_terminate_and_none_goes_on(lengths, terminates, expected):
    deadline = Deadline(num_envs=1)
    dones = np.isin(np.arange(1, 301), np.cumsum(lengths))[: sum(lengths)]
    episodes = 0
    for piece in np.array_split(dones, 11):  # So that episodes span rollouts.
        rollout = rollout_of(len(piece))
        rollout.episode_numbers[:] = episodes
        rollout.dones[:, 0] = piece
        rollout.terminated[:, 0] = piece & terminates
        deadline.add(rollout)
        episodes += piece.sum()
    assert deadline.steps == expected


@pytest.mark.parametrize(("deadline", "stretch"), [(1, 1), (100, 50), (5000, 100)])
def test_the_horizon_reaches_well_past_a_deadline(deadline, stretch):
    assert TimeScale().horizon_stretch(deadline) == pytest.approx(stretch)


def test_a_step_counts_towards_the_divergence_by_its_importance_weight():
    np.testing.assert_allclose(off_policy.relevance(np.array([3.0, 1.0, 0.5, 0.0, 0.0])), [2, 2, 1, 0, 0])


def test_a_stale_rollout_is_forgotten_with_all_that_are_older():
    earlier = EarlierRollouts(most=5)
    for reward in (3, 2, 1):
        rollout = rollout_of(2)
        rollout.rewards[:] = reward
        earlier.add(rollout)
    newest = rollout_of(2)
    pooled = earlier.beside(newest)
    earlier.add(newest)
    # The overlaps are 1, (1 + 0.6) / 2, (1 + 0.4) / 2 and 1. The third is under 0.75.
    ratios = np.array([[1, 5, 5, 1], [1, 0.6, 0.4, 1]])
    earlier.drop_stale(off_policy.WeightedSteps(pooled, ratios), newest_columns=1)
    assert earlier.beside(rollout_of(2)).rewards[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("rewards", "hold", "change"),
    [([1, -1] * 4, 1, 2), ([1, 1, -1, -1] * 2, 2, 2), ([1, -1, -1, 1] * 2, 2, 0), ([5] * 8, 1, 0)],
)
def test_the_rewards_change_is_measured_where_the_action_changes(rewards, hold, change):
    rollout = rollout_of(8, hold=hold)
    rollout.rewards[:, 0] = rewards
    assert reward_change(rollout) == change


@pytest.mark.parametrize(("change", "hold"), [(0.5, 4), (math.sqrt(2), 1)])
def test_no_action_is_held_where_each_shows_in_its_own_reward(change, hold):
    scale = TimeScale()
    scale.follow_pace(ramp(0.001), np.ones(1), share=1.0)
    scale.follow_reward_change(change, share=1.0)
    assert scale.hold(progress=0, steps=128) == hold


@pytest.mark.parametrize(
    ("quickness", "progress", "rewarded", "expected"), [(0, 1, 1, 1.1), (0, 1, 0, 0), (1, 0.5, 1, 0.65), (0, 0, 1, 0)]
)
def test_the_noises_ceiling_falls_further_where_there_is_reward(quickness, progress, rewarded, expected):
    assert noise.lowering(quickness, progress, rewarded) == pytest.approx(expected)


def test_a_slowed_actors_first_kernel_is_slowed_less():
    # A factor of 2^-5 slows the first kernel by 2^-2. Adam's first step is as long as the learning rate.
    from ppo.losses import clipped_surrogate

    learner = agent(**TINY | {"eager": True})._run.learner
    rollout = rollout_of(8, size=3)
    rollout.states[:] = np.random.default_rng(0).normal(size=(8, 1, 3))
    rollout.actions[:] = 1
    samples = learner.optimiser.samples(rollout, -np.ones(8), np.ones(8), relevance=np.ones(8))
    kernels = [learner.actor.stack[1].kernel, learner.actor.stack[-1].kernel]
    before = [kernel.numpy() for kernel in kernels]
    rates = Rates(actor_lr=0.01, critic_lr=0.0, clip=10.0, entropy_loss_coef=0.0)
    minibatches = learner.shapes.cut_into_minibatches(np.arange(8))[:1]
    learner.optimiser.take_steps(clipped_surrogate, samples, minibatches, rates, step_size.input_boost(1 / 32))
    steps = [np.abs(kernel.numpy() - old).max() for kernel, old in zip(kernels, before, strict=True)]
    np.testing.assert_allclose(steps, [0.08, 0.01], rtol=0.02)


@pytest.mark.parametrize(
    ("shrinking", "progress", "is_renewed"), [(100, 0.5, True), (2, 0.5, False), (100, 0.9, False)]
)
def test_a_critic_starts_afresh_once_its_returns_have_shrunk_far(shrinking, progress, is_renewed):
    learner = agent(**TINY)._run.learner
    hidden, last = learner.critic.stack[1].kernel, learner.critic.stack[-1].kernel
    first_weights = hidden.numpy()
    hidden.assign(first_weights + 1)
    learner.value_units.follow_targets(np.array([-1, 1]) / shrinking, share=1.0)
    assert learner.critic_renewal.renew_if_worn(progress) == is_renewed
    np.testing.assert_array_equal(hidden.numpy(), first_weights if is_renewed else first_weights + 1)
    assert np.linalg.norm(last.numpy()) == pytest.approx(0.1 if is_renewed else shrinking, rel=1e-4)
