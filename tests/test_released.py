"""What earlier releases promised: the names in docs/python.md, and the files that they stored."""

import json

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import ppo
import ppo.agent
from tests.hard_toys import Everything
from tests.runs import ROOT, SHORT

DATA = ROOT / "tests" / "data"


def test_every_name_in_the_python_manual_works(tmp_path):
    params = ppo.Config(**SHORT | {"NUM_ITERATIONS": 2, "EVAL_EVERY": 1, "EVAL_EPISODES": 1, "NUM_TRAIN_EPOCHS": 1})
    options = {"actor_body": None, "critic_body": None, "eager": True, "quiet": True}
    agent, seen = (
        ppo.agent.Agent(params, lambda: gymnasium.make("Pendulum-v1"), 3, 1, 9, False, 5, tmp_path, **options),
        [],
    )
    agent.train(callback=lambda statistics: seen.append(statistics) or True)
    assert set(seen[0]) >= {"iterations", "episodes", "steps", "steps_per_second", "score", "actor_loss", "critic_loss"}
    assert (agent.score_history, len(agent.actor_loss_history), len(agent.critic_loss_history)) == ([], 1, 1)
    assert (agent.config.score_threshold, agent.config.plot_interval) == (9, 5)
    assert agent.test(episodes=1, render=False)["lengths"] == [200]

    resumed = ppo.Agent.resume(agent.run_dir, env=None, checkpoint="best", changes={"GAMMA": 0.5}, **options)
    resumed.set_state(state=agent.get_state())
    assert (resumed.statistics["steps"], resumed.config.gamma) == (256, 0.5)

    x, policy = np.float32([[1, 0, 0.5]]), ppo.load_policy(run=agent.run_dir, checkpoint="best")
    actor = ppo.networks.Actor(input_dim=3, output_dim=1, hidden_units=[16], activation="elu", layer_norm=True)
    critic = ppo.networks.Critic(input_dim=3, hidden_units=[16], activation="elu", layer_norm=True)
    actor.load_weights(agent.run_dir / "actor.weights.h5")
    critic.load_weights(agent.run_dir / "critic.weights.h5")
    policy.reset()
    assert_allclose([policy.act(x[0])], 2 * actor(x)[1].mean(), atol=1e-6)
    assert_allclose(critic(x), agent.critic(x))
    assert policy.act(x[0], action_mask=None, stochastic=True, rng=np.random.default_rng(0)) in policy.action_space
    assert x[0] in policy.observation_space

    memory = ppo.memory.Memory(5, 2, np.dtype((np.float32, 3)), 1)
    fields = (memory.states, memory.actions, memory.log_probs, memory.values, memory.rewards, memory.dones)
    assert {field.shape[:2] for field in fields} == {(5, 2)}
    assert (ppo.InputError.__base__, ppo.RunError.__base__) == (ValueError, RuntimeError)


def test_a_recurrent_policy_of_format_1_with_images_and_masks_acts_as_it_did():
    policy, env = ppo.load_policy(DATA / "format-1-recurrent.npz"), Everything()
    observation = env.reset(seed=0)[0]
    for arm in json.loads((DATA / "format-1.json").read_text())["recurrent arms"]:
        action = policy.act(observation, action_mask=env.action_masks())
        assert_allclose(action[1]["arm"], arm, atol=1e-5)
        observation = env.step(action)[0]


def test_a_collection_of_format_1_replays_in_gymnasium():
    episodes = list(ppo.load_trajectories(DATA / "format-1-collection"))
    assert [int(episode["seed"]) for episode in episodes] == [0, 1]
    for episode in episodes:
        env, steps = gymnasium.make("CartPole-v1"), list(episode["steps"].as_numpy_iterator())
        replayed = [env.reset(seed=int(episode["seed"]))[0], *(env.step(step["action"])[0] for step in steps[:-1])]
        assert_allclose([step["observation"] for step in steps], replayed, atol=1e-6)
        assert float(episode["score"]) == pytest.approx(len(steps) - 1)
