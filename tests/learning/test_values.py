"""The critic's values, against answers worked on paper."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import Agent
from tests.runs import TINY, agent, toy, train
from tests.toys import Constant

SEEN = np.float32([[3]])


def by_default(name, steps, adapts=True, **kwargs):
    params = {"ENV_ID": toy(name), "ENV_KWARGS": kwargs, "TOTAL_STEPS": steps, "SEED": 1, "ADAPT": adapts}
    made = Agent(
        params | {"NUM_WORKERS": 0, "EVAL_EVERY": 0, "ISOLATE_ENVS": False}, train_history_path=False, quiet=True
    )
    made.train()
    return made


@pytest.mark.parametrize(("wage", "prize", "should_stop"), [(1, 50, False), (-1, -30, True)])
def test_the_better_of_a_stream_and_a_lump_sum_is_chosen_at_its_true_value(wage, prize, should_stop):
    made = by_default("CashOut", 20_000, adapts=False, wage=wage, prize=prize)  # The stream is worth 100 wages.
    stop = float(made.actor(SEEN)[1].prob(1)[0])
    assert abs(stop - should_stop) < 0.3
    expected = (stop * prize + (1 - stop) * wage) / (1 - 0.99 * (1 - stop))
    assert float(made.critic(SEEN)[0, 0]) == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("wage", "prize", "should_stop"), [(1, 50, False), (-1, -30, True)])
@pytest.mark.long
def test_the_better_of_the_two_is_chosen_by_a_run_that_adapts(wage, prize, should_stop):
    # Its critic also learns from the rollouts of earlier policies, so its values lag in a run of ten iterations.
    made = by_default("CashOut", 20_000, wage=wage, prize=prize)
    assert abs(float(made.actor(SEEN)[1].prob(1)[0]) - should_stop) < 0.3


def test_a_reward_of_1_for_ever_is_worth_100_from_the_start():
    assert float(by_default("Constant", 4096, blind=True).critic(SEEN)[0, 0]) == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_critics_hidden_units_learn_from_a_constant_observation(layer_norm):
    params = {"ENV_ID": toy("CashOut"), "CRITIC_HU": [8, 8], "LAYER_NORM": layer_norm, "NUM_ITERATIONS": 2} | TINY
    before, after = agent(**params).critic.named_variables(), train(**params).critic.named_variables()
    for name in ("hidden_0/bias", "hidden_1/kernel", "output/kernel"):
        directions = [one[name].numpy() / (np.linalg.norm(one[name].numpy()) or 1) for one in (before, after)]
        assert np.abs(directions[0] - directions[1]).max() > 1e-5, name


def with_growing_rewards():
    """Its critic takes no gradient steps."""
    env = Constant(blind=True)
    grown = gymnasium.wrappers.TransformReward(env, lambda _: 1.1**env.t)
    return agent(env=grown, **TINY | {"NUM_ENVS": 1, "CRITIC_LR": 0, "FRAME_STACK": 2, "ADAPT": False})


def values_and_scales(made):
    seen = []
    made.train(lambda _: seen.append([float(made.critic(np.tile(SEEN, 2))[0, 0]), float(made.critic.scale.numpy())]))
    return np.transpose(seen)


def test_values_stay_when_the_reward_scale_moves():
    values, scales = values_and_scales(with_growing_rewards())
    assert scales[-1] > 100 * scales[0]
    assert_allclose(values, values[0], rtol=1e-5)


def test_the_padding_of_stacked_frames_stays_out_of_the_statistics():
    made = train(ENV_ID=toy("Constant"), ENV_KWARGS={"ends_at": 4}, FRAME_STACK=3, ADAPT=False, **TINY)  # Shows 0 to 3.
    for network in (made.actor, made.critic):
        assert_allclose(network.standardise.mean.numpy(), [1.5] * 3, rtol=1e-6)
        assert_allclose(network.standardise.inverse_std.numpy(), [1.25**-0.5] * 3, rtol=1e-6)
