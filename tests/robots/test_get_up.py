"""`GetUp-v0` on the sample dog, whose hips are 0.3501 m up and whose motors make 20 rad/s."""

import copy
from math import e, pi

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from ppo import InputError
from ppo.robots import GetUp, OneRiser
from ppo.robots.get_up import terms
from ppo.robots.get_up.falls import fallen_ranges
from ppo.robots.task.common_terms import NEAR_STOP
from tests.robots.samples import BENT, written
from tests.robots.samples import dog as sample_dog

POSE = np.repeat([0.6, -1.2], 4)
HIPS = 0.4 * np.cos(0.6) + 0.02
JOINTS = [f"{joint}_{leg}" for joint in ("hip", "knee") for leg in ("fl", "fr", "hl", "hr")]
MOTORS = {"stiffness": 60, "damping": 1, "torque": 30, "speed": 20}
STANDING = {"standing": True}


@pytest.fixture(scope="module")
def dog(tmp_path_factory):
    return MOTORS | {"model": written(tmp_path_factory.mktemp("dog")), "stand": BENT, "joints": JOINTS}


@pytest.fixture(scope="module")
def pair(dog):
    return GetUp(2, randomise=False, pace=6, **dog)


def on_first(value):
    return np.array([value, *[0] * 7])


HALF_RIGHTED = np.mean(terms.RIGHTED_TILTS)
REWARDS = {
    "level": ([0, 0.75], {"tilt": [pi, pi / 4]}),
    "unfolded": ([0.75, 0.5], {"tilt": [0, HALF_RIGHTED], "angles": [POSE - pi / 4, POSE]}),
    "pose": ([1 / e, 0.5], {"tilt": [0, HALF_RIGHTED], "angles": [POSE + terms.POSE_SCALE, POSE]}),
    "height": ([0.25, 0], {"tilt": [HALF_RIGHTED, pi], "base_height": [HIPS / 2, HIPS]}),
    "standing": ([1, 0], {"is_standing": [True, False]}),
    "tumble": ([10 * (HIPS / 9.81) ** 0.5 - terms.GENTLE_SPIN, 0], {"spin": [[6, 0, -8], [1, 1, 1]]}),
    "jolt": ([25 / (9.81 * HIPS), 0], {"velocity": [[3, 0, -4], [0, 0, 0]]}),
    "rearing": ([0.36, 0], {"up": [[-0.6, 0, 0.8], [0, 1, 0]]}),
    "flight": ([1, 0], {"is_in_the_air": [True, False]}),
    "hurry": ([4 / 8, 1], {"speeds": [on_first(-12), np.full(8, 6)]}),  # The pace is 6 rad/s.
    "tangle": ([0, 1], {"touches_itself": [False, True]}),
    "strain": ([1, 0], {"angles": [POSE + on_first(1), POSE], "speeds": np.zeros((2, 8))}),  # It asks for 60 N m.
    "stops": ([0.5, 0], {"angles": [POSE + on_first(1.9 - NEAR_STOP / 2), POSE]}),
}


def test_every_reward_has_a_case_and_nothing_ends_an_episode():
    assert set(REWARDS) == set(terms.TERMS.rewards)
    assert not terms.TERMS.endings


@pytest.mark.parametrize("name", REWARDS)
def test_a_reward_worked_on_paper(pair, name):
    expected, arrays = REWARDS[name]
    pair.reset(seed=0, options=STANDING)
    robots = copy.copy(pair)
    for array, values in arrays.items():
        assert hasattr(robots, array)
        setattr(robots, array, np.array(values))
    assert_allclose(terms.TERMS.rewards[name].function(robots), expected, atol=1e-6)


def test_robots_begin_on_the_ground_any_way_up(dog):
    robots = GetUp(32, **dog)
    robots.reset(seed=0)
    assert robots.engine.qpos[:, 2].min() > 0.04  # The trunk is 0.1 m thick.
    assert np.median(robots.engine.qpos[:, 2]) < 0.2
    assert (np.histogram(robots.tilt, [0, 1, 2, pi])[0] > 2).all()
    assert robots.angles.std(axis=0).min() > 0.4
    assert not robots.is_standing.any()
    assert_allclose(robots.targets, robots.angles.clip(*robots.limits), atol=0.016)  # Their zeros are a little off.


def test_no_fall_is_drawn_past_a_limit_though_targets_may_go_there(dog, monkeypatch):
    monkeypatch.setattr("ppo.robots.get_up.falls.FALL_SECONDS", 0)
    robots = GetUp(32, margin=False, **dog)
    robots.reset(seed=0)
    assert -0.3 < robots.angles[:, 4:].max() <= 0


def test_a_joint_with_no_limits_moves_and_falls_within_half_a_turn(dog, tmp_path):
    assert_allclose(GetUp(**dog).action_scale, np.repeat([3.1, 1.3], 4))
    free_hips = sample_dog().replace('lower="-2.5" upper="2.5"', 'lower="-10" upper="10"')
    robots = GetUp(**dog | {"model": written(tmp_path, free_hips)})
    assert_allclose(robots.action_scale, np.repeat([pi, 1.3], 4))
    assert_allclose(fallen_ranges(robots)[:, [0, 4]], [[0.6 - pi, -2.45], [0.6 + pi, -0.05]])


def test_a_target_moves_at_its_pace_and_then_through_its_filter(dog):
    env = OneRiser(**dog, randomise=False, pace={"hip.*": 2, "knee.*": 5}, smoothing=0.02 / np.log(2), action_scale=1)
    env.reset(seed=0, options=STANDING)
    env.data.qpos[2:7] = (0.3, 0, 1, 0, 0)  # On its back.
    env.step(np.zeros(8))
    moves = []
    for _ in range(2):
        env.step(np.repeat([1, -0.1], 4))
        moves.append(env.task.targets[0, [0, 4]] - POSE[[0, 4]])
    assert_allclose(moves, [[0.04, -0.05], [0.08, -0.075]])


def test_a_robot_that_stands_ignores_its_actions_and_succeeds_only_if_it_stood_in_time(dog):
    env = gymnasium.make("ppo.robots:GetUp-v0", **dog, randomise=False)
    task = env.unwrapped.task
    for knocked_at, is_success in ((None, True), (260, False)):
        env.reset(seed=0, options=STANDING)
        for step in range(350):
            if step == knocked_at:
                env.unwrapped.data.qpos[2] += 0.02
                env.unwrapped.data.qvel[3] = 2
            _, _, terminated, truncated, info = env.step(np.ones(8))
        assert_allclose(task.targets[0], POSE)
        assert (terminated, truncated, info["standing"], info["is_success"]) == (False, True, 1, is_success)


def test_links_that_touch_each_other_are_a_tangle_and_the_ground_is_not(pair):
    pair.reset(seed=0, options=STANDING)
    fore_and_hind_crossed = [0.9, 0.6, -0.9, 0.6, 0, -1.2, 0, -1.2]
    pair.scene.robot.angles.write(pair.engine.qpos, np.array([0]), np.array([fore_and_hind_crossed]))
    pair.engine.qpos[0, 2] = 1
    pair.engine.qpos[1, 2:7] = (0.045, 0, 1, 0, 0)  # On its back.
    assert pair.engine.overlaps(np.arange(2)).all()
    pair.sense(np.arange(0))
    assert pair.touches_itself.tolist() == [True, False]
    assert pair.is_in_the_air.tolist() == [True, False]


def test_a_batch_goes_on_from_its_saved_state_through_new_falls(dog):
    first, second = (GetUp(3, 4, **dog) for _ in range(2))
    actions = np.random.default_rng(0).uniform(-1, 1, (12, 3, 8))
    first.reset(seed=0)
    second.reset(seed=1)
    for action in actions[:3]:
        first.step(action)
    second.load_state_dict(first.state_dict())
    for action in actions[3:]:
        assert_equal(second.step(action), first.step(action))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"collisions": False}, "Leave ENV_KWARGS.collisions on"),
        ({"engine": "pybullet"}, "runs on no other physics"),
        ({"pace": {"hip_fl": 0}}, "pace is 0 for a joint"),
        ({"commands": [1, 1, 1]}, 'no argument "commands"'),
    ],
)
def test_settings_with_which_it_could_not_get_up_are_refused(dog, settings, message):
    with pytest.raises(InputError, match=message):
        GetUp(**dog | settings)


def test_the_check_says_if_the_motors_cannot_hold_the_pose(dog):
    assert OneRiser(**dog).ppo_summary()["Stands"].startswith("yes")
    (finding,) = OneRiser(**dog | {"torque": 0.5}).ppo_check()["findings"]
    assert finding.is_fault
    assert "does not stand" in finding.text
