import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ppo import Agent, InputError
from ppo.tools.collect import collect
from ppo.tools.collect_options import Options
from tests import toys
from tests.own_networks import stock
from tests.runs import SHORT, agent, toy, weights


@pytest.mark.parametrize(
    ("actions", "observations", "body"),
    [
        ("lopsided", "dict", None),
        ("multi-discrete", "box", None),
        pytest.param("multi-discrete", "box", stock, marks=pytest.mark.long),
    ],
)
@pytest.mark.slow
def test_pretraining_fits_the_actor_to_a_scripted_controller(actions, observations, body, tmp_path):
    kwargs = {"actions": actions, "observations": observations}
    changes = {f"env.{key}": value for key, value in kwargs.items()} | {"policy.actions": actions}
    collect(Options(toy("Oracle"), env=toy("Cue"), changes=changes), tmp_path, episodes=1000)
    params = {"ENV_ID": toy("Cue"), "ENV_KWARGS": kwargs, "PRETRAIN_FROM": str(tmp_path), "PRETRAIN_EPOCHS": 100}
    made = Agent(SHORT | params, train_history_path=False, actor_body=body and body(), quiet=True)
    made._run.prepare()
    env, policy = toys.Cue(**kwargs), made._run.learner.policy()
    assert_allclose([policy.act(env.show(cue)) for cue in (0, 1)], env.answers, atol=0.05)
    made.train()
    assert made.test(render=False)["mean"] > -0.05
    with pytest.raises(InputError, match="PRETRAIN_FROM: Pendulum-v1 has observations"):
        agent(PRETRAIN_FROM=str(tmp_path))


@pytest.mark.slow
def test_pretraining_fits_the_critic_to_the_returns_but_not_because_a_property_was_read(tmp_path):
    collect(Options("random", env=toy("Constant"), changes={"ends_at": 3}), tmp_path, episodes=400)
    made = agent(ENV_ID=toy("Constant"), PRETRAIN_FROM=str(tmp_path), PRETRAIN_EPOCHS=150, GAMMA=0.5)
    assert_array_equal(weights(made), weights(agent(ENV_ID=toy("Constant"), ADAPT=False)))
    made.get_state()
    assert_allclose(made.critic(np.arange(3)[:, None])[:, 0], [1.75, 1.5, 1], atol=0.05)
