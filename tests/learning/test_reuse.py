"""REUSE_ROLLOUTS, against densities and counts worked out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError
from ppo.losses import policy_gradient
from ppo.run.planning import make_plan
from tests.acting.policies import collected
from tests.runs import TINY, agent, hard_toy, toy, train, weights

BANDIT = {"ENV_ID": toy("Constant"), "ENV_KWARGS": {"ends_at": 1}, "ACTOR_HU": [], "LOG_STD": [0, 0], "ACTOR_LR": 0}


def updates(means, **params):
    """For each mean action in turn: a rollout that it played, and that rollout's update."""
    made = agent(**TINY | BANDIT | {"NUM_ITERATIONS": 9} | params)
    for mean in means:
        made.actor.named_variables()["output/bias"].assign([mean])
        rollout = collected(made._run.plan, made._run.learner.policy(), 12)
        yield rollout, made._run.begin_update(rollout)


def test_an_earlier_step_weighs_as_much_as_the_present_policy_would_choose_it():
    _, _, (oldest, _), (older, _), (_, update) = updates([9, 9, 0, 0.5, 1], REUSE_ROLLOUTS=2)
    # Between normal densities of deviation 1, N(a; 1) / N(a; m) = exp((1 - m) a - (1 - m²) / 2).
    expected = [np.ones((12, 2)), np.exp(0.5 * older.actions[..., 0] - 0.375), np.exp(oldest.actions[..., 0] - 0.5)]
    assert_allclose(update._ratios, np.hstack(expected), rtol=1e-5)


def test_the_epochs_share_out_the_rollouts_and_each_stays_as_long_as_one():
    *_, (_, update) = updates([0] * 5, REUSE_ROLLOUTS=2, MINIBATCH_SIZE=8, NUM_TRAIN_EPOCHS=3)
    epochs = [update.shuffled_minibatches().ravel() for _ in range(3)]
    assert [len(epoch) for epoch in epochs] == [24] * 3
    assert sorted(np.concatenate(epochs)) == list(range(72))


@pytest.mark.parametrize("params", [{"LOSS": "impala"}, {"NUM_TRAIN_EPOCHS": 1}, {"NUM_TRAIN_EPOCHS": 3}], ids=str)
def test_every_sample_is_used_however_few_the_epochs(params):
    *_, (_, update) = updates([0] * 6, REUSE_ROLLOUTS=3, MINIBATCH_SIZE=8, **params)
    update.estimate_advantages()
    minibatches = update.shuffled_minibatches(params.get("NUM_TRAIN_EPOCHS", 1))
    update.take_gradient_steps(policy_gradient, minibatches)
    update.finish()
    assert sorted(minibatches.ravel()) == list(range(4 * 24))


@pytest.mark.slow
@pytest.mark.parametrize(
    "task",
    [{}, {"ENV_ID": hard_toy("Everything"), "RECURRENT": "gru", "RECURRENT_UNITS": 2, "SEQUENCE_LENGTH": 4}],
    ids=["plain", "everything"],
)
def test_a_resume_has_the_earlier_rollouts_and_a_short_last_one_stands_alone(task, tmp_path):
    params = TINY | task | {"NUM_ITERATIONS": None, "TOTAL_STEPS": 106, "MAX_EPISODE_STEPS": 5}
    params |= {"REUSE_ROLLOUTS": 2, "DAMP_SPARSE_OBSERVATIONS": True}
    (stopped := agent(tmp_path, **params)).train(lambda statistics: statistics["iterations"] == 3)
    (resumed := Agent.resume(stopped.run_dir, eager=True, quiet=True)).train()
    assert resumed.statistics["steps"] == 106
    assert_array_equal(weights(resumed), weights(train(**params)))
    assert not np.array_equal(weights(resumed), weights(train(**params | {"REUSE_ROLLOUTS": 0})))


def test_the_earlier_rollouts_count_towards_the_limit_on_memory():
    with pytest.raises(InputError, match="Lower EPISODE_STEPS or REUSE_ROLLOUTS"):
        make_plan({"ENV_ID": "Pendulum-v1", "EPISODE_STEPS": 4_000_000, "REUSE_ROLLOUTS": 100})
