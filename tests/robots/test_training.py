"""The robots as the trainer's users meet them."""

import os
from contextlib import closing

import numpy as np
import pytest
from matplotlib.image import imread
from numpy.testing import assert_equal

from ppo import InputError
from ppo.run.planning import make_plan
from ppo.run.planning.announcement import announcement
from tests.endings import Ending
from tests.killing import Trainer, outcome, params_for
from tests.robots.samples import A1, BENT, cart, picker, written
from tests.runs import log

WALK = {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": A1}


def test_the_task_brings_params_and_the_users_go_over_them():
    brought = make_plan(WALK)
    assert brought.batching.stand_in
    assert (brought.config.num_envs, brought.config.critic_only) == (256, ("truth",))
    assert "FR_toe, FL_toe, RR_toe, RL_toe" in announcement(brought, 0, 0, None)
    own = make_plan(WALK | {"NUM_ITERATIONS": 10**5, "gamma": 0.5, "BATCH_ENVS": False})
    assert (own.config.total_steps, own.config.gamma, own.batching.stand_in) == (None, 0.5, None)
    assert make_plan(WALK, changes={"ENV_KWARGS.roughness": 0.08}).config.final_attributes == {"roughness": 0.08}
    with pytest.raises(InputError, match=r"only if ENV_KWARGS\.roughness is above 0"):
        make_plan(WALK | {"CURRICULUM": {"roughness": [0.01, 0.1]}})


def test_files_are_found_beside_the_params_and_recorded_whole(tmp_path):
    model, terms = written(tmp_path), written(tmp_path, "def one(robots): return robots.age", "mine.py")
    params = "ENV_ID: ppo.robots:Walk-v0\nENV_KWARGS: {model: dog.urdf, rewards: {'mine.py:one': 1e-3}}"
    plan = make_plan(written(tmp_path, params, "dog.yaml"))
    assert plan.config.env_kwargs == {"model": model, "rewards": {f"{terms}:one": 0.001}}
    assert set(plan.files.files) == {"dog.urdf", "mine.py"}


@pytest.mark.slow
@pytest.mark.long
def test_a_killed_run_on_rough_ground_ends_as_the_unbroken_one(tmp_path):
    params = params_for(WALK["ENV_ID"], 0, 14) | {"ENV_KWARGS": A1 | {"roughness": 0.04}, "MAX_EPISODE_STEPS": 40}
    params |= {"CURRICULUM": {"roughness": {"levels": [0.01, 0.02, 0.03, 0.04], "score": 0}}}
    with closing(Trainer()) as trainer:
        trainer.live(params, tmp_path / "unbroken")
        assert trainer.live(params, tmp_path, Ending("SIGKILL", 150))
        assert not trainer.live(params, tmp_path)
    assert_equal(outcome(params, tmp_path), outcome(params, tmp_path / "unbroken"))
    logged = log(tmp_path / "Walk-v0" / "run", "task")
    assert logged["curriculum/roughness"].nunique() > 2
    assert (logged["reward/speed"] > 0).all()


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize("skill", ["getting up", "stairs", "wheels", "lifting"])
def test_a_killed_run_of_each_skill_ends_as_the_unbroken_one(skill, tmp_path):
    task, kwargs = {
        "getting up": ("GetUp-v0", {"model": written(tmp_path), "stand": BENT}),
        "stairs": ("Walk-v0", {"model": written(tmp_path), "terrain": "stairs", "observations": {"scan": True}}),
        "wheels": ("Walk-v0", {"model": written(tmp_path, cart(), "cart.xml")}),
        "lifting": ("Lift-v0", {"model": written(tmp_path, picker(), "picker.xml")}),
    }[skill]
    params = params_for(f"ppo.robots:{task}", 0, 14) | {"ENV_KWARGS": kwargs, "MAX_EPISODE_STEPS": 40}
    with closing(Trainer()) as trainer:
        trainer.live(params, tmp_path / "unbroken")
        assert trainer.live(params, tmp_path, Ending("SIGKILL", 150))
        assert not trainer.live(params, tmp_path)
    assert_equal(outcome(params, tmp_path), outcome(params, tmp_path / "unbroken"))


@pytest.mark.slow
@pytest.mark.long
def test_check_shows_the_robot_and_says_that_it_does_not_stand(script, tmp_path):
    written(tmp_path)
    written(
        tmp_path, f"ENV_ID: {WALK['ENV_ID']}\nENV_KWARGS: {{model: dog.urdf, torque: 0.5, stand: {BENT}}}", "dog.yaml"
    )
    said = " ".join(script("check", "dog.yaml", status=2).stdout.split())
    assert "Fault The robot does not stand" in said
    if "OSMesa" not in said:
        assert np.ptp(imread(tmp_path / "dog_check.png")[60:, :, :3]) > 0.3


def test_keys_steer_the_robot(monkeypatch):
    monkeypatch.setitem(os.environ, "SDL_VIDEODRIVER", "dummy")
    import pygame

    from ppo.robots import OneWalker
    from ppo.robots.scenes import viewer

    env = OneWalker("human", commands=[1, 0.5, 1], **A1)
    monkeypatch.setattr(viewer.mujoco, "Renderer", lambda *_: env.task)  # It too has a `close`.
    monkeypatch.setattr(viewer.Viewer, "draw", lambda *_: np.zeros((8, 8, 3), np.uint8))
    with env:
        env.reset(seed=0)
        env.render()
        for keys, command in (("up up a right", [0.5, 0.125, -0.25]), ("space", [0, 0, 0]), ("s " * 9, [-1, 0, 0])):
            for key in keys.split():
                pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.key.key_code(key)))
            env.render()
            assert env.step(np.zeros(12))[0]["sensors"][6:9].tolist() == command
        assert env.reset(seed=1)[0]["sensors"][6] == -1
