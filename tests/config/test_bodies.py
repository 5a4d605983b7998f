"""A task with many continuous actions and many observations has defaults of its own."""

import json

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from ppo import Agent
from ppo.run.planning import make_plan
from tests.toys import Constant, box

FIELDS = ("actor_hu", "critic_hu", "activation", "layer_norm", "noise_beta", "num_train_epochs", "episode_steps")
FIELDS += ("minibatch_size", "reuse_rollouts")
SMALL = dict(zip(FIELDS, [(64, 64), (64, 64), "relu", False, 0.5, 10, 2048, 128, 0], strict=True))
MEDIUM = dict(zip(FIELDS, [(128, 128), (128, 128), "elu", True, 0.25, 8, 2048, 256, 3], strict=True))
LARGE = dict(zip(FIELDS, [(256, 128), (256, 128), "elu", False, 0, 5, 4096, 512, 0], strict=True))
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


def planned(actions, **params):
    return chosen(make_plan({"ENV_ID": "body", "ISOLATE_ENVS": False} | params, body(actions)).config)


def agent(runs_dir, actions, is_evaluate=False, **params):
    options = {"train_history_path": runs_dir, "is_evaluate": is_evaluate, "eager": True, "quiet": True}
    return Agent(BRIEF | params, body(box(-1, 1, (actions,))), **options)


def mean_action(made):
    return made.actor(np.ones((1, 64), "f"))[1].mean()


@pytest.mark.parametrize(
    ("actions", "expected"),
    [
        (box(-1, 1, (5,)), SMALL),
        (box(-1, 1, (6,)), MEDIUM),
        (box(-1, 1, (7,)), MEDIUM),
        (box(-1, 1, (8,)), LARGE),
        (spaces.Tuple([box(-1, 1, (2, 2)), box(0, 1, (4,))]), LARGE),
        (spaces.Tuple([box(-1, 1, (2,)), spaces.Discrete(20)]), SMALL),
    ],
)
def test_only_continuous_actions_count(actions, expected):
    assert planned(actions) == expected


@pytest.mark.parametrize(("observations", "expected"), [(15, SMALL), (16, MEDIUM), (63, MEDIUM)])
def test_a_body_with_few_observations_is_not_large(observations, expected):
    env = body(box(-1, 1, (20,)), observations)
    assert chosen(make_plan({"ENV_ID": "body", "ISOLATE_ENVS": False}, env).config) == expected


@pytest.mark.parametrize("name", FIELDS)
def test_a_given_key_changes_no_other(name):
    assert planned(box(-1, 1, (8,)), **{name: SMALL[name]}) == LARGE | {name: SMALL[name]}


def test_a_network_of_the_users_own_gets_no_hidden_layers():
    assert planned(box(-1, 1, (8,)), ACTOR_BODY="nets:make") == LARGE | {"actor_hu": ()}


@pytest.mark.parametrize("actions", [5, 6, 8])
def test_only_a_value_that_was_chosen_is_said_to_have_no_effect(actions):
    env, own = body(box(-1, 1, (actions,))), {"ACTOR_BODY": "nets:make", "CRITIC_BODY": "nets:make"}
    recorded = make_plan(BRIEF | own, env).config.as_params()
    assert make_plan(recorded, env).notes == ()
    (note,) = make_plan(recorded | {"ACTIVATION": "tanh"}, env).notes
    assert note.startswith("ACTIVATION has no effect")


@pytest.mark.parametrize("actions", [6, 8])
@pytest.mark.parametrize("origin", ["", "policy.npz"])
@pytest.mark.parametrize("theirs", [{}, {name: SMALL[name] for name in FIELDS[:4]}], ids=["own", "small"])
def test_a_run_starts_from_one_with_either_default(theirs, origin, actions, tmp_path):
    (donor := agent(tmp_path, actions, **theirs)).train()
    heir = agent(False, actions, INIT_FROM=str(donor.run_dir / origin))
    np.testing.assert_array_equal(mean_action(heir), mean_action(donor))


@pytest.mark.parametrize("actions", [6, 8])
def test_a_run_that_was_stored_with_the_small_defaults_keeps_them(actions, tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("ppo.config.task_facts.BODIES", {})
        (stored := agent(tmp_path, actions, EXP_NAME="old")).train()
    record = json.loads((path := stored.run_dir / "run_config.json").read_text())
    del record["reuse rollouts"], record["params layers"], record["source files"]
    path.write_text(json.dumps(record | {"format version": 1}))

    env, changes = body(box(-1, 1, (actions,))), {"NUM_ITERATIONS": 2}
    config = Agent.resume(stored.run_dir, env, changes=changes, eager=True, quiet=True).config
    assert chosen(config) == chosen(make_plan(path, env).config) == SMALL | {"episode_steps": 8}
    assert (config.actor_lr.start, config.log_std.end) == (5e-4, -1.6)
    np.testing.assert_array_equal(mean_action(agent(tmp_path, actions, True, EXP_NAME="old")), mean_action(stored))
