"""The controller of a robot that gets up: in C, in its rehearsal, and in one program with a walker's."""

import ctypes
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.policy import Policy
from ppo.robots import OneRiser
from ppo.tools.export import export
from ppo.tools.hardware import command
from ppo.tools.hardware.controller import Controller, Status
from ppo.tools.hardware.design import read_design
from ppo.tools.hardware.measuring import measure
from ppo.tools.hardware.rehearsal import FlatPolicy
from ppo.tools.hardware.simulation import Simulation
from ppo.tools.hardware.stage import Conditions, Stage
from ppo.tools.hardware.trials import Kind, Trial
from ppo.tools.hardware.verdict import find_faults
from tests.robots.samples import BENT, written
from tests.runs import ROOT
from tests.tools.hardware.test_c_controller import (
    DOGS_POSE,
    FALSE_READINGS,
    STRICT,
    InC,
    at_rest,
    exported,
    random_policy,
    sensors_of,
    up_of,
)
from tests.tools.hardware.test_rehearsal import STATUE, rig

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
NO_GOAL = np.zeros(3)
SHIPPED = {"walk": ROOT / "runs" / "Walk-v0" / "pretrained", "get_up": ROOT / "runs" / "GetUp-v0" / "pretrained"}


def riser(folder, **settings):
    """A dog with a random policy: its task, the policy, and its controllers in C and in Python."""
    kwargs = {"model": written(folder), "stand": BENT} | settings
    env = OneRiser(**kwargs, randomise=dict.fromkeys(FALSE_READINGS, False))
    policy = random_policy(env, "ppo.robots:GetUp-v0", kwargs)
    exported(policy, folder)
    in_c = InC(folder, joints=8)
    design = read_design(policy.contract.controller)

    def controllers(ease_seconds=0.0):
        in_c.start(ease_seconds)
        return in_c, Controller(design, FlatPolicy(Policy.from_snapshot(policy.snapshot())), ease_seconds)

    return env, policy, controllers


@pytest.mark.parametrize("settings", [{}, {"motor": "mg996r", "torque": 30, "speed": 15}], ids=["sensing", "blind"])
def test_its_targets_are_those_of_its_policy_in_the_training_task(settings, tmp_path):
    env, policy, controllers = riser(tmp_path, **settings)
    for options, is_nearly_up in (({}, False), ({"standing": True}, True)):
        started = controllers()
        observation, _ = env.reset(seed=3, options=options)
        for _ in range(40):
            sensors = sensors_of(env, env.task.joints)._replace(up=up_of(env.data.qpos[3:7]))
            observation, *_ = env.step(policy.act({"sensors": observation["sensors"]}))
            for controller in started:
                assert controller.step(sensors, NO_GOAL) is Status.RUNNING
                assert_allclose(controller.targets, env.task.targets[0], atol=1e-4)
        assert env.task.is_nearly_up[0] == is_nearly_up
        assert started[0].call("is_standing") == is_nearly_up


def test_on_its_back_it_waits_where_it_lies_and_only_a_bad_reading_cuts_it_out(tmp_path):
    _, _, controllers = riser(tmp_path)
    lying = at_rest(angles=DOGS_POSE - 0.9, up=np.array([0, 0, -1.0]))
    for controller in controllers(ease_seconds=0.04):
        for _ in range(2):
            assert controller.step(lying, NO_GOAL) is Status.EASING
            assert_allclose(controller.targets, lying.angles, atol=1e-6)
        assert controller.step(lying, NO_GOAL) is Status.RUNNING
        assert controller.step(lying._replace(up=np.zeros(3)), NO_GOAL) is Status.BAD_READING


def test_a_rehearsal_counts_who_stays_down_and_who_is_thrown(tmp_path):
    env = OneRiser(model=written(tmp_path), stand=BENT, stiffness=60)
    stage, design = rig(env.task, env.ppo_controller(), env.ppo_stage())
    assert stage.starts[:, 2].min() > 0.04 - 0.3501  # The floor is that far under a standing robot's base.
    standing = stage.qpos.copy()
    dropped = stage.qpos.copy()
    dropped[2] += 0.5 * 9.81 * 0.2**2  # It is in the air for ten steps, of the 300 in all.
    on_its_back = stage.qpos.copy()
    on_its_back[2:7] = (0.049 - 0.3501, 0, 1, 0, 0)
    staged = Stage(**vars(stage) | {"starts": np.array([standing, dropped, on_its_back])})

    trial = Trial("falls", Kind.USUAL, Conditions(), np.zeros((3, 1, 3)), seconds=2)
    measures = measure(trial, staged, design, STATUE)
    assert measures.falls == {"it was down at the end": 1}
    assert measures.seconds_to_stand[0] == 0
    assert 9 <= measures.flying.steps <= 20  # It may bounce.
    faults = {fault.check: fault.what for fault in find_faults([measures], design, staged)}
    assert set(faults) == {"getting up", "flight"}
    assert "did not get up in 1 of 3 episodes" in faults["getting up"]


@pytest.mark.slow
def test_the_shipped_a1_gets_up_walks_is_knocked_over_and_walks_again_in_one_program(tmp_path):
    for name, run in SHIPPED.items():
        export(run, "c", tmp_path / f"{name}.c")
    sources = [ROOT / "examples" / "hand_over.c", "walk.c", "walk.controller.c", "get_up.c", "get_up.controller.c"]
    building = ["gcc", *STRICT.split(), "-I.", "-shared", "-fPIC", "-o", "robot.so", *sources]
    subprocess.run(building, cwd=tmp_path, check=True)
    program = ctypes.CDLL(str(tmp_path / "robot.so"))
    stage, design, _ = command.set_up(SHIPPED["get_up"], checkpoint=None)
    simulation = Simulation(stage, design, Conditions(), np.random.default_rng(0))
    forwards = np.array([0.5, 0, 0], "f")
    motors = np.zeros((4, 12), "f")

    assert program.robot_start()
    for _ in range(2):
        modes = []
        speeds = []
        for _ in range(400):
            sensors = np.concatenate(simulation.read_sensors(), dtype="f")
            modes.append(program.robot_step(sensors.ctypes, forwards.ctypes, motors.ctypes))
            simulation.step(motors[0].astype(float))
            speeds.append(simulation.outcome()[0])
        getting_up, walking = 0, 1
        assert getting_up in modes[:50]
        assert set(modes[-100:]) == {walking}
        assert np.mean(speeds[-100:]) == pytest.approx(0.5, abs=0.1)
        simulation._data.qvel[[2, 3]] += (2, 10)
