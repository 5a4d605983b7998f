"""`Walk-v0` on wheels: the sample cart, whose wheels have a radius of 0.05 m and are 0.3 m apart."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from ppo import InputError
from ppo.robots import GetUp, OneWalker, Walk
from ppo.robots.walk.balance import TRIMMING_TIME
from tests.robots.samples import CASTERS, cart, dog, term_on_paper, written


def made(folder, extra="", robots=1, **settings):
    return Walk(robots, model=written(folder, cart(extra), "cart.xml"), **{"randomise": False} | settings)


def test_two_wheels_balance_and_each_rolls_its_own_way(tmp_path):
    task = made(tmp_path)
    assert (task.stance.wheels, task.stance.is_biped, task.commands[1]) == (["left", "right"], True, 0)
    assert_allclose(task.foot_radii, 0.05, rtol=0.01)
    # 1 m/s is 20 rad/s. At 1 rad/s to the left, the left wheel goes back at 0.15 m/s, and the right one forwards.
    assert_allclose(task.guide.stride, [[20, -20], [0, 0], [-3, -3]], rtol=0.01)
    assert "clock" not in task.terms.observations


@pytest.mark.parametrize("robots", [1, 2])
def test_a_cart_on_casters_follows_a_command_by_its_guide_alone(robots, tmp_path):
    task = made(tmp_path, CASTERS, robots)
    assert (task.joints, task.stance.is_biped) == (["left", "right"], False)
    assert task.actuation.joints.held == ["swivel", "roll"]
    task.reset(seed=0, options={"command": [0.3, 0, 0.8]})
    for _ in range(100):
        *_, info = task.step(np.zeros((robots, 2)))
    assert_allclose(task.velocity[0, 0], 0.3, atol=0.02)
    assert_allclose(task.spin[0, 2], 0.8, atol=0.08)
    assert not task.is_colliding.any()
    assert info["is_success"].all()


def test_a_wheel_that_is_steered_is_no_caster(tmp_path):
    task = made(tmp_path, CASTERS.replace('pos="-0.01 0 -0.03"', 'pos="0 0 -0.03"'))
    assert task.joints == ["left", "right", "swivel", "roll"]


def test_a_caster_close_to_the_axle_still_bears_the_robot(tmp_path):
    assert not made(tmp_path, '<geom size="0.01" pos="0.04 0 -0.24" mass="0.5"/>').balancer


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('name="left"', 'name="left" range="-360 360"', "would jam"), ("0 0.15 -0.2", "0.3 -0.15 -0.2", "side by side")],
)
def test_wheels_that_would_not_work_are_refused(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        Walk(model=written(tmp_path, cart().replace(old, new), "cart.xml"), forward="x")


def test_a_wheels_motor_pulls_by_its_error_in_speed_whatever_its_angle(tmp_path):
    task = made(tmp_path, robots=2, damping=0.1, torque=1, speed=False, stiffness=50)
    task.engine.ctrl[:] = [[5, -5], [30, 0]]
    task.angles = np.full((2, 2), 100.0)
    task.speeds = np.array([[2.0, 2], [0, 0]])
    assert_allclose(task.torques, [[0.3, -0.7], [1, 0]], atol=1e-9)
    task.all_actuators.scale_gains(np.arange(2), stiffness=np.full((2, 2), 3), damping=np.full((2, 2), 0.5))
    assert_allclose(task.torques[0], [0.15, -0.35], atol=1e-9)


def test_a_balancers_action_changes_its_speed_and_its_guide_keeps_that(tmp_path):
    task = made(tmp_path, balance=[0, 0, 0, 0, 0, 0, 1], action_scale=4, smoothing=0, command_smoothing=0)
    task.reset(seed=0, options={"command": [0.5, 0, 1]})
    for action, speed in (([1, -1], 4), ([0.5, -0.5], 6), ([0, 0], 6)):
        task.step(np.array([action]))
        assert_allclose(task.targets[0], [speed - 3, -speed - 3], atol=0.05)


def test_the_rule_for_balancing_is_that_of_a_pendulum_worked_on_paper(tmp_path):
    balance = made(tmp_path).balancer.balance
    # About the axle, the box has 2 * (0.2^2 + (0.08^2 + 0.2^2) / 12), and each wheel 0.1 * 0.05^2 / 2.
    falling_time = ((0.08 + 0.0464 / 6 + 0.00025) / (2 * 0.2 * 9.81)) ** 0.5
    assert balance.first_trim == pytest.approx(0, abs=1e-9)
    assert balance.trimming_seconds == pytest.approx(TRIMMING_TIME * falling_time, rel=1e-3)


def test_the_guide_alone_balances_and_finds_how_far_its_imu_is_off(tmp_path):
    task = made(tmp_path)
    task.reset(seed=0, options={"command": [0.3, 0, 0]})
    task.imu_turns[0] = Rotation.from_euler("y", -0.05).as_matrix()
    for _ in range(600):
        _, _, has_fallen, _, _ = task.step(np.zeros((1, 2)))
        assert not has_fallen
    assert task.balancer.trim[0] == pytest.approx(0.05, abs=0.003)
    assert task.velocity[0, 0] == pytest.approx(0.3, abs=0.02)


def test_a_wheels_angle_is_never_seen(tmp_path):
    env = OneWalker(model=written(tmp_path, cart(), "cart.xml"), randomise=False)
    before, _ = env.reset(seed=0, options={"command": [0, 0, 0]})
    env.data.qpos[7:] += 50
    env.task.sense(np.arange(0))
    assert_allclose(env.task._observe()["sensors"][0], before["sensors"])


REWARDS = {
    "pose": ([0.25 / 12, 0], {"angles": [[0.5] + [0] * 7 + [9] * 4, [0] * 12], "pose": [0] * 12}),
    # A leg's target moves by 0.02 in 20 ms, and a wheel's by 1 rad/s.
    "buzz": (
        [(2 / 12) ** 0.5, 0],
        {"targets": [[0.02] + [0] * 10 + [1]] * 2, "last_targets": np.zeros((2, 12)), "is_moving": [False, True]},
    ),
    "correction": ([0.25 / 12, 1], {"action": [[0.5] + [0] * 11, [-1] * 12]}),
    "hop": ([0.25, 1], {"contacts": [[True, True, False, True], [False] * 4]}),
}


@pytest.mark.parametrize("name", REWARDS)
def test_a_reward_of_a_dog_on_wheels_worked_on_paper(name, tmp_path):
    order = [f"{joint}_{leg}" for joint in ("hip", "knee", "ankle") for leg in ("fl", "fr", "hl", "hr")]
    task = Walk(2, model=written(tmp_path, dog().replace("fixed", "continuous")), joints=order)
    own = {name for name, term in task.terms.rewards.items() if term.function.__module__.endswith("wheel_terms")}
    assert own == set(REWARDS)
    expected, arrays = REWARDS[name]
    assert_allclose(term_on_paper(task, task.terms.rewards[name], arrays), expected, atol=1e-9)


def test_wheels_can_be_named_or_taken_for_feet(tmp_path):
    on_wheels = written(tmp_path, dog().replace("fixed", "continuous"))
    assert Walk(model=on_wheels, wheels="ankle_.*").stance.wheels == [
        f"ankle_{leg}" for leg in ("fl", "fr", "hl", "hr")
    ]
    assert not Walk(model=on_wheels, wheels=[]).stance.wheels
    with pytest.raises(InputError, match=r"stands on wheels \(ankle_fl, .* which only Walk-v0 drives"):
        GetUp(model=on_wheels)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wheels": "left"}, "two wheels or more"),
        ({"wheels": "swivel"}, '"swivel" cannot roll'),
        ({"wheels": "lef"}, "matches no joint"),
        ({"forward": "y"}, "does not roll forwards"),
        ({"commands": [1, 0.2, 1]}, "asks wheels to go sideways"),
        ({"feet": "nope"}, "feet does nothing without wheels"),
        ({"damping": 0}, "no damping or torque"),
        ({"engine": "pybullet"}, "only in MuJoCo"),
    ],
)
def test_what_cannot_roll_is_refused(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        made(tmp_path, CASTERS, **settings)
