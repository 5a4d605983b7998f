"""`ppo convert`. Expected values are Stable-Baselines3's documented defaults, and sums worked by hand."""

import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppo import Agent, InputError
from ppo.config.files import read_params
from ppo.run.planning import make_plan
from ppo.tools.switching.python_text import read_python
from ppo.tools.switching.zoo import convert
from tests.acting.policies import roll_out

ZOO = """\
default:
  n_timesteps: !!float 1e6
  policy: 'MlpPolicy'
CartPole-v1: &small
  n_envs: 3
  n_timesteps: !!float 7e4
  policy: 'MlpPolicy'
  n_steps: 40
  learning_rate: lin_2e-3
  target_kl: 0.02
Pendulum-v1:
  <<: *small
  n_envs: 5
  normalize: "{'norm_obs': False, 'norm_reward': True}"
  clip_range_vf: 0.3
  policy_kwargs: "dict(log_std_init=-1,
                       activation_fn=nn.ReLU, ortho_init=False,
                       net_arch=dict(pi=[8], vf=[16, 4]))"
Hopper-v4:
  n_timesteps: 1000
  normalize: true
  use_sde: True
"""
SAVED = """\
!!python/object/apply:collections.OrderedDict
- - - n_timesteps
    - 100000.0
  - - policy
    - MlpPolicy
  - - policy_kwargs
    - activation_fn: !!python/name:torch.nn.modules.activation.ELU ''
      net_arch: !!python/tuple
      - 32
"""


def converted(folder, text=ZOO, env=None, name="ppo.yml"):
    """Write the text as a file of the Zoo, and convert it. Returns the params and the notes."""
    (folder / name).write_text(text)
    return convert(folder / name, env)


def converted_with(folder, line):
    """Convert a short entry for Pendulum that has this one more line."""
    return converted(folder, f"Pendulum-v1:\n  n_timesteps: 1000\n  {line}\n")


def assert_includes(params, expected):
    """The params have these values. None also stands for a key that they lack."""
    assert {key: params.get(key) for key in expected} == expected


def test_what_an_entry_leaves_out_takes_their_defaults_and_not_ours(tmp_path):
    params, notes = converted(tmp_path, env="MountainCarContinuous-v0")
    plan = make_plan(params)
    expected = {
        "NUM_ENVS": 1,
        "EPISODE_STEPS": 2048,
        "MINIBATCH_SIZE": 64,
        "NUM_TRAIN_EPOCHS": 10,
        "TOTAL_STEPS": 10**6,
        "ACTOR_LR": 3e-4,
        "CRITIC_LR": 3e-4,
        "GAMMA": 0.99,
        "LAMBDA": 0.95,
        "CLIP": 0.2,
        "ENTROPY_LOSS_COEF": 0,
        "ACTIVATION": "tanh",
        "ACTOR_HU": [64, 64],
        "CRITIC_HU": [64, 64],
        "LOG_STD": 0,
        "NOISE_BETA": 0,
        "STAGGER_EPISODES": False,
        "NORMALIZE_OBSERVATIONS": False,
        "SCALE_REWARDS": False,
        "BOUND_LOSS_COEF": 0,
        "MAX_GRAD_NORM": 0.5,
    }
    assert_includes(plan.config.as_params(), expected)
    assert notes == ["MountainCarContinuous-v0 has no entry of its own, so this is default's."]
    assert not plan.notes


def test_the_meaning_carries_over(tmp_path):
    params, notes = converted(tmp_path, env="pendulum-v1")
    expected = {
        "ENV_ID": "Pendulum-v1",
        "NUM_ENVS": 5,
        "EPISODE_STEPS": 200,
        "TOTAL_STEPS": 70_000,
        "TARGET_KL": 0.03,
        "ACTOR_LR": [0.002, 0],
        "CRITIC_LR": [0.002, 0],
        "NORMALIZE_OBSERVATIONS": False,
        "SCALE_REWARDS": True,
        "ACTIVATION": "relu",
        "ACTOR_HU": [8],
        "CRITIC_HU": [16, 4],
    }
    assert_includes(params, expected)
    assert 2 * math.exp(params["LOG_STD"]) == pytest.approx(math.exp(-1), rel=1e-4)  # Its torque goes up to 2.
    settings_noted = [note.partition(":")[0] for note in notes]
    assert settings_noted == ["No equal here for ortho_init=False", "No equal here for clip_range_vf"]
    assert not make_plan(converted(tmp_path, env="CartPole-v1").params).notes


def test_another_version_takes_the_tasks_entry(tmp_path):
    params, notes = converted(tmp_path, env="Hopper-v5")
    assert_includes(params, {"ENV_ID": "Hopper-v5", "TOTAL_STEPS": 1000, "NOISE_BETA": 0.5})
    assert "Hopper-v4's" in notes[0]
    assert "use_sde" in notes[1]


def test_a_runs_config_is_read_with_the_flags_beside_it(tmp_path):
    with pytest.raises(InputError, match="--env"):
        converted(tmp_path, SAVED, name="config.yml")
    (tmp_path / "args.yml").write_text("{algo: ppo, env: Pendulum-v1, n_timesteps: 500, env_kwargs: {g: 3}}")
    params, _ = converted(tmp_path, SAVED, name="config.yml")
    assert_includes(params, {"ENV_ID": "Pendulum-v1", "TOTAL_STEPS": 500, "ENV_KWARGS": {"g": 3}})
    assert_includes(params, {"ACTIVATION": "elu", "CRITIC_HU": [32]})


def test_wrappers_become_ours_and_an_actions_sets_the_unit_of_the_noise(tmp_path):
    rescale = {"min_action": -4, "max_action": 4}
    theirs = [{"rl_zoo3.wrappers.FrameSkip": {"skip": 2}}, {"gymnasium.wrappers.RescaleAction": rescale}, "a.b.Mine"]
    params, _ = converted_with(tmp_path, f"env_wrapper: {json.dumps(theirs)}")
    assert params["WRAPPERS"] == [{"ActionRepeat": {"steps": 2}}, {"RescaleAction": rescale}, "a.b:Mine"]
    assert params["LOG_STD"] == pytest.approx(math.log(1 / 4), abs=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("n_step: 3", "Did you mean n_steps"),
        ("buffer_size: 100", "another algorithm"),
        ("gamma: 1.5", "gamma must lie between 0 and 1"),
        ("learning_rate: cos_1e-3", "learning_rate must be a number"),
        ("policy: mine.Policy", "policy must be one of"),
        ("env_kwargs: {gravity: 3}", "gravity.*env_kwargs"),
        ("env_kwargs: {max_episode_steps: 0}", "env_kwargs.max_episode_steps must be 1 or more"),
        ("env_wrapper: gym.wrappers.FrameStack", "Did you mean FrameStackObservation"),
        ("vec_env_wrapper: mine.VecShaping", "vec_env_wrapper has VecShaping"),
        ("policy_kwargs: dict(net_arch=[8] * 10**9)", "would have to be run"),
        ("normalize: maybe", "normalize must be true or false"),
        ("policy_kwargs: dict(features_extractor_class=Mine)", "torch network"),
        ("policy_kwargs: dict(net_arch=dict(pi=[3], qf=[3]))", "pi and vf"),
        ("policy_kwargs: dict(net_arch=", "is not Python"),
        ("policy_kwargs: '[1]'", "must be names with values"),
        ("policy_kwargs: dict(a=" + "[" * 3000 + "]" * 3000 + ")", "policy_kwargs is"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_converted_is_named(tmp_path, line, message):
    with pytest.raises(InputError, match=message):
        converted_with(tmp_path, line)


@pytest.mark.parametrize(("env", "message"), [(None, "--env"), ("CartPol-v1", "not a known"), ("default", "many")])
def test_the_task_must_be_clear(tmp_path, env, message):
    with pytest.raises(InputError, match=message):
        converted(tmp_path, env=env)


def test_python_is_never_run(tmp_path):
    mark = tmp_path / "ran"
    for key in ("policy_kwargs", "normalize"):
        with pytest.raises(InputError, match="would have to be run"):
            converted_with(tmp_path, f"{key}: \"dict(a=open('{mark.as_posix()}', 'w'))\"")
    with pytest.raises(InputError, match="env_kwargs"):
        converted_with(tmp_path, f"env_kwargs: !!python/object/apply:os.mkdir ['{mark}']")
    assert not mark.exists()


LITERALS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@given(LITERALS)
def test_a_literal_reads_back(value):
    assert read_python(f"dict(a={value!r})") == {"a": value}


@pytest.mark.parametrize("text", [ZOO, SAVED], ids=["entries", "saved"])
def test_training_on_their_file_says_to_convert_it(tmp_path, text):
    (tmp_path / "theirs.yml").write_text(text)
    with pytest.raises(InputError, match=r"Convert it first: .*convert .*theirs\.yml"):
        make_plan(tmp_path / "theirs.yml")


@pytest.mark.slow
def test_the_command_prints_or_writes_and_overwrites_nothing(script, tmp_path):
    (tmp_path / "ppo.yml").write_text(ZOO)
    printed = script("convert", "ppo.yml", "--env", "Pendulum-v1")
    assert "No equal here for clip_range_vf" in printed.stderr
    script("convert", "ppo.yml", "--env", "Pendulum-v1", "--out", "new/ours.yaml")
    assert "exists" in script("convert", "ppo.yml", "--env", "CartPole-v1", "--out", "new/ours.yaml", status=2).stderr
    assert read_params(tmp_path / "new" / "ours.yaml") == json.loads(printed.stdout)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("policy: MlpLstmPolicy", {"EPISODE_STEPS": 128, "MINIBATCH_SIZE": 128, "RECURRENT_UNITS": 256}),
        ("policy: MlpLstmPolicy\n  n_envs: 3\n  batch_size: null", {"EPISODE_STEPS": 384, "MINIBATCH_SIZE": 384}),
        ("env_kwargs: {max_episode_steps: 50, g: 2}", {"MAX_EPISODE_STEPS": 50, "ENV_KWARGS": {"g": 2}}),
        ("env_kwargs: {disable_env_checker: true}", {"ENV_KWARGS": None}),
        ("learning_rate: linear_3e-4", {"ACTOR_LR": [3e-4, 0], "CRITIC_LR": [3e-4, 0]}),
        ("max_grad_norm: .inf\n  target_kl: .inf", {"MAX_GRAD_NORM": None, "TARGET_KL": None}),
        ("policy_kwargs: dict(net_arch=[2**3] * 2)", {"ACTOR_HU": [8, 8]}),
        ("policy_kwargs: dict(net_arch=[9, dict(pi=[4])])", {"ACTOR_HU": [9, 4], "CRITIC_HU": [9]}),
        ("normalize: dict(clip_obs=float('inf'), clip_reward=np.inf)", {"NORMALIZE_OBSERVATIONS": True}),
        ("vec_env_wrapper: {stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 3}}", {"FRAME_STACK": 3}),
        ("env_wrapper: gymnasium.wrappers.NormalizeReward", {"SCALE_REWARDS": True, "WRAPPERS": None}),
    ],
)
def test_an_entry_is_read_as_the_zoo_reads_it_and_can_be_planned(tmp_path, line, expected):
    params, _ = converted_with(tmp_path, line)
    assert_includes(params, expected)
    make_plan(params)


def test_a_converted_recurrent_entry_trains_within_its_time_limit(tmp_path):
    text = "Pendulum-v1: {n_timesteps: 128, n_epochs: 1, policy: MlpLstmPolicy, max_grad_norm: .inf, "
    text += "env_kwargs: {max_episode_steps: 50}, policy_kwargs: 'dict(lstm_hidden_size=4)'}"
    params, _ = converted(tmp_path, text)
    agent = Agent(params | {"EVAL_EVERY": 0}, train_history_path=False, eager=True, quiet=True)
    agent.train()
    assert len(agent.score_history) == 2  # Episodes of 50 in 128 steps.


def test_the_zoos_tasks_without_velocities_show_zeros_there(tmp_path):
    params, _ = converted(tmp_path, "CartPoleNoVel-v1: {n_timesteps: 1000}")
    states = roll_out(5, ENV_ID=params["ENV_ID"], WRAPPERS=params["WRAPPERS"]).states
    assert states.any(axis=(0, 1)).tolist() == [True, False, True, False]  # Place, speed, angle, angular speed.


@pytest.mark.parametrize(("old", "current"), [("Pendulum-v0", "Pendulum-v1"), ("Reacher-v2", "Reacher-v5")])
def test_a_version_that_cannot_be_made_any_more_becomes_the_current_one(tmp_path, old, current):
    params, notes = converted(tmp_path, f"{old}: {{n_timesteps: 1000}}")
    assert params["ENV_ID"] == current
    assert notes == [f"{old} is no longer available, so the params name {current}."]


def test_the_noise_of_an_unknown_task_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match=r'"Mine-v0" is not a known.*--env "module:Id"'):
        converted(tmp_path, "Mine-v0: {n_timesteps: 1000}")


def test_a_seed_of_0_and_the_evaluations_arguments_come_from_the_flags(tmp_path):
    (tmp_path / "args.yml").write_text("{env: Pendulum-v1, seed: 0, n_timesteps: -1, eval_env_kwargs: {g: 5}}")
    params, _ = converted(tmp_path, SAVED, name="config.yml")
    assert_includes(params, {"SEED": 0, "TOTAL_STEPS": 100_000, "EVAL_ENV_KWARGS": {"g": 5}})


def test_a_file_cannot_name_a_function_to_call_as_its_task(tmp_path):
    mark = tmp_path / "ran"
    (tmp_path / "args.yml").write_text(json.dumps({"env": "os:mkdir", "env_kwargs": {"path": str(mark)}}))
    with pytest.raises(InputError, match=r"os:mkdir, names code.*--env"):
        converted(tmp_path, SAVED, name="config.yml")
    assert not mark.exists()


def test_atari_keeps_the_games_score_and_the_wrappers_arguments(tmp_path):
    text = "atari: {env_wrapper: [stable_baselines3.common.atari_wrappers.AtariWrapper: {frame_skip: 3}]}"
    params, _ = converted(tmp_path, text, env="ALE/Pong-v5")
    assert params["WRAPPERS"] == [{"AtariPreprocessing": {"frame_skip": 3}}]
    assert params["SCALE_REWARDS"]
