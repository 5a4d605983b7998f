"""`ppo.from_sb3`, against what real models of Stable-Baselines3 gave."""

from contextlib import nullcontext
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from numpy.testing import assert_allclose

import ppo
from ppo import Agent, InputError, load_policy
from ppo.run.planning import make_plan
from ppo.storage import RunFolder
from ppo.tools.switching import models
from tests.runs import TINY, agent, log
from tests.sb3_models import case, like

CASES = [
    "CartPole-v1",
    "CartPole-v1, normalised",
    "Pendulum-v1",
    "Pendulum-v1, normalised",
    "gSDE",
    "another clip",
    "uneven bounds",
    "many choices",
    "switches",
]

ACTIVATIONS = {
    "tanh": np.tanh,
    "relu": lambda x: x.clip(min=0),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x.clip(max=0))),
}


class Mine(gymnasium.Wrapper):
    """A wrapper that params cannot name."""


@pytest.fixture
def in_this_process(monkeypatch):
    """Write runs in this process, which has TensorFlow loaded already."""

    def started(work):
        return nullcontext(SimpleNamespace(answer=work))

    monkeypatch.setattr(models, "started", started)


def vector_of(env):
    return like("DummyVecEnv", envs=[env], observation_space=env.observation_space, get_attr=lambda *_: [env.spec])


def critic_values(run, frames):
    """What the critic in a run's checkpoint gives for [N, size] flat observations, worked out in NumPy."""
    config = RunFolder(run).read_config()
    variables = RunFolder(run).checkpoints.load("latest", print)["learner"]["variables"]

    def dense(name, x):
        return x @ variables[f"critic/{name}/kernel"] + variables[f"critic/{name}/bias"]

    x = (frames - variables["critic/standardise/mean"]) * variables["critic/standardise/inverse_std"]
    if config.normalize_observations:
        x = x.clip(-10, 10)
    for index in range(len(config.critic_hu)):
        x = ACTIVATIONS[config.activation](dense(f"hidden_{index}", x))
    return dense("output", x)[:, 0] * variables["critic/scale"]


@pytest.mark.parametrize("name", CASES)
def test_actions_and_values_are_the_models_own(in_this_process, tmp_path, name):
    model, normaliser, theirs = case(name)
    run = ppo.from_sb3(model, tmp_path / "run", normaliser)
    policy = load_policy(run)
    assert_allclose(policy.act_batch(theirs["observations"]), theirs["actions"], atol=1e-5)
    frames = policy.spaces.frames_of_batch(theirs["observations"], len(theirs["values"]))
    assert_allclose(critic_values(run, frames), theirs["values"], rtol=1e-5, atol=1e-4)


@pytest.mark.slow
def test_the_folder_is_a_run_like_any_other(script, tmp_path):
    model, normaliser, theirs = case("Pendulum-v1, normalised")
    run = ppo.from_sb3(model, tmp_path / "Pendulum-v1" / "imported", normaliser)
    their_deviation = np.exp(theirs["model"]["policy"]["log_std"]["tensor"])
    assert_allclose(2 * np.exp(load_policy(run).log_std), their_deviation, rtol=1e-6)  # Its torque goes up to 2.

    evaluated = script("evaluate", run, "--no-render", "--episodes", 1)
    assert "1 episode" in evaluated.stdout
    assert "may differ" not in evaluated.stdout
    script("export", run, "--format", "c", "--out", "policy.c")
    assert "imported" in script("runs", ".").stdout

    opened = Agent(run / "run_config.json", is_evaluate=True, train_history_path=tmp_path)
    assert_allclose(opened.critic(theirs["observations"])[:, 0], theirs["values"], rtol=1e-5, atol=1e-4)

    changes = {"NUM_ITERATIONS": 2, "EPISODE_STEPS": 32, "NUM_TRAIN_EPOCHS": 1, "EVAL_EVERY": 0}
    Agent.resume(run, changes=changes, eager=True, quiet=True).train()
    assert list(log(run, "loss")["steps"]) == [32, 64]


@pytest.mark.parametrize("name", ["Pendulum-v1", "another clip"])
def test_a_critic_in_raw_rewards_keeps_its_values_when_a_new_run_scales_them(in_this_process, tmp_path, name):
    model, normaliser, theirs = case(name)
    run = ppo.from_sb3(model, tmp_path / "run", normaliser)
    stored = RunFolder(run).read_config().as_params()
    same_networks = {key: stored[key] for key in ("ACTOR_HU", "CRITIC_HU", "ACTIVATION", "NORMALIZE_OBSERVATIONS")}
    new_run = agent(INIT_FROM=str(run), NUM_ITERATIONS=1, CRITIC_LR=0, ADAPT=False, **TINY, **same_networks)
    new_run.train()
    assert float(new_run.critic.scale.numpy()) > 2
    assert_allclose(new_run.critic(theirs["observations"])[:, 0], theirs["values"], rtol=1e-4, atol=1e-4)


def test_the_task_is_read_from_the_models_environment(in_this_process, tmp_path, capsys):
    model = case("Pendulum-v1").model
    env = gymnasium.wrappers.ClipReward(gymnasium.make("Pendulum-v1", g=3.0, max_episode_steps=50), -1, 1)
    model.env = like("VecMonitor", venv=vector_of(env))
    config = RunFolder(ppo.from_sb3(model, tmp_path / "a")).read_config()
    assert config.env_id == "Pendulum-v1"
    assert config.env_kwargs == {"g": 3}
    assert config.max_episode_steps == 50
    assert config.wrappers == ({"ClipReward": {"min_reward": -1, "max_reward": 1}},)
    assert config.num_envs == 4
    assert config.episode_steps == 1024
    assert config.actor_lr == 1e-3
    assert not capsys.readouterr().err

    model.env = vector_of(Mine(env))
    record = RunFolder(ppo.from_sb3(model, tmp_path / "b")).read_run_config()
    assert record["environment from python"]
    assert "without Mine" in capsys.readouterr().err


def test_a_stack_of_frames_is_ours(in_this_process, tmp_path):
    # CartPole's four numbers are passed off as two frames of two.
    model, _, theirs = case("CartPole-v1")
    halves = SimpleNamespace(observation_space=spaces.Box(-9, 9, (2,)))
    model.env = like("VecFrameStack", venv=halves, observation_space=model.observation_space)
    policy = load_policy(ppo.from_sb3(model, tmp_path / "run"))
    policy.act_batch(theirs["observations"][:, :2])
    assert_allclose(policy.act_batch(theirs["observations"][:, 2:]), theirs["actions"])

    model.env.venv = like("VecNormalize", norm_obs=True, venv=halves)
    with pytest.raises(InputError, match="VecFrameStack around VecNormalize"):
        ppo.from_sb3(model, tmp_path / "other")


def assert_refused(model, message, tmp_path):
    with pytest.raises(InputError, match=message):
        ppo.from_sb3(model, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_what_is_not_a_loaded_ppo_model_is_refused(tmp_path):
    assert_refused("model.zip", "PPO.load", tmp_path)
    recurrent = like("RecurrentPPO", **vars(case("Pendulum-v1").model))
    assert_refused(recurrent, "not a RecurrentPPO", tmp_path)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("observation_space", spaces.Box(0, 255, (3, 7, 7), np.uint8), "images"),
        ("action_space", spaces.Discrete(2, start=1), "start"),
        ("_last_original_obs", np.zeros(3), "trained under VecNormalize"),
    ],
)
def test_a_model_that_cannot_be_represented_is_refused_by_name(tmp_path, attribute, value, message):
    model = case("Pendulum-v1").model
    setattr(model, attribute, value)
    assert_refused(model, message, tmp_path)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [("pi_features_extractor", like("NatureCNN"), "its NatureCNN"), ("squash_output", True, "squash_output")],
)
def test_a_policy_that_cannot_be_represented_is_refused_by_name(tmp_path, attribute, value, message):
    model = case("Pendulum-v1").model
    setattr(model.policy, attribute, value)
    assert_refused(model, message, tmp_path)


def test_a_users_own_policy_class_is_refused_by_name(tmp_path):
    model = case("Pendulum-v1").model
    model.policy = like("Mine", "mine", **vars(model.policy))
    assert_refused(model, "its Mine", tmp_path)


def test_an_activation_that_we_lack_is_refused_by_name(tmp_path):
    model = case("Pendulum-v1").model
    model.policy.mlp_extractor.policy_net[1] = like("GELU")
    assert_refused(model, "GELU", tmp_path)


def test_files_are_neither_unpickled_nor_overwritten(tmp_path):
    model = case("Pendulum-v1").model
    zipped = tmp_path / "model.zip"
    zipped.write_bytes(b"PK")
    with pytest.raises(InputError, match="not empty"):
        ppo.from_sb3(model, tmp_path)
    with pytest.raises(InputError, match=r"VecNormalize\.load"):
        ppo.from_sb3(model, tmp_path / "run", "vecnormalize.pkl")
    with pytest.raises(InputError, match="from_sb3"):
        make_plan({"ENV_ID": "Pendulum-v1", "INIT_FROM": str(zipped)})
    with pytest.raises(InputError, match="from_sb3"):
        load_policy(zipped)
