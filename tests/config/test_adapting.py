"""The defaults that go with ADAPT, and how its parts yield to keys that are given."""

import json

import gymnasium
import numpy as np
import pytest

from ppo import Agent
from ppo.config import Schedule
from ppo.run.planning import make_plan
from tests.toys import Constant, box

FIELDS = ("actor_hu", "critic_hu", "activation", "layer_norm", "noise_beta", "num_train_epochs", "episode_steps")
FIELDS += ("minibatch_size", "reuse_rollouts")
FIXED = dict(zip(FIELDS, [(64, 64), (64, 64), "relu", False, 0.5, 10, 2048, 128, 0], strict=True))
ADAPTING = dict(zip(FIELDS, [(224, 128), (224, 128), "elu", True, 0, 8, 2048, 256, 3], strict=True))
BRIEF = {
    "ENV_ID": "body",
    "NUM_ITERATIONS": 1,
    "EPISODE_STEPS": 8,
    "NUM_ENVS": 1,
    "EVAL_EVERY": 0,
    "ISOLATE_ENVS": False,
}


def body(actions, observations=64):
    def make():
        env = Constant()
        env.action_space, env.observation_space = actions, box(0, 9, (observations,))
        env.observe = lambda: np.full(observations, env.t, "f")
        return gymnasium.wrappers.TimeLimit(env, 5)

    return make


def chosen(config):
    return {name: getattr(config, name) for name in FIELDS}


def config_of(actions=1, observations=64, **params):
    env = body(box(-1, 1, (actions,)), observations)
    return make_plan({"ENV_ID": "body", "ISOLATE_ENVS": False} | params, env).config


def agent(runs_dir, actions, is_evaluate=False, **params):
    options = {"train_history_path": runs_dir, "is_evaluate": is_evaluate, "eager": True, "quiet": True}
    return Agent(BRIEF | params, body(box(-1, 1, (actions,))), **options)


def mean_action(made):
    return made.actor(np.ones((1, 64), "f"))[1].mean()


@pytest.mark.parametrize(
    ("observations", "units"), [(1, (64, 64)), (4, (64, 64)), (11, (96, 96)), (64, (224, 128)), (900, (256, 128))]
)
def test_the_layers_grow_with_the_root_of_the_observations_size(observations, units):
    # 28 sqrt(11) is 93, and 28 sqrt(64) is 224. Sizes are multiples of 32.
    config = config_of(observations=observations)
    assert config.actor_hu == config.critic_hu == units


def test_the_noises_ceiling_is_lower_for_more_actions():
    # A tenth of log(16) is 0.28.
    assert config_of(actions=1).log_std == Schedule(-0.1, -1.2)
    assert config_of(actions=16).log_std == Schedule(-0.38, -1.48)


@pytest.mark.parametrize("name", FIELDS)
def test_a_given_key_changes_no_other_default(name):
    assert chosen(config_of(**{name: FIXED[name]})) == ADAPTING | {name: FIXED[name]}


@pytest.mark.parametrize("params", [{"ADAPT": False}, {"RECURRENT": "gru"}])
def test_without_adapting_the_size_of_a_task_changes_no_default(params):
    config = config_of(actions=20, **params)
    assert not config.adapt
    assert chosen(config) == FIXED


def test_a_network_of_the_users_own_gets_no_hidden_layers():
    assert chosen(config_of(ADAPT=True, ACTOR_BODY="nets:make")) == ADAPTING | {"actor_hu": ()}


@pytest.mark.parametrize(
    ("params", "not_adapted"),
    [
        ({}, ()),
        ({"GAMMA": 0.99}, ("gamma",)),
        ({"LAMBDA": 0.9, "NOISE_BETA": 1}, ("hold", "lambda")),
        ({"ACTOR_LR": 1e-3}, ("actor_lr",)),
        ({"LOG_STD": [0, -1]}, ("noise", "length")),
        ({"LOG_STD": None}, ()),
        ({"GAMMA": 0.9, "NOT_ADAPTED": "Curiosity"}, ("curiosity",)),
    ],
)
def test_a_part_yields_to_its_key(params, not_adapted):
    assert config_of(**params).not_adapted == not_adapted


def test_a_record_that_is_used_as_params_adapts_the_same_parts():
    recorded = config_of(GAMMA=0.9).as_params()
    assert config_of(**recorded).not_adapted == ("gamma",)


def test_a_resume_yields_to_a_key_that_it_is_given_and_to_no_other(tmp_path):
    (stored := agent(tmp_path, 1)).train()
    env = body(box(-1, 1, (1,)))
    changes = {"NUM_ITERATIONS": 2, "GAMMA": 0.9, "LOSS": "impala"}
    config = Agent.resume(stored.run_dir, env, changes=changes, eager=True, quiet=True).config
    assert config.adapt
    assert config.not_adapted == ("gamma",)


def test_only_a_value_that_was_chosen_is_said_to_have_no_effect():
    env, own = body(box(-1, 1, (6,))), {"ACTOR_BODY": "nets:make", "CRITIC_BODY": "nets:make"}
    recorded = make_plan(BRIEF | own, env).config.as_params()
    assert make_plan(recorded, env).notes == ()
    (note,) = make_plan(recorded | {"ACTIVATION": "tanh"}, env).notes
    assert note.startswith("ACTIVATION has no effect")


@pytest.mark.parametrize("origin", ["", "policy.npz"])
@pytest.mark.parametrize("donor_adapts", [True, False])
def test_a_run_starts_from_one_with_either_defaults(donor_adapts, origin, tmp_path):
    (donor := agent(tmp_path, 6, ADAPT=donor_adapts)).train()
    for heir_adapts in (True, False):
        heir = agent(False, 6, ADAPT=heir_adapts, INIT_FROM=str(donor.run_dir / origin))
        np.testing.assert_array_equal(mean_action(heir), mean_action(donor))


def test_a_run_that_is_older_than_the_key_keeps_its_defaults(tmp_path):
    (stored := agent(tmp_path, 8, EXP_NAME="old", ADAPT=False)).train()
    record = json.loads((path := stored.run_dir / "run_config.json").read_text())
    for name in ("adapt", "not adapted", "reuse rollouts", "params layers", "source files"):
        del record[name]
    path.write_text(json.dumps(record | {"format version": 1}))

    env, changes = body(box(-1, 1, (8,))), {"NUM_ITERATIONS": 2}
    config = Agent.resume(stored.run_dir, env, changes=changes, eager=True, quiet=True).config
    assert not config.adapt
    assert chosen(config) == chosen(make_plan(path, env).config) == FIXED | {"episode_steps": 8}
    assert (config.actor_lr.start, config.log_std.end) == (5e-4, -1.6)
    np.testing.assert_array_equal(mean_action(agent(tmp_path, 8, True, EXP_NAME="old")), mean_action(stored))
