"""A policy meets its parts by name, or is refused by name."""

import json

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import Agent, InputError, load_policy
from ppo.envs.making.copies import make_env
from ppo.playing import Viewing
from ppo.tools.evaluate import evaluate_run
from ppo.tools.export import export
from tests import hook_toys
from tests.runs import TINY, agent, in_file, train

ONCE = TINY | {"NUM_ITERATIONS": 1, "ACTOR_LR": 0.05}
SWAPPED = {"shown": ["b", "a"], "moved": ["right", "left"]}
OBSERVATION = {"a": [1.05], "b": [-0.9]}


def evaluated(run, **changes):
    return evaluate_run(run, Viewing(2, render=False), None, changes)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return train(tmp_path_factory.mktemp("parts"), ENV_ID=in_file("hook", "Parts"), **ONCE).run_dir


def test_an_evaluation_finds_the_parts_of_a_dict_by_name(parts):
    assert evaluated(parts, ENV_KWARGS=SWAPPED)["scores"] == evaluated(parts)["scores"] != [0, 0]
    with pytest.raises(InputError, match=r"observation\['b'\] is missing, observation\['c'\] is new"):
        evaluated(parts, ENV_KWARGS={"shown": ["a", "c"]})


@pytest.mark.parametrize("origin", ["", "policy.npz"])
def test_init_from_gives_each_part_its_own_weights(parts, origin, tmp_path):
    frozen = ONCE | {"ACTOR_LR": 0, "INIT_FROM": str(parts / origin), "ENV_ID": in_file("hook", "Parts")}
    straight, swapped = (
        train(tmp_path / name, **frozen, ENV_KWARGS=kwargs) for name, kwargs in (("a", {}), ("b", SWAPPED))
    )
    expected = load_policy(straight.run_dir).act(OBSERVATION)
    assert abs(expected["left"] - expected["right"]) > 0.01
    assert load_policy(swapped.run_dir).act(OBSERVATION) == expected


def test_init_from_refuses_another_part_of_the_same_shape_by_name(parts):
    params = ONCE | {"ENV_ID": in_file("hook", "Parts"), "INIT_FROM": str(parts), "ENV_KWARGS": {"shown": ["a", "c"]}}
    with pytest.raises(InputError, match=r"observation\['b'\] is 1 there and missing here.*INIT_EXCLUDE"):
        agent(**params)
    assert agent(**params, INIT_EXCLUDE=["standardise", "hidden_0/kernel"]).get_state()


def test_a_resume_keeps_the_order_that_the_policy_learned(parts):
    resumed = Agent.resume(parts, changes={"ENV_KWARGS": SWAPPED}, eager=True)
    spaces = resumed._run.plan.spaces
    assert (list(spaces.observations.space), list(spaces.actions.space)) == (["a", "b"], ["left", "right"])


@pytest.fixture(scope="module")
def geared(tmp_path_factory):
    params = {"CURRICULUM": {"gear": [1, 5]}, "EVAL_ENV_KWARGS": {"gear": 9}, "NUM_ITERATIONS": 4, "SAVE_EVERY": 1}
    return train(tmp_path_factory.mktemp("geared"), ENV_ID=in_file("hook", "Geared"), **TINY | params).run_dir


@pytest.mark.parametrize(("checkpoint", "gear"), [("2", 2), (None, 4)])
def test_the_controller_is_what_training_used_at_that_checkpoint(geared, checkpoint, gear, tmp_path):
    export(geared, "c", tmp_path / "p.c", checkpoint)
    assert json.loads((tmp_path / "p.controller.json").read_text())["gear"] == gear


def test_a_task_whose_joints_come_in_another_order_is_refused_by_name(geared):
    with pytest.raises(InputError, match="come in the order knee, hip, and the policy learned hip, knee"):
        evaluated(geared, ENV_KWARGS={"joints": ["knee", "hip"]})
    with pytest.raises(InputError, match="lack knee, which the policy learned with, and have elbow"):
        Agent.resume(geared, changes={"ENV_KWARGS": {"joints": ["hip", "elbow"]}})


@pytest.mark.parametrize("cut", [3, 20])
def test_a_time_feature_means_the_same_under_any_cut(cut, tmp_path):
    params = {"WRAPPERS": [{"TimeAwareObservation": {"normalize_time": True}}], "MAX_EPISODE_STEPS": 10}
    plan = agent(ENV_ID=in_file("hook", "Endless"), TRAIN_TIME_LIMIT=cut, **params)._run.plan
    for source, length in ((plan.task.source, cut), (plan.evaluation_source, 10)):
        with make_env(source) as env:
            env.reset(seed=0)
            steps = [env.step(0) for _ in range(length)]
        assert_allclose(steps[1][0][-1], 0.2)
        assert [step[3] for step in steps] == [False] * (length - 1) + [True]


def test_a_vectors_episodes_last_as_long_as_it_says(tmp_path, capsys):
    params = ONCE | {"ENV_ID": in_file("hook", "pair"), "ENV_KWARGS": {"limit": 10_500}}
    run = train(tmp_path, **params).run_dir
    assert evaluated(run)["scores"] == [10_500] * 2
    assert evaluated(run, ENV_KWARGS={"limit": None}, MAX_EPISODE_STEPS=7)["scores"] == [7] * 2
    assert "cut short" not in capsys.readouterr().err


def test_an_unstated_limit_is_known_from_training(tmp_path):
    params = {"ENV_KWARGS": {"ends_at": 10_100}, "NUM_ENVS": 1, "EPISODE_STEPS": 10_100, "MINIBATCH_SIZE": 10_100}
    run = train(tmp_path, ENV_ID=in_file("hook", "Endless"), **ONCE | params).run_dir
    assert evaluate_run(run, Viewing(1, render=False), None, {})["scores"] == [10_100]


def test_a_run_from_python_is_evaluated_only_on_the_task_that_it_had(tmp_path):
    plain = train(tmp_path / "a", lambda: gymnasium.make("Pendulum-v1"), **ONCE).run_dir
    assert evaluated(plain)["lengths"] == [200, 200]
    negated = train(tmp_path / "b", lambda: hook_toys.Negated(gymnasium.make("Pendulum-v1")), **ONCE).run_dir
    with pytest.raises(InputError, match=r"its wrappers would be \[\], not \['Negated'\].*--set ENV_ID"):
        evaluated(negated)


def test_a_policy_names_the_part_that_is_not_a_number(parts):
    policy = load_policy(parts)
    with pytest.raises(InputError, match=r"observation\['b'\]\[0\] is NaN"):
        policy.act({"a": [0], "b": [np.nan]})
    with pytest.raises(InputError, match=r"in row 1, observation\['a'\]\[0\] is infinity"):
        policy.act_batch([OBSERVATION, {"a": [np.inf], "b": [0]}])
