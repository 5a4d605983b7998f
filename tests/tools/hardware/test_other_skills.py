"""The controllers for terrain, for wheels and for lifting: in C and in Python, and in their rehearsals."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo.policy import Policy
from ppo.robots import OneLifter, OneWalker
from ppo.robots.walk import terms
from ppo.tools.hardware.controller import Controller, Status
from ppo.tools.hardware.design import read_design
from ppo.tools.hardware.measuring import measure
from ppo.tools.hardware.rehearsal import FlatPolicy
from ppo.tools.hardware.rules import Sensors
from ppo.tools.hardware.simulation import Simulation
from ppo.tools.hardware.stage import Conditions
from ppo.tools.hardware.trials import Kind, trials_of
from ppo.tools.hardware.verdict import find_faults
from tests.robots.samples import BENT, CASTERS, ONE_JAW, cart, picker, written
from tests.robots.test_terrain import STEP, scene
from tests.tools.hardware.test_c_controller import NEVER_TIPPED, InC, exported, random_policy, sensors_of
from tests.tools.hardware.test_rehearsal import rig

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")


class Idle:
    """A network that leaves all to the guide."""

    def __init__(self, joints):
        self._action = np.zeros(joints)

    def reset(self):
        pass

    def act(self, observation):
        return self._action


def started(env, env_id, kwargs, folder, strength=1.0):
    """A random policy, and its controllers in C and in Python."""
    policy = random_policy(env, env_id, kwargs, strength=strength)
    exported(policy, folder)
    in_c = InC(folder, joints=len(env.task.actuation.joints.powered))
    in_c.start()
    network = FlatPolicy(Policy.from_snapshot(policy.snapshot()))
    return policy, in_c, Controller(read_design(policy.contract.controller), network)


def test_on_terrain_its_targets_are_those_of_its_policy_in_the_training_task(tmp_path):
    kwargs = {"model": written(tmp_path), "stand": BENT, "terrain": scene(tmp_path, STEP), "randomise": False}
    kwargs |= {"observations": {"scan": True}, "endings": NEVER_TIPPED}
    env = OneWalker(**kwargs)
    policy, *controllers = started(env, "ppo.robots:Walk-v0", kwargs, tmp_path)
    task = env.task
    command = np.array([0.4, 0, 0.2])
    observation, _ = env.reset(seed=0, options={"command": command})
    assert np.ptp(terms.scan(task)) == pytest.approx(0.1)
    for _ in range(50):
        scan = task.heights_at(task.scan_points)[0] - env.data.qpos[2]
        sensors = sensors_of(env, task.joints)._replace(scan=scan)
        observation, *_ = env.step(policy.act({"sensors": observation["sensors"]}))
        for controller in controllers:
            assert controller.step(sensors, command) is Status.RUNNING
            assert_allclose(controller.targets, task.targets[0], atol=1e-4)
    assert abs(task.helm.straying[0]) > 0.01
    for controller in controllers:
        assert controller.step(sensors._replace(scan=scan * np.nan), command) is Status.BAD_READING


@pytest.mark.parametrize("extra", ["", CASTERS], ids=["balancing", "on casters"])
def test_wheels_get_the_speeds_of_the_training_task_and_their_angles_are_not_read(extra, tmp_path):
    kwargs = {"model": written(tmp_path, cart(extra), "cart.xml"), "randomise": False, "endings": NEVER_TIPPED}
    env = OneWalker(**kwargs)
    policy, in_c, in_python = started(env, "ppo.robots:Walk-v0", kwargs, tmp_path, strength=0.2)
    command = np.array([0.3, 0, -0.5])
    observation, _ = env.reset(seed=0, options={"command": command})
    for _ in range(25):
        sensors = sensors_of(env, env.task.actuation.joints.powered)
        sensors.angles[:2] = np.nan
        observation, *_ = env.step(policy.act({"sensors": observation["sensors"]}))
        assert in_c.step(sensors, command) is in_python.step(sensors, command) is Status.RUNNING
        assert_allclose([in_c.speeds[:2], in_python.targets[:2]], [env.task.targets[0]] * 2, atol=1e-3)
    assert not (in_c.targets[:2].any() or in_c.stiffness[:2].any())
    assert in_c.speeds.any()
    assert in_c.step(sensors, command * np.nan) is Status.BAD_READING
    assert not in_c.speeds.any()


@pytest.mark.parametrize("text", [picker(), picker(ONE_JAW)], ids=["two fingers", "one jaw"])
def test_a_lifters_targets_are_those_of_its_policy_in_the_training_task(text, tmp_path):
    kwargs = {"model": written(tmp_path, text, "picker.xml"), "randomise": False}
    kwargs["joints"] = OneLifter(**kwargs).task.joints[::-1]
    env = OneLifter(**kwargs)
    policy, *controllers = started(env, "ppo.robots:Lift-v0", kwargs, tmp_path, strength=0.04)
    task = env.task
    observation, _ = env.reset(seed=1)
    target = task.target[0]
    for _ in range(150):
        angles, speeds, *_ = sensors_of(env, task.joints)
        pose = env.data.qpos[-7:].copy()
        sensors = Sensors(angles, speeds, np.zeros(0), np.zeros(0), object_place=pose[:3], object_turn=pose[3:])
        observation, *_, info = env.step(policy.act({"sensors": observation["sensors"]}))
        for controller in controllers:
            assert controller.step(sensors, target) is Status.RUNNING
            assert_allclose(controller.targets, task.targets[0], atol=5e-4)
    assert info["is_success"]
    for controller in controllers:
        assert controller.step(sensors._replace(object_turn=np.zeros(4)), target) is Status.BAD_READING
    assert controllers[0].stiffness.all()  # It must not drop what it holds.


def test_a_lifters_rehearsal_judges_the_objects_place_and_lets_the_fingers_touch_it(tmp_path):
    env = OneLifter(model=written(tmp_path, picker(), "picker.xml"))
    stage, design = rig(env.task, env.ppo_controller(), env.ppo_stage())
    (trial,) = (trial for trial in trials_of(design, stage, 2) if trial.kind is Kind.USUAL)
    lifted = measure(trial, stage, design, Idle(7))
    assert (lifted.share_reached(0.03), lifted.colliding.steps) == (1, 0)

    stage.model.geom_friction[:, 0] = 1e-3  # The fingers get to the target, but the object slips out.
    missed = measure(trial._replace(seconds=5), stage, design, Idle(7))
    assert "targets" in [fault.check for fault in find_faults([missed], design, stage)]


def test_a_walker_that_cannot_cross_its_course_is_not_fit(tmp_path):
    kwargs = {
        "model": written(tmp_path),
        "stand": BENT,
        "observations": {"scan": True},
        "scan_points": [[0, 0], [0.6, 0]],
    }
    env = OneWalker(**kwargs, terrain="stairs", step_height=0.2, lift=0.03)
    stage, design = rig(env.task, env.ppo_controller(), env.ppo_stage())
    (trial,) = (trial for trial in trials_of(design, stage, 1) if trial.kind is Kind.COURSE)
    assert trial.name == "stairs of 0.17 m"
    on_course = Simulation(stage.on(trial.name), design, Conditions(is_noisy=False), np.random.default_rng(0))
    assert_allclose(on_course.read_sensors().scan, [-0.3501, 0.17 - 0.3501], atol=1e-3)

    stuck = measure(trial._replace(seconds=3), stage, design, Idle(8))
    assert [fault.check for fault in find_faults([stuck], design, stage)] == ["terrain"]
    stage.courses[trial.name]["length"] = -1  # It is across at once.
    assert not measure(trial, stage, design, Idle(8)).falls


def test_a_rehearsal_drives_wheels_by_speed(tmp_path):
    env = OneWalker(model=written(tmp_path, cart(CASTERS), "cart.xml"), commands=[0.4, 0, 1])
    stage, design = rig(env.task, env.ppo_controller(), env.ppo_stage())
    (forwards,) = (trial for trial in trials_of(design, stage, 1) if trial.name == "forwards")
    measures = measure(forwards, stage, design, Idle(2))
    assert measures.asked_and_reached() == pytest.approx((0.4, 0.4), abs=0.02)
