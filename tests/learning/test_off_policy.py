"""Reused rollouts and lagging workers must learn the answers that the present policy's own steps would give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import load_policy
from tests import toys
from tests.acting.policies import collected
from tests.runs import agent, log, toy, train

ROLLOUT_LENGTH = 512
TWO_ARMS = {
    # Action 1 pays 1, and action 0 nothing. With no future and a constant observation, only the two biases learn.
    "ENV_ID": toy("CashOut"),
    "ENV_KWARGS": {"wage": 0, "prize": 1},
    "GAMMA": 0,
    "ACTOR_HU": [],
    "CRITIC_HU": [],
    "SCALE_REWARDS": False,
    "ENTROPY_LOSS_COEF": 0,
    "NUM_ENVS": 4,
    "EPISODE_STEPS": 4 * ROLLOUT_LENGTH,
    "MINIBATCH_SIZE": 4 * ROLLOUT_LENGTH,
}
SEEN = np.float32([[3]])
CUE = {"ENV_ID": toy("Cue"), "NUM_ITERATIONS": 40, "NUM_TRAIN_EPOCHS": 4, "ACTOR_LR": [0.01, 0], "CRITIC_LR": 0.01}


def set_chance_of_prize(made, chance):
    made.actor.named_variables()["output/bias"].assign(np.log([1 - chance, chance]))


def played(made, chance):
    """A rollout of a policy that takes the prize with this chance."""
    set_chance_of_prize(made, chance)
    return collected(made._run.plan, made._run.learner.policy(), ROLLOUT_LENGTH)


def assert_knows_the_cues(run):
    policy = load_policy(run)
    env = toys.Cue()
    for cue in (0, 1):
        assert_allclose(policy.act(env.show(cue)), env.answers[cue], atol=0.15)


@pytest.mark.parametrize(("rho_bar", "value"), [(4, 0.8), (1, 1.4 / 2.2)])
def test_the_critic_learns_from_reused_rollouts_the_value_that_vtrace_promises(rho_bar, value):
    # Three rollouts took the prize in 0.2 of their steps, and the newest in 0.8. Their plain mean is 0.35.
    # Uncut, the weights 4 and 1/4 make every rollout count as the present policy's, whose value is 0.8.
    # Cut at 1, an old rollout counts for 0.2 of each action, so the value is (3 * 0.2 + 0.8) / (3 * 0.4 + 1).
    params = {"REUSE_ROLLOUTS": 3, "RHO_BAR": rho_bar, "RECOMPUTE_ADVANTAGES": True, "NUM_TRAIN_EPOCHS": 100}
    made = agent(**TWO_ARMS | params, ACTOR_LR=0, CRITIC_LR=0.02)
    for _ in range(4):  # The first is not kept.
        made._run.begin_update(played(made, chance=0.2))
    made._update(played(made, chance=0.8))
    assert float(made.critic(SEEN)[0, 0]) == pytest.approx(value, abs=0.04)


def test_under_a_lag_the_clip_is_measured_from_the_present_policy():
    # The present policy takes the prize half of the time, so a CLIP of 0.2 stops it at 0.6. Measured from the 0.2
    # of the policy that acted, every sample would be clipped from the start.
    made = agent(**TWO_ARMS, CLIP=0.2, ACTOR_LR=0.001, NUM_TRAIN_EPOCHS=400)
    made._run.begin_update(played(made, chance=0.2))  # Only the first rollout is corrected without a lag.
    rollout = played(made, chance=0.2)
    rollout.lags[:] = 1
    set_chance_of_prize(made, 0.5)
    made._update(rollout)
    assert float(made.actor(SEEN)[1].prob(1)[0]) == pytest.approx(0.6, abs=0.01)


@pytest.mark.slow
def test_reused_rollouts_learn_the_known_answer(tmp_path):
    made = train(tmp_path, **CUE, REUSE_ROLLOUTS=3)
    assert len(made.get_state()["learner"]["earlier"]["kept"]) == 3
    assert_knows_the_cues(made.run_dir)


@pytest.mark.slow
def test_the_clipped_loss_learns_the_known_answer_from_workers_that_lag(tmp_path):
    made = train(tmp_path, **CUE, LOSS="clipped", NUM_WORKERS=1, MAX_POLICY_LAG=2)
    assert log(made.run_dir, "loss").policy_lag.max() > 0
    assert_knows_the_cues(made.run_dir)
