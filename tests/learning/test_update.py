"""Each switch of the update, against a number worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.losses import clipped_surrogate
from tests.acting.policies import collected
from tests.runs import agent, hard_toy, log, toy, train

# One step, a reward of 1, and an observation of 0. So a linear critic starts at 0 and every advantage at 1.
# An epoch is one Adam step, which moves each weight that has a gradient by the learning rate.
ONE_STEP = {"ENV_ID": toy("Constant"), "ENV_KWARGS": {"ends_at": 1}, "NUM_ITERATIONS": 1}
ONE_STEP |= {"MINIBATCH_SIZE": 256, "NUM_TRAIN_EPOCHS": 5, "ACTOR_LR": 0, "CRITIC_LR": 0}
ONE_STEP |= {"NORMALIZE_ADVANTAGES": False, "SCALE_REWARDS": False, "CRITIC_HU": []}


@pytest.mark.parametrize(
    ("params", "actor_loss", "critic_loss"),
    [
        ({}, -1, 0.5),
        ({"NORMALIZE_ADVANTAGES": True}, 0, 0.5),
        # The critic is centred on the first rollout, whose returns are all the same.
        ({"SCALE_REWARDS": True}, 0, 0),
        # The critic says 0, 0.01, ... 0.04 in the five epochs. Only recomputed advantages fall with that.
        ({"CRITIC_LR": 0.01}, -1, 0.4803),
        ({"CRITIC_LR": 0.01, "RECOMPUTE_ADVANTAGES": True}, -0.98, 0.4803),
    ],
)
def test_each_switch_changes_the_losses_as_it_should(params, actor_loss, critic_loss):
    made = train(eager=True, **ONE_STEP | params)
    assert_allclose([*made.actor_loss_history, *made.critic_loss_history], [actor_loss, critic_loss], atol=1e-3)
    # Returns that never vary are measured in tenths of their mean.
    assert made.critic.scale.numpy() == pytest.approx(0.1 if params.get("SCALE_REWARDS") else 1)


@pytest.mark.parametrize(("is_on", "seen"), [(True, [-1.3416, 1.3416, 10]), (False, [0, 3, 500])])
def test_observations_are_standardised_and_clipped_only_if_asked(is_on, seen):
    # It shows 0, 1, 2 and 3 in turn: a mean of 1.5, and a variance of 1.25.
    params = {"ENV_KWARGS": {"ends_at": 4}, "NORMALIZE_OBSERVATIONS": is_on, "CRITIC_HU": [], "NUM_TRAIN_EPOCHS": 1}
    made = train(eager=True, ADAPT=False, **ONE_STEP | params)
    made.critic.named_variables()["output/kernel"].assign([[1.0]])
    assert_allclose(made.critic(np.array([[0], [3], [500]]))[:, 0], seen, atol=1e-3)


def test_the_entropy_bonus_widens_the_noise(tmp_path):
    params = {"NORMALIZE_ADVANTAGES": True, "ACTOR_LR": 0.01, "LOG_STD": 0, "ENTROPY_LOSS_COEF": 0.1}
    made = train(tmp_path, eager=True, **ONE_STEP | params)
    assert_allclose(made.actor.log_std.numpy(), [0.05], atol=1e-4)
    assert log(made.run_dir, "loss")["actor loss"][0] == pytest.approx(-0.1 * (1.41894 + 0.02), abs=1e-4)


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_lagging_recurrent_rollout_is_scored_as_the_present_policy_would_have_played_it(kind):
    params = {"RECURRENT": kind, "RECURRENT_UNITS": 4, "SEQUENCE_LENGTH": 4, "EPISODE_STEPS": 48, "ACTOR_LR": 0}
    made = agent(eager=True, ENV_ID=hard_toy("Recall"), ENV_KWARGS={"delay": 6}, NUM_ITERATIONS=1, **params)
    made.train()
    run, rng = made._run, np.random.default_rng(0)
    rollout = collected(run.plan, run.learner.policy(), 12)
    rollout.lags[:], old_log_probs = 1, rollout.log_probs.copy()
    for variable in made.actor.trainable_variables:
        variable.assign_add(rng.normal(0, 0.5, variable.shape))

    # Keras's own cell, run over each environment's whole 12 steps from an empty memory.
    whole = {"is_start": rollout.states["is_start"].T.ravel()}
    whole |= {name: rollout.states[name].swapaxes(0, 1).reshape(48, -1) for name in ("numbers", "actor_memory")}
    distribution = made.actor.distribution(made.actor.forward(whole, length=12))
    expected = distribution.log_prob(rollout.actions.T.ravel().astype(int)).numpy().reshape(4, 12).T
    update = run.begin_update(rollout)
    assert np.abs(expected - old_log_probs).max() > 0.1
    assert_allclose(rollout.log_probs, expected, atol=1e-5)

    # Sequences that start in mid-episode must then start from the present policy's memory, or the ratio is not 1.
    update.estimate_advantages()
    losses = update.take_gradient_steps(clipped_surrogate, update.shuffled_minibatches())
    assert losses.approx_kl < 1e-9
