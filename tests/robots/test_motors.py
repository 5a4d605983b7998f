"""The motors: their torque and speed, where their values come from, their delay, and how they are varied."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ppo import InputError
from ppo.base.storable import rebuilt, storable
from ppo.robots import Arms, Reach, Walk, Walkers
from ppo.robots.motors import DelayLine, through_backlash
from tests.robots.samples import BENT, crane, dog, written

ENGINES = ["mujoco", pytest.param("pybullet", marks=pytest.mark.pybullet)]
STAND = {"command": [0, 0, 0]}
ARMS_OTHERS = ("masses", "torques", "speeds", "armatures")
"""The randomisations, beside the gains, that change how a flywheel speeds up."""
FLYWHEEL = """<mujoco><worldbody><body name="mount"><body name="wheel" pos="0 0 0.5"><joint name="axle" axis="0 0 1"/>
<inertial mass="1" pos="0 0 0" diaginertia="0.5 0.5 0.5"/><site name="rim" pos="0.3 0 0"/></body></body></worldbody>
</mujoco>"""
"""With an armature of 0.5, its inertia is 1. Gravity does not turn it."""


@pytest.fixture
def walker(tmp_path):
    """Makes dogs that have been reset to stand, and are not randomised unless a test says so."""
    made = []

    def make(rows=1, text=None, **kwargs):
        made.append(Walk(rows, **{"model": written(tmp_path, text), "stand": BENT, "randomise": False} | kwargs))
        made[-1].reset(seed=0, options=STAND)
        return made[-1]

    yield make
    for walk in made:
        walk.close()


@pytest.fixture
def flywheel(tmp_path):
    """Makes flywheels whose motors give 10 N m at rest and nothing at 5 rad/s."""
    made = []

    def make(rows=1, **kwargs):
        model = written(tmp_path, FLYWHEEL, "flywheel.xml")
        motor = {"stiffness": 20, "damping": 1, "torque": 10, "speed": 5, "armature": 0.5}
        made.append(Reach(rows, **{"model": model, "hand": "rim", "randomise": False} | motor | kwargs))
        made[-1].reset(seed=0)
        return made[-1]

    yield make
    for reach in made:
        reach.close()


def only(**amounts):
    """The setting that drops all of a walker's randomisations but these."""
    names = ["friction", "masses", "pushes", "noise", "imu", "zeros", "start"]
    return dict.fromkeys([*names, "gains", "torques", "speeds", "armatures", "delay"], False) | amounts


def accelerations(wheels, *, speeds, errors):
    """Each flywheel's, over one step from these speeds, with its target this far ahead of it."""
    engine = wheels.engine
    engine.qpos[:, 0] = 0
    engine.qvel[:, 0] = speeds
    engine.step(np.full((wheels.num_envs, 1), np.reshape(errors, (-1, 1)), float), np.zeros(wheels.num_envs, int))
    return (engine.qvel[:, 0] - speeds) / wheels.dt


# Torque and speed


@pytest.mark.parametrize("engine", ENGINES)
def test_torque_falls_with_speed_in_a_straight_line(flywheel, engine):
    wheels = flywheel(6, engine=engine, rate=1000)
    found = accelerations(wheels, speeds=np.array([0, 1, 2.5, 5, 6, -2.5]), errors=[9, 9, 9, 9, 9, -9])
    assert_allclose(found, [10, 8, 5, 0, -2, -5], atol=0.03)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("damping", "torque"), [(1, 3), (3, 1)], ids=["under the back EMF", "over it"])
def test_within_its_limit_a_motor_is_a_spring_and_a_damper(flywheel, engine, damping, torque):
    # 20 * 0.2 - damping * 1
    wheel = flywheel(engine=engine, rate=1000, damping=damping)
    assert_allclose(accelerations(wheel, speeds=1, errors=0.2), torque, atol=0.03)


def test_without_a_speed_the_torque_does_not_fall(flywheel):
    wheels = flywheel(2, rate=1000, speed=False)
    assert_allclose(accelerations(wheels, speeds=np.array([0, 50]), errors=9), 10, atol=0.03)


@pytest.mark.parametrize("engine", ENGINES)
def test_varied_motors_are_the_ones_that_are_simulated(flywheel, engine):
    varied = {"gains": [2, 2], "torques": [0.5, 0.5], "speeds": [2, 2], "armatures": [3, 3]}
    wheels = flywheel(3, engine=engine, rate=1000, randomise=varied | {"masses": False, "delay": False})
    wheels.reset(seed=1)  # Factors do not pile up.
    # The inertia is 0.5 + 1.5. The motor has 5 N m, and half of that at 5 rad/s. The last is 40 * 0.1 - 2 * 1.
    found = accelerations(wheels, speeds=np.array([0, 5, 1]), errors=[9, 9, 0.1])
    assert_allclose(2 * found, [5, 2.5, 2], atol=0.03)
    wheels.sense(restarted=np.array([], int))
    assert_allclose(wheels.torques[:, 0], [5, 2.5, 2], atol=0.05)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_damping_that_is_drawn_below_the_back_emf_is_kept(flywheel, rows):
    # The back EMF is 2, and the damping goes from 3 to 1.5. At its target a motor only brakes.
    wheels = flywheel(rows, rate=1000, damping=3, randomise=dict.fromkeys(ARMS_OTHERS, False) | {"gains": [0.5, 0.5]})
    assert_allclose(accelerations(wheels, speeds=1, errors=0), -1.5, atol=0.03)


@pytest.mark.parametrize(
    "kwargs",
    # PyBullet adds an armature to its link. Rotors as heavy as the guessed ones would there drag their neighbours.
    [{}, pytest.param({"engine": "pybullet", "armature": 0.02}, marks=pytest.mark.pybullet)],
    ids=["mujoco", "pybullet"],
)
def test_no_motor_drives_a_joint_past_the_speed_in_its_file(walker, kwargs):
    walk = walker(text=dog().replace('velocity="20"', 'velocity="1"'), **kwargs, action_scale=2, smoothing=0)
    walk.engine.qpos[0, 2] = 50  # In the air, where no landing pushes a joint.
    fastest = 0
    for signs in np.random.default_rng(0).choice([-1.0, 1.0], (8, 1, 8)).repeat(5, axis=0):
        walk.step(signs)
        fastest = max(fastest, np.abs(walk.speeds).max())
    assert fastest == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_stiffest_and_lightest_motors_that_are_drawn_stand_still(walker, engine):
    walk = walker(engine=engine, motor="sts3215", torque=15, randomise=only(gains=[5, 5], armatures=[0.2, 0.2]))
    for _ in range(40):
        walk.step(np.zeros((1, 8)))
    assert np.abs(walk.speeds).max() < 0.1


# Where the values come from


def test_a_named_servo_goes_over_the_file_and_other_settings_go_over_it(walker):
    walk = walker(motor={"hip.*": "STS-3215", "hip_hr": "xl330"}, torque={"hip_fl": 2}, speed={"hip_fr": False})
    motors = {name: number for number, name in enumerate(walk.joints)}
    chosen = [motors[name] for name in ("hip_fl", "hip_fr", "hip_hl", "hip_hr", "knee_fl")]
    assert walk.motors.torque[chosen].tolist() == [2, 3.25, 3.25, 0.72, 30]
    assert walk.motors.speed[chosen].tolist() == [5.2, np.inf, 5.2, 17.3, 20]
    assert walk.model.actuator("hip_hl").gainprm[0] == 17.8
    assert walk.model.joint("hip_hl").armature[0] == 0.0284
    assert walk.actuation.guessed("stiffness") == [name for name in walk.joints if "knee" in name]


@pytest.mark.parametrize(
    ("kwargs", "words"),
    [
        ({"motor": "sts3251"}, "no servo .*Did you mean sts3215"),
        ({"motor": {"elbow": "sg90"}}, 'motor: "elbow" matches no joint'),
        ({"speed": 0}, "speed: 0 should be"),
        ({"speed": {"hip.*": 0}}, "speed: 0 should be"),
        ({"speed": True}, "speed: True should be"),
        ({"backlash": 1}, "backlash: 1 should be less"),
        ({"rate": 0.02}, "rate: 0.02 should be greater"),
        ({"torque": {"hip_fl": 0}}, '"hip_fl" no stiffness or torque'),
        ({"guessed": {"stifness": True}}, "Did you mean stiffness"),
    ],
)
def test_bad_motors_are_refused_by_name(walker, kwargs, words):
    with pytest.raises(InputError, match=words):
        walker(**kwargs)


def test_only_the_critic_sees_the_joints_of_servos_that_report_no_angle(walker):
    walk = walker(motor="mg996r")
    # Its data sheet has 11 kg cm, and 0.14 s for 60 degrees.
    assert (walk.motors.torque[0], walk.motors.speed[0]) == pytest.approx((1.079, 7.48), abs=0.001)
    assert {"joint_angles", "joint_speeds"} <= set(walk.terms.critic_observations) - set(walk.terms.observations)


def test_an_arm_refuses_servos_that_report_no_angle(flywheel):
    with pytest.raises(InputError, match="reports no angle"):
        flywheel(motor="sg90")


def test_a_guessed_value_is_varied_far_more_widely_than_a_known_one(walker):
    def spreads(**kwargs):
        walk = walker(200, randomise=only(gains=True, torques=True, armatures=True), stiffness=40, **kwargs)
        fields = walk.engine.values_of
        drawn = [
            fields("actuator_gainprm")[..., 0],
            fields("actuator_forcerange")[..., 1],
            fields("dof_armature")[:, 6:],
        ]
        return np.array([np.log(values.max() / values.min()) for values in drawn])

    known = spreads(armature=0.02)
    guessed = spreads(armature=0.02, guessed={"stiffness": True, "torque": ["hip_fl"], "armature": True})
    assert (known > 0.1).all()
    assert (guessed > 1.5 * known).all()
    assert guessed[0] > np.log(3)


# Targets, backlash and the rate


def test_targets_keep_a_margin_from_the_limits_unless_told_not_to(walker):
    def extremes(**kwargs):
        walk = walker(action_scale=4, smoothing=0, **kwargs)
        knee = walk.joints.index("knee_fl")
        found = []
        for sign in (-1, 1):
            walk.step(np.full((1, 8), sign))
            found.append(walk.engine.ctrl[0, knee])
        return found

    # The knee goes from -2.5 to 0, and is at -1.2 in the pose.
    assert extremes(margin=0.1) == pytest.approx([-2.4, -0.1])
    assert extremes(margin=0) == pytest.approx([-2.5, 0])
    assert extremes(margin=False) == pytest.approx([-5.2, 2.8])


def test_an_arms_targets_keep_the_margin_too(tmp_path):
    reach = Reach(model=written(tmp_path, crane()), margin=0.1, collisions=False, randomise=False)
    reach.reset(seed=0)
    for _ in range(60):
        reach.step(np.array([[1, -1]]))
    assert_allclose(reach.engine.ctrl[0], [2.4, -2.9])


def test_within_its_play_a_joint_is_not_pulled():
    felt = through_backlash(np.array([1.04, 0.97, 1.3, 0.5]), angles=np.ones(4), backlash=np.full(4, 0.1))
    assert_allclose(felt, [1, 1, 1.25, 0.55])


def test_a_joint_stops_short_of_its_target_by_half_of_the_backlash(flywheel):
    wheel = flywheel(backlash=0.1, stiffness=100, damping=30, torque=100)
    wheel.targets[:] = 0.3
    for _ in range(80):
        wheel.step(np.zeros((1, 1)))
    assert wheel.angles[0, 0] == pytest.approx(0.25, abs=0.002)


def test_another_rate_keeps_the_seconds_of_an_episode_and_of_the_discount(walker, tmp_path):
    walk = walker(rate=100)
    walk.step(np.zeros((1, 8)))
    assert (walk.dt, walk.engine.data.time) == pytest.approx((0.01, 0.01))

    dogs = {"model": written(tmp_path), "stand": BENT}
    arms = {"model": written(tmp_path, crane(), "crane.urdf")}
    for recipe, kwargs, twice_the_rate, steps in (
        (Walkers.ppo_params, dogs, 100, 1000),
        (Arms.ppo_params, arms, 50, 200),
    ):
        doubled = recipe(kwargs | {"rate": twice_the_rate})
        assert doubled["MAX_EPISODE_STEPS"] == steps
        assert doubled["GAMMA"] ** 2 == pytest.approx(recipe(kwargs)["GAMMA"], abs=1e-5)


# Delay


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=4))
def test_a_delay_line_gives_each_robot_what_it_sent_so_many_steps_before(lateness):
    late_steps = np.array(lateness)
    robots = len(lateness)
    line = DelayLine(robots, joints=1)
    line.make_room(max(lateness))
    line.fill(np.arange(robots), np.full((robots, 1), -1))
    for step in range(30):
        arrived = line.pass_on(np.full((robots, 1), step), step=np.full(robots, step), late_steps=late_steps)
        assert_array_equal(arrived[:, 0], np.maximum(step - late_steps, -1))


def angles_under(walk, actions):
    """The first robot's angles after each of the [steps, 8] actions, which all the robots get."""
    angles = []
    for action in actions:
        walk.step(np.tile(action, (walk.num_envs, 1)))
        angles.append(walk.angles[0].copy())
    return np.array(angles)


@pytest.mark.parametrize(("rows", "steps_late"), [(1, 1), (2, 7)])
def test_a_delayed_robot_moves_as_one_that_got_its_actions_later(walker, rows, steps_late):
    actions = np.random.default_rng(0).uniform(-0.5, 0.5, (20, 8))
    shifted = np.concatenate([np.zeros((steps_late, 8)), actions[:-steps_late]])
    delayed = walker(rows, randomise=only(delay=[0.02 * steps_late] * 2))
    assert_allclose(angles_under(delayed, actions), angles_under(walker(rows), shifted), atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_each_robot_is_late_by_its_own_part_of_a_step(flywheel, engine):
    wheels = flywheel(4, engine=engine, stiffness=1000, damping=0, torque=1, speed=False)
    wheels.delay_line.make_room(2)
    wheels.delay[:, 0] = [0, 0.25, 1.5, 1.75]
    wheels.targets[:] = 0.3
    for _ in range(3):
        wheels.step(np.zeros((4, 1)))
    # 1 N m on an inertia of 1, for what is left of three steps of 0.04 s.
    assert_allclose(wheels.speeds[:, 0], [0.12, 0.11, 0.06, 0.05], atol=1e-6)


def test_a_delayed_robot_moves_as_a_row_of_a_batch_with_other_delays(walker):
    actions = np.random.default_rng(0).uniform(-0.5, 0.5, (15, 8))
    one, many = (walker(rows, randomise=only(delay=[0.047, 0.047])) for rows in (1, 3))
    many.delay[1:, 0] = [0, 0.7]
    assert_allclose(angles_under(one, actions), angles_under(many, actions), atol=1e-4)


def test_targets_that_are_on_their_way_are_saved_and_a_reset_drops_them(walker):
    actions = np.random.default_rng(0).uniform(-0.5, 0.5, (12, 8))
    first, second = (walker(3, randomise=only(delay=[0.05, 0.15])) for _ in range(2))
    angles_under(first, actions)
    second.load_state_dict(rebuilt(storable(first.state_dict())))
    assert_array_equal(angles_under(first, actions), angles_under(second, actions))

    first.reset(seed=0, options=STAND)
    angles_under(first, actions[:2])
    assert_array_equal(first.engine.ctrl, [first.pose] * 3)


# Sensors that are mounted wrong


def sensed(walk, name):
    return walk.terms.observations[name].function(walk)


def test_a_motor_goes_by_its_own_sensor_which_is_a_little_off(walker):
    walk = walker(50, randomise=only(zeros=0.05))
    walk.engine.qpos[:, 2] = 50  # Falling, the legs bear nothing.
    angles_under(walk, np.zeros((30, 8)))
    assert np.abs(walk.angles - walk.pose).max() == pytest.approx(0.05, abs=0.003)
    assert_allclose(sensed(walk, "joint_angles"), 0, atol=0.002)


def test_both_of_an_imus_readings_are_turned_alike_and_the_truth_is_not(walker):
    walk = walker(200, randomise=only(imu=0.1))
    walk.spin = np.tile([0, 0, 2.0], (200, 1))
    up = sensed(walk, "up")
    assert_allclose(walk.up, [[0, 0, 1]] * 200, atol=1e-12)
    assert_allclose(np.linalg.norm(up, axis=1), 1)
    assert_allclose(np.abs(up[:, :2]).max(axis=0), 0.1, atol=0.01)
    assert_allclose(sensed(walk, "turning"), 2 * up, atol=1e-12)


def test_a_joint_that_follows_another_starts_on_its_tie(tmp_path):
    tie = '<mimic joint="knee_fl" multiplier="-0.5" offset="0.1"/>'
    fixed = '<joint name="ankle_fl" type="fixed">'
    text = dog().replace(fixed, fixed.replace("fixed", "revolute") + tie)
    with closing(Walk(model=written(tmp_path, text), stand=BENT)) as walk:
        walk.reset(seed=0)
        knee, ankle = (walk.engine.data.joint(name).qpos[0] for name in ("knee_fl", "ankle_fl"))
    assert knee != -1.2
    assert ankle == pytest.approx(0.1 - 0.5 * knee)
