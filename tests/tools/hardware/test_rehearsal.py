"""Each of a rehearsal's checks passes one hand-built policy, and fails another."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from ppo.robots import Reach, Walk
from ppo.robots.reach.controller import reach_controller, reach_stage
from ppo.robots.walk.controller import walk_controller
from ppo.robots.walk.stage import walk_stage
from ppo.tools.hardware.brief import rehearse_briefly
from ppo.tools.hardware.design import read_design
from ppo.tools.hardware.measuring import Attempt, Measures, measure
from ppo.tools.hardware.rehearsal import rehearse_on
from ppo.tools.hardware.report import as_text, report_of
from ppo.tools.hardware.simulation import Simulation
from ppo.tools.hardware.stage import Conditions, Stage
from ppo.tools.hardware.trials import Kind, Trial
from ppo.tools.hardware.verdict import find_faults
from tests.robots.samples import BENT, dog, written

QUIET = Conditions(is_noisy=False)
NOISY = Conditions()
GANTRY = """<mujoco><worldbody><body name="rail">
<body name="x" pos="0 0 0.5" gravcomp="1"><joint name="x" type="slide" axis="1 0 0" range="-0.3 0.3"/>
<geom size="0.03" mass="0.2"/>
<body name="y" gravcomp="1"><joint name="y" type="slide" axis="0 1 0" range="-0.3 0.3"/><geom size="0.03" mass="0.2"/>
</body></body><geom name="post" size="0.05" pos="0.2 0.2 0.5"/></body></worldbody></mujoco>"""


class Toy:
    """A network that is a function of the observation and of the step's number."""

    def __init__(self, rule):
        self.rule = rule

    def reset(self):
        self.steps = 0

    def act(self, observation):
        self.steps += 1
        return np.asarray(self.rule(observation, self.steps), float)


def legs(hips=0.0, knees=0.0):
    return np.concatenate([np.broadcast_to(hips, 4), np.broadcast_to(knees, 4)])


STATUE = Toy(lambda *_: legs())


def rig(task, document, stage):
    document["observation"] = [term for term in document["observation"] if term["part"] == "sensors"]
    task.close()
    return Stage(**stage), read_design(document)


def walker(folder, text=None, **changes):
    """A dog whose targets are just the pose plus 0.6 times the action, on motors of any speed, but for `changes`."""
    plain = {"commands": [0, 0, 0], "guide": 0, "smoothing": 0, "margin": False, "action_scale": 0.6, "speed": False}
    task = Walk(model=written(folder, text), stand=BENT, **plain | {"stiffness": 35} | changes)
    return rig(task, walk_controller(task), walk_stage(task))


def gantry(folder):
    task = Reach(model=written(folder, GANTRY, "gantry.xml"), hand="y")
    return rig(task, reach_controller(task), reach_stage(task))


def tried(robot, network, kind=Kind.USUAL, conditions=QUIET, goal=(0, 0, 0), seconds=2.0):
    """The measures of one short episode, and its faults by check."""
    stage, design = robot
    measures = measure(Trial("trial", kind, conditions, np.array([[goal]], float), seconds), stage, design, network)
    return measures, {fault.check: fault for fault in find_faults([measures], design, stage)}


def test_a_statue_that_is_asked_only_to_stand_passes_every_check(tmp_path, monkeypatch):
    monkeypatch.setattr("ppo.tools.hardware.trials.COMMAND_SECONDS", 3)
    report = rehearse_on(*walker(tmp_path), STATUE, episodes=1)
    assert report["fit"]
    assert not report["faults"]
    assert as_text(report).splitlines()[-1].startswith("Fit for hardware, as far as a simulation")
    json.dumps(report, allow_nan=False)


@pytest.mark.parametrize(("degrees", "failed_in"), [(0.19, []), (0.21, [QUIET]), (1.05, [QUIET, NOISY])])
def test_buzz_is_the_change_of_the_targets_in_a_step(degrees, failed_in, tmp_path):
    # The action goes from -size to size and back, and an action of 1 is 0.6 rad.
    size = np.radians(degrees) / 2 / 0.6
    shaker = Toy(lambda _, step: legs(size, size) * (-1) ** step)
    robot = walker(tmp_path)
    for conditions in (QUIET, NOISY):
        measures, faults = tried(robot, shaker, Kind.STILL, conditions)
        assert measures.buzz == pytest.approx(degrees)
        assert list(faults) == ["buzz"] * (conditions in failed_in)


def test_a_policy_that_amplifies_noise_buzzes_only_with_it(tmp_path):
    # The dog cannot roll, so up's y is only noise of up to 0.03. Two draws differ by 0.03 * sqrt(2 / 3).
    amplifier = Toy(lambda seen, _: legs(2 * seen[4], 2 * seen[4]))
    robot = walker(tmp_path)
    assert not tried(robot, amplifier, Kind.STILL, QUIET)[1]
    measures, faults = tried(robot, amplifier, Kind.STILL, NOISY)
    assert measures.buzz == pytest.approx(np.degrees(0.6 * 2 * 0.03 * np.sqrt(2 / 3)), rel=0.25)
    assert "rewards.buzz" in faults["buzz"].remedy


def test_a_statue_does_not_reach_the_speed_that_it_is_asked_for(tmp_path):
    robot = walker(tmp_path, commands=[0.5, 0, 0])
    measures, faults = tried(robot, STATUE, Kind.TOP_COMMAND, goal=(-0.5, 0, 0), seconds=3)
    assert measures.asked_and_reached() == pytest.approx((-0.5, 0), abs=0.02)
    assert list(faults) == ["speed"]
    measures, faults = tried(robot, STATUE, Kind.USUAL, goal=(0.5, 0, 0), seconds=3)
    assert measures.speed_error == pytest.approx(0.5, abs=0.02)
    assert list(faults) == ["speed"]


def swaying(steps_a_stride, sway, lag):
    """The measures of a walker that sways sideways once in each stride, and goes `lag` too slowly."""
    goal = np.array([0.2, 0, 0])
    sideways = sway * np.sin(2 * np.pi * np.arange(3 * steps_a_stride) / steps_a_stride)
    outcomes = [np.array([0.2 - lag, speed, 0]) for speed in sideways]
    trial = Trial("trial", Kind.USUAL, QUIET, np.array([[goal]]), seconds=5)
    return Measures(trial, stride_steps=steps_a_stride, attempts=[Attempt(goal, outcomes), Attempt(-goal, [])])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(4, 60), st.floats(0, 1), st.floats(0, 0.2))
def test_swaying_cancels_out_of_a_strides_error(steps_a_stride, sway, lag):
    assert swaying(steps_a_stride, sway, lag).stride_error == pytest.approx(lag, abs=1e-9)


def test_a_walker_is_judged_on_its_strides_and_its_error_step_by_step_is_shown_too(tmp_path):
    stage, design = walker(tmp_path, commands=[0.2, 0, 0], frequency=1.25)
    assert tried((stage, design), STATUE, seconds=0.1)[0].stride_steps == 40
    swayer = swaying(40, sway=0.3, lag=0)
    assert not find_faults([swayer], design, stage)
    assert [fault.check for fault in find_faults([swaying(40, sway=0, lag=0.04)], design, stage)] == ["speed"]

    report = report_of([swayer], [], stage)
    assert report["trials"][0]["speed_error"] == pytest.approx(0.3 * 2 / np.pi, rel=0.01)  # The mean of |sin|.
    assert as_text(report).splitlines()[1].split() == ["trial", "0/1", "0.000", "0.191"]


def test_a_robot_that_lies_down_level_has_fallen(tmp_path):
    measures, faults = tried(walker(tmp_path, action_scale=1.2), Toy(lambda *_: legs(0.5, -1)))
    assert measures.falls == {"sank to the ground": 1}
    assert "falls" in faults


def test_a_hard_push_fells_a_statue_and_gets_its_own_remedy(tmp_path):
    robot = walker(tmp_path)
    assert not tried(robot, STATUE, Kind.HARSH, Conditions(push=0.1), seconds=4)[1]
    assert "randomise.pushes" in tried(robot, STATUE, Kind.HARSH, Conditions(push=5), seconds=4)[1]["falls"].remedy


def test_joint_speeds_are_held_against_the_files_limits(tmp_path):
    # The knees' targets swing by 0.12 rad at 12.5 rad/s, so at up to 1.5 rad/s.
    bobber = Toy(lambda _, step: legs(-0.1, 0.2) * np.sin(step / 4))
    assert "joint speed" not in tried(walker(tmp_path), bobber)[1]
    slow = dog().replace('velocity="20"', 'velocity="0.5"')
    assert "knee" in tried(walker(tmp_path, slow), bobber)[1]["joint speed"].what


def test_a_motor_that_cannot_bear_the_weight_is_saturated(tmp_path):
    # A knee bears about a quarter of 98 N at 0.2 sin 0.6 m, which is 2.8 N m.
    assert "saturation" not in tried(walker(tmp_path, torque=5), STATUE)[1]
    assert "knee" in tried(walker(tmp_path, torque={"knee.*": 2}), STATUE)[1]["saturation"].what


def test_training_has_the_given_damping_even_where_the_back_emf_is_larger(tmp_path):
    task = Walk(model=written(tmp_path), stand=BENT, torque=30, speed=10, damping=1)
    assert_allclose(task.model.actuator_damping, 3)
    assert_allclose(task.model.actuator_damping - task.model.actuator_biasprm[:, 2], 1)


def afloat(stage, design, **conditions):
    """The robot far above the ground, with no gravity, so that its motors have no load."""
    stage.model.opt.gravity[:] = 0
    stage.qpos[2] = 10
    return Simulation(stage, design, Conditions(**conditions), np.random.default_rng(0))


@pytest.mark.parametrize("gains", [0.6, 1.6])
def test_a_motor_with_no_load_is_saturated_at_its_speed_whatever_its_gains(gains, tmp_path):
    stage, design = walker(tmp_path, torque=3, speed=1.5, damping=2)
    simulation = afloat(stage, design, gains=gains)
    for _ in range(15):
        simulation.step(design.joints.pose + legs(knees=-1.2))
    assert_allclose(simulation.speeds[4:], -1.5, rtol=0.02)
    assert_allclose(simulation.pulls[4:], -3)


def test_gains_scale_a_motors_whole_damping_though_its_back_emf_is_part_of_that(tmp_path):
    # A target that moves at 0.5 rad/s leads its joint by 0.5 * damping / stiffness, less half a step's 0.01 rad.
    stage, design = walker(tmp_path, torque=30, speed=10, damping=4, stiffness=40)
    simulation = afloat(stage, design, gains=0.6)
    for step in range(50):
        targets = design.joints.pose + legs(knees=-0.01 * step)
        simulation.step(targets)
    assert_allclose((simulation.angles - targets)[4:], 0.05 - 0.005, rtol=0.05)


def test_a_joint_stops_short_of_its_target_by_half_its_backlash(tmp_path):
    stage, design = walker(tmp_path, backlash=0.1, damping=4)
    simulation = afloat(stage, design)
    for _ in range(60):
        simulation.step(design.joints.pose + legs(hips=0.04, knees=-0.2))
    assert_allclose(simulation.angles - design.joints.pose, legs(hips=0, knees=-0.15), atol=0.005)


def test_a_joint_that_rests_on_its_limit_is_on_its_stop(tmp_path):
    robot = walker(tmp_path, dog().replace('lower="-2.5" upper="0"', 'lower="-1.5" upper="0"'))
    assert "stops" not in tried(robot, STATUE)[1]
    assert "knee" in tried(robot, Toy(lambda *_: legs(0.25, -1)))[1]["stops"].what


def test_a_shin_on_the_ground_is_a_collision(tmp_path):
    kneeler = Toy(lambda _, step: legs(-0.6, -0.45) * min(step / 30, 1))  # Thighs straight down, and shins level.
    _, faults = tried(walker(tmp_path, action_scale=1), kneeler)
    assert "and the ground" in faults["collisions"].what


def test_an_arm_that_follows_its_gap_reaches_its_targets_and_a_statue_does_not(tmp_path):
    robot = gantry(tmp_path)
    follower = Toy(lambda seen, _: 0.6 * seen[6:8])
    free_place = (-0.2, 0.1, 0.5)
    assert not tried(robot, follower, goal=free_place, seconds=4)[1]
    assert list(tried(robot, Toy(lambda *_: [0, 0]), goal=free_place)[1]) == ["targets"]
    assert "y and rail" in tried(robot, follower, goal=(0.2, 0.2, 0.5), seconds=4)[1]["collisions"].what


def test_a_brief_rehearsal_tells_a_walker_that_did_not_learn_from_one_that_only_buzzes(tmp_path):
    on_the_spot = rehearse_briefly(*walker(tmp_path, commands=[0.5, 0, 0]), STATUE, is_glance=True)
    assert re.fullmatch(r"it misses the speeds that it is asked for by (99|100|101)% on average", on_the_spot.failure)
    assert on_the_spot.figures[0].endswith("forwards 0.00 of 0.50, backwards 0.00 of 0.50")

    robot = walker(tmp_path, action_scale=1.2)
    assert (
        rehearse_briefly(*robot, Toy(lambda *_: legs(0.5, -1)), is_glance=True).failure == "it fell in 3 of 3 episodes"
    )
    shaker = rehearse_briefly(*robot, Toy(lambda _, step: legs(0.01, 0.01) * (-1) ** step), is_glance=True)
    assert shaker.failure is None
    assert [fault.check for fault in shaker.faults] == ["buzz"]
    assert shaker.figures[-1].endswith("1.38 without noise, 1.38 with noise")  # 0.024 rad.


def test_a_brief_rehearsal_tells_an_arm_that_did_not_learn_from_one_that_did(tmp_path):
    robot = gantry(tmp_path)
    assert rehearse_briefly(*robot, Toy(lambda *_: [0, 0]), is_glance=True).failure == "it missed 3 of 3 targets"
    assert rehearse_briefly(*robot, Toy(lambda seen, _: 0.6 * seen[6:8]), is_glance=True).failure is None


def test_an_arms_targets_are_clear_of_its_own_shapes(tmp_path):
    stage, _ = gantry(tmp_path)
    assert np.linalg.norm(stage.targets - (0.2, 0.2, 0.5), axis=1).min() > 0.05 + 0.03


@pytest.mark.parametrize(("delay", "steps_unmoved"), [(0, 0), (0.03, 1), (0.04, 2)])
def test_a_late_motor_gets_nothing_of_a_target_until_its_time(delay, steps_unmoved, tmp_path):
    stage, design = walker(tmp_path)
    told = Simulation(stage, design, Conditions(delay=delay), np.random.default_rng(0))
    left_alone = Simulation(stage, design, QUIET, np.random.default_rng(0))
    are_same = []
    for _ in range(4):
        told.step(design.joints.pose + 0.1)
        left_alone.step(design.joints.pose)
        are_same.append(np.allclose(told.angles, left_alone.angles, rtol=0, atol=1e-9))
    assert sum(are_same) == steps_unmoved


def test_gains_and_a_load_change_the_sag_as_hookes_law_says(tmp_path):
    stage, design = walker(tmp_path, stiffness=300, damping=5)

    def sag(**conditions):
        simulation = Simulation(stage, design, Conditions(**conditions), np.random.default_rng(0))
        for _ in range(50):
            simulation.step(design.joints.pose)
        return (design.joints.pose - simulation.angles)[4:].mean()

    assert_allclose([sag(gains=0.6), sag(gains=1.6), sag(load=0.5)] / sag(), [1 / 0.6, 1 / 1.6, 1.5], rtol=0.1)
