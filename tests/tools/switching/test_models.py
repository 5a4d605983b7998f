"""`ppo.from_sb3`, against what real models of Stable-Baselines3 gave."""

from contextlib import contextmanager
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
    *("CartPole-v1", "CartPole-v1, normalised", "Pendulum-v1", "Pendulum-v1, normalised"),
    *("gSDE", "another clip", "uneven bounds", "many choices", "switches"),
]


@pytest.fixture
def here(monkeypatch):
    """Write in this process, which has TensorFlow loaded."""
    monkeypatch.setattr(models, "started", contextmanager(lambda work: (yield SimpleNamespace(answer=work))))


def vector_of(env):
    return like("DummyVecEnv", envs=[env], observation_space=env.observation_space, get_attr=lambda *_: [env.spec])


@pytest.mark.parametrize("name", CASES)
def test_actions_and_values_are_the_models_own(here, tmp_path, name):
    model, normaliser, theirs = case(name)
    run = ppo.from_sb3(model, tmp_path / "run", normaliser)
    policy, observations = load_policy(run), theirs["observations"]
    assert_allclose(policy.act_batch(observations), theirs["actions"], atol=1e-5)
    variables = RunFolder(run).checkpoints.load("latest", print)["learner"]["variables"]
    x = policy.spaces.frames_of_batch(observations, len(theirs["values"]))
    x = (x - variables["critic/standardise/mean"]) * variables["critic/standardise/inverse_std"]
    config = RunFolder(run).read_config()
    x = x.clip(-10, 10) if config.normalize_observations else x
    activate = {
        "tanh": np.tanh,
        "relu": lambda x: x.clip(0),
        "elu": lambda x: np.where(x > 0, x, np.expm1(x.clip(max=0))),
    }
    for layer in (f"critic/hidden_{index}" for index in range(len(config.critic_hu))):
        x = activate[config.activation](x @ variables[f"{layer}/kernel"] + variables[f"{layer}/bias"])
    values = (x @ variables["critic/output/kernel"] + variables["critic/output/bias"]) * variables["critic/scale"]
    assert_allclose(values[:, 0], theirs["values"], rtol=1e-5, atol=1e-4)


@pytest.mark.slow
def test_the_folder_is_a_run_like_any_other(script, tmp_path):
    model, normaliser, theirs = case("Pendulum-v1, normalised")
    run = ppo.from_sb3(model, tmp_path / "Pendulum-v1" / "imported", normaliser)
    assert_allclose(2 * np.exp(load_policy(run).log_std), np.exp(theirs["model"]["policy"]["log_std"]["tensor"]), 1e-6)
    evaluated = script("evaluate", run, "--no-render", "--episodes", 1)
    assert "1 episode" in evaluated.stdout and "may differ" not in evaluated.stdout
    script("export", run, "--format", "c", "--out", "policy.c")
    assert "imported" in script("runs", ".").stdout
    opened = Agent(run / "run_config.json", is_evaluate=True, train_history_path=tmp_path)
    assert_allclose(opened.critic(theirs["observations"])[:, 0], theirs["values"], rtol=1e-5, atol=1e-4)
    changes = {"NUM_ITERATIONS": 2, "EPISODE_STEPS": 32, "NUM_TRAIN_EPOCHS": 1, "EVAL_EVERY": 0}
    Agent.resume(run, changes=changes, eager=True, quiet=True).train()
    assert list(log(run, "loss")["steps"]) == [32, 64]


@pytest.mark.parametrize("name", ["Pendulum-v1", "another clip"])
def test_a_critic_in_raw_rewards_keeps_its_values_when_a_new_run_scales_them(here, tmp_path, name):
    model, normaliser, theirs = case(name)
    run = ppo.from_sb3(model, tmp_path / "run", normaliser)
    stored = RunFolder(run).read_config().as_params()
    same = {key: stored[key] for key in ("ACTOR_HU", "CRITIC_HU", "ACTIVATION", "NORMALIZE_OBSERVATIONS")}
    (started := agent(INIT_FROM=str(run), NUM_ITERATIONS=1, CRITIC_LR=0, **TINY, **same)).train()
    assert float(started.critic.scale.numpy()) > 2
    assert_allclose(started.critic(theirs["observations"])[:, 0], theirs["values"], rtol=1e-4, atol=1e-4)


def test_the_task_is_read_from_the_models_environment(here, tmp_path, capsys):
    model, _, _ = case("Pendulum-v1")
    env = gymnasium.wrappers.ClipReward(gymnasium.make("Pendulum-v1", g=3.0, max_episode_steps=50), -1, 1)
    model.env = like("VecMonitor", venv=vector_of(env))
    config = RunFolder(ppo.from_sb3(model, tmp_path / "a")).read_config()
    assert (config.env_id, config.env_kwargs, config.max_episode_steps) == ("Pendulum-v1", {"g": 3}, 50)
    assert config.wrappers == ({"ClipReward": {"min_reward": -1, "max_reward": 1}},)
    assert (config.num_envs, config.episode_steps, config.actor_lr) == (4, 1024, 1e-3)
    assert not capsys.readouterr().err
    model.env = vector_of(type("Mine", (gymnasium.Wrapper,), {})(env))
    assert RunFolder(ppo.from_sb3(model, tmp_path / "b")).read_record()["environment from python"]
    assert "without Mine" in capsys.readouterr().err


def test_a_stack_of_frames_is_ours(here, tmp_path):
    model, _, theirs = case("CartPole-v1")
    halves = SimpleNamespace(observation_space=spaces.Box(-9, 9, (2,)))
    model.env = like("VecFrameStack", venv=halves, observation_space=model.observation_space)
    policy = load_policy(ppo.from_sb3(model, tmp_path / "run"))
    policy.act_batch(theirs["observations"][:, :2])
    assert_allclose(policy.act_batch(theirs["observations"][:, 2:]), theirs["actions"])
    model.env.venv = like("VecNormalize", norm_obs=True, venv=halves)
    with pytest.raises(InputError, match="VecFrameStack around VecNormalize"):
        ppo.from_sb3(model, tmp_path / "other")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda model: "model.zip", "PPO.load"),
        (lambda model: like("RecurrentPPO", **vars(model)), "not a RecurrentPPO"),
        (lambda model: setattr(model, "policy", like("Mine", "mine", **vars(model.policy))), "its Mine"),
        (lambda model: setattr(model.policy, "pi_features_extractor", like("NatureCNN")), "its NatureCNN"),
        (lambda model: setattr(model.policy, "squash_output", True), "squash_output"),
        (lambda model: model.policy.mlp_extractor.policy_net.__setitem__(1, like("GELU")), "GELU"),
        (lambda model: setattr(model, "observation_space", spaces.Box(0, 255, (3, 7, 7), np.uint8)), "images"),
        (lambda model: setattr(model, "action_space", spaces.Discrete(2, start=1)), "start"),
        (lambda model: setattr(model, "_last_original_obs", np.zeros(3)), "trained under VecNormalize"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(tmp_path, spoil, message):
    model, _, _ = case("Pendulum-v1")
    with pytest.raises(InputError, match=message):
        ppo.from_sb3(spoil(model) or model, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_files_are_neither_unpickled_nor_overwritten(tmp_path):
    (zipped := tmp_path / "model.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match="not empty"):
        ppo.from_sb3(model := case("Pendulum-v1")[0], tmp_path)
    with pytest.raises(InputError, match=r"VecNormalize\.load"):
        ppo.from_sb3(model, tmp_path / "run", "vecnormalize.pkl")
    for attempt in (
        lambda: make_plan({"ENV_ID": "Pendulum-v1", "INIT_FROM": str(zipped)}),
        lambda: load_policy(zipped),
    ):
        with pytest.raises(InputError, match="from_sb3"):
            attempt()
