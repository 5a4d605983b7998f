"""Facing, feet, knees, gait, ties and the hand are worked out rightly, however a file frames its robot."""

import math
import re

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import InputError
from ppo.robots import OneArm, OneWalker, Reach, Walk
from ppo.robots.walk.terms import gait
from tests.robots.samples import BENT, LEG, dog, written

CORNERS = {"fl": (0.2, 0.1), "fr": (0.2, -0.1), "hl": (-0.2, 0.1), "hr": (-0.2, -0.1)}
SLIDES = "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0", "0 0 1"))


def mjcf_dog(base_turn="0 0 0", inner_turn="0 0 0", names=tuple(CORNERS), base="<freejoint/>", more=""):
    """A dog with its weight a little forwards, built at `inner_turn` in a base that is at `base_turn`."""
    legs = "".join(LEG.format(name, f"{x} {y} 0") for name, (x, y) in zip(names, CORNERS.values(), strict=True))
    trunk = '<geom type="box" size="0.2 0.1 0.05" pos="0.03 0 0"/>'
    body = f'<body name="trunk" euler="{base_turn}">{base}<frame euler="{inner_turn}">{trunk}{legs}</frame></body>'
    return f"<mujoco><worldbody>{body}</worldbody>{more}</mujoco>"


def trotted(walk):
    """What the first robot senses after a few steps of the same actions."""
    walk.reset(seed=0, options={"command": [0.5, 0, 0]})
    for action in np.random.default_rng(0).normal(0, 0.3, (5, 1, 8)):
        observations = walk.step(action.repeat(walk.num_envs, axis=0))[0]
    return np.concatenate([observations["sensors"][0], observations["truth"][0]])


@pytest.mark.parametrize(
    ("changes", "forward"),
    [
        ({"base_turn": "0 0 -90", "inner_turn": "0 0 90"}, "x"),
        ({"base_turn": "90 0 0", "inner_turn": "-90 0 0"}, "x"),
        ({"base_turn": "0 0 30"}, "x"),
        ({"base_turn": "0 0 180"}, "-x"),
        ({"inner_turn": "0 0 -90"}, "-y"),
        ({"inner_turn": "0 0 90", "names": "abcd"}, "y"),
        ({"inner_turn": "0 0 180", "names": ["left1", "right1", "left2", "right2"]}, "-x"),
        ({"base": SLIDES + '<joint type="ball"/>'}, "x"),
    ],
)
def test_a_robot_moves_the_same_however_its_file_has_turned_it(changes, forward, tmp_path):
    plain = Walk(2, model=written(tmp_path, mjcf_dog(), "plain.xml"), randomise=False)
    turned = Walk(2, model=written(tmp_path, mjcf_dog(**changes), "turned.xml"), randomise=False)
    assert turned.robot.facing.direction == forward
    assert_allclose(trotted(turned), trotted(plain), atol=1e-3)


def test_forward_goes_over_the_names_and_a_guess_is_marked(tmp_path):
    backwards = OneWalker(model=written(tmp_path), stand=BENT, forward="-x")
    backwards.reset(seed=0)
    assert backwards.own_summary()["Forward"] == "-x (given)"
    assert_allclose(backwards.task.robot.anchor("hip_fl"), [-0.2, -0.1, 0], atol=1e-9)
    assert OneWalker(model=written(tmp_path)).own_summary()["Forward"] == "x (from the file)"
    nameless = written(tmp_path, mjcf_dog(names="abcd"), "dog.xml")
    assert OneWalker(model=nameless).own_summary()["Forward"] == "x (guessed)"


def test_a_loop_that_ends_on_the_base_stays_closed_when_that_is_turned(tmp_path):
    loop = '<equality><connect body1="trunk" body2="upper_fl" anchor="-0.1 0.2 0"/></equality>'
    file = written(tmp_path, mjcf_dog(inner_turn="0 0 90", more=loop), "dog.xml")
    assert_allclose(Walk(model=file, stand=BENT).model.eq_data[0, :6], [0.2, 0.1, 0, 0, 0, 0], atol=1e-9)


def test_a_leg_in_the_air_is_not_taken_for_an_arm(tmp_path):
    file = written(tmp_path, dog().replace('xyz="0.2 0.1 0"', 'xyz="0.2 0.1 0.3"'))
    with pytest.raises(InputError, match='"thigh_fl" is built like a leg'):
        Walk(model=file, stand=BENT)
    assert len(Walk(model=file, stand=BENT, feet=["paw_fr", "paw_h."]).foot_names) == 3


def spider(legs):
    """Its legs are evenly around it, from x. Each lies nearly flat, with two parts of 0.1 m."""
    text = ""
    for leg in range(legs):
        text += f"""<frame euler="0 0 {360 * leg / legs}"><body pos="0.1 0 0"><joint axis="0 0 1"/><geom size="0.01"/>
        <body><joint axis="0 1 0"/><geom size="0.01"/><body name="shin{leg}" pos="0.1 0 0"><joint axis="0 1 0"/>
        <geom size="0.02" pos="0.1 0 0"/></body></body></body></frame>"""
    return f'<mujoco><worldbody><body><freejoint/><geom size="0.01" mass="1"/>{text}</body></worldbody></mujoco>'


@pytest.mark.parametrize(("legs", "apart"), [(4, 0.5), (6, 0.5), (5, 0.4)])
def test_a_sprawling_robot_stands_on_every_leg_and_neighbours_lift_apart(legs, apart, tmp_path):
    walk = Walk(model=written(tmp_path, spider(legs), "spider.xml"))
    assert walk.foot_names == [f"shin{leg}" for leg in range(legs)]
    soles = walk.stance.soles
    assert_allclose(np.hypot(soles[:, 0], soles[:, 1]), 0.1 + 0.55 * 0.2, atol=1e-4)
    assert_allclose(soles[:, 2], -0.45 * 0.2 - 0.02, atol=1e-4)
    assert_allclose((walk.phases - np.roll(walk.phases, -1)) % 1, apart)


def test_a_foot_lifts_at_its_given_phase(tmp_path):
    walk = Walk(model=written(tmp_path), stand=BENT, phases={"paw_.*": 0.75, "paw_fl": 0.25})
    walk.reset(seed=0, options={"command": [0.5, 0, 0]})
    walk.cycle = np.array([0.5])  # A quarter of a stride after it lifts, a foot is at its highest.
    walk.foot_heights = walk.lift * np.array([[1, 0, 0, 0]])
    assert gait(walk) == pytest.approx([1])


def test_a_knee_that_the_file_has_bent_stays_bent_that_way(tmp_path):
    text = re.sub(r'(<child link="shin_.."/>\s*<origin)', r'\1 rpy="0 -1 0"', dog())
    text = text.replace('lower="-2.5" upper="0"', 'lower="-3" upper="3"')
    hip = math.acos(0.74)
    assert_allclose(Walk(model=written(tmp_path, text)).pose, [hip] * 4 + [1 - 2 * hip] * 4, atol=1e-4)


@pytest.mark.parametrize(("front", "hind", "hind_sign"), [(0, 0, 1), (0.03, 0.03, 1), (-0.03, 0.03, -1)])
def test_free_knees_all_point_backwards_unless_the_hind_legs_are_mirrored(front, hind, hind_sign, tmp_path):
    text = mjcf_dog()
    for leg in CORNERS:
        motor = f'<geom size="0.02" pos="{front if leg[0] == "f" else hind} 0 0"/>'
        text = text.replace(f'<joint name="hip_{leg}"', f'{motor}<joint name="hip_{leg}"')
    hip = math.acos(0.74)
    backwards = np.array([hip, -2 * hip] * 2)
    assert_allclose(
        Walk(model=written(tmp_path, text, "dog.xml")).pose, [*backwards, *hind_sign * backwards], atol=1e-4
    )


def test_legs_that_are_built_folded_are_brought_down(tmp_path):
    # Each thigh points backwards, and its shin lies along it. A knee is straight at 180 degrees.
    text = mjcf_dog().replace("0 0 0 0 0 -0.2", "0 0 0 -0.2 0 0").replace('pos="0 0 -0.2"><', 'pos="-0.2 0 0"><')
    text = text.replace('pos="0 0 -0.2"', 'pos="0.2 0 0"')
    text = re.sub('(name="knee_..")', r'\1 range="0 180"', text)
    walk = Walk(model=written(tmp_path, text, "dog.xml"))
    bend = math.acos(0.74)
    assert_allclose(walk.pose, [bend - math.pi / 2, math.pi - 2 * bend] * 4, atol=1e-4)


def test_legs_that_stick_out_above_the_belly_are_brought_down(tmp_path):
    text = spider(6).replace('<geom size="0.01" mass="1"/>', '<geom size="0.06" mass="1"/>')
    walk = Walk(model=written(tmp_path, text, "spider.xml"))
    assert_allclose(walk.stance.soles[:, 2], [-0.45 * 0.2 - 0.02] * 6, atol=1e-4)


def test_the_two_sides_of_a_linkage_lift_together_and_one_that_is_left_open_is_refused(tmp_path):
    twins = "".join(LEG.format(f"{leg}2", f"{x} {y * 1.2} 0") for leg, (x, y) in CORNERS.items())
    loops = "".join(f'<connect body1="lower_{leg}" body2="lower_{leg}2" anchor="0 0 -0.2"/>' for leg in CORNERS)
    closed = mjcf_dog(more=f"<equality>{loops}</equality>").replace("</frame>", f"{twins}</frame>")
    assert Walk(model=written(tmp_path, closed, "dog.xml"), stand=BENT).phases.tolist() == [0.5, 0, 0, 0.5] * 2
    with pytest.raises(InputError, match='"lower_fl" and "lower_fl2" stand on one spot'):
        Walk(model=written(tmp_path, closed.replace(loops, ""), "dog.xml"), stand=BENT)


def test_a_biped_whose_file_tilts_its_feet_stands_flat_and_alike_on_both(tmp_path):
    foot = '<body pos="0 0 -0.2"><joint axis="0 1 0"/><geom type="box" size="0.08 0.03 0.01" euler="0 -10 0"/></body>'
    leg = LEG.replace('<geom size="0.02" pos="0 0 -0.2"/>', f'<geom size="0.02"/>{foot}')
    legs = leg.format("left", "0 0.1 0") + leg.format("right", "0 -0.1 0")
    text = f'<mujoco><worldbody><body><freejoint/><geom size="0.05"/>{legs}</body></worldbody></mujoco>'
    left, right = Walk(model=written(tmp_path, text, "biped.xml")).pose.reshape(2, 3)
    assert_allclose(left, right, atol=1e-6)
    assert left.sum() == pytest.approx(math.radians(10), abs=1e-3)


def test_names_that_disagree_make_the_facing_a_guess(tmp_path):
    file = written(tmp_path, mjcf_dog(names=["fr", "fl", "hr", "hl"]), "dog.xml")
    assert OneWalker(model=file).own_summary()["Forward"] == "x (guessed)"


def test_the_summary_and_the_picture_mark_what_is_given_only_as_a_guess(tmp_path):
    given = {"stand": BENT, "forward": "x", "feet": "paw_.*", "phases": {"paw_fl": 0.5}}
    for guessed, mark in [({}, "given"), (dict.fromkeys(given, True), "guessed")]:
        env = OneWalker(model=written(tmp_path), guessed=guessed, **given)
        env.reset(seed=0)
        lines = env.ppo_summary()
        assert lines["Pose"].startswith(f"{mark}: hip_fl 0.60, hip_fr 0.60")
        assert all(lines[heading].endswith(f"({mark})") for heading in ("Forward", "Feet", "Phases"))
        text = " ".join(env.check_view().captions)
        assert f"forward, x ({mark}) Feet ({mark}) and phases ({mark}): red at 0: paw_fr, paw_hl;" in text
        assert "torque, speed (from the file)" in text
        assert f"Pose, {mark}: hip_fl 0.60" in text


def test_a_leg_without_limits_is_no_wheel(tmp_path):
    assert not Walk(model=written(tmp_path, dog().replace("revolute", "continuous"))).stance.wheels
    assert len(Walk(model=written(tmp_path, dog().replace("fixed", "continuous"))).stance.wheels) == 4


@pytest.mark.parametrize("rows", [1, 3])
def test_a_mimic_joint_starts_on_its_tie(rows, tmp_path):
    text = dog()
    for leg in CORNERS:
        tie = f'<mimic joint="knee_{leg}" multiplier="-0.5" offset="0.1"/>'
        text = text.replace(f'"ankle_{leg}" type="fixed">', f'"ankle_{leg}" type="revolute">{tie}')
    walk = Walk(rows, model=written(tmp_path, text), stand=BENT)
    assert walk.robot.angles(["ankle_fl"]) == pytest.approx([0.7])
    walk.reset(seed=0)
    knees, ankles = (walk.engine.qpos[:, walk.model.joint(name).qposadr[0]] for name in ("knee_fl", "ankle_fl"))
    assert (knees != -1.2).all()
    assert_allclose(ankles, 0.1 - 0.5 * knees)


def test_an_mjcfs_ties_hold_at_the_start_whichever_joint_is_driven(tmp_path):
    text = mjcf_dog(
        more="""<equality><joint joint1="hip_fl" joint2="knee_fl" polycoef="0.1 -0.5 0 0 0"/>
        <joint joint1="knee_hl" joint2="knee_fr" polycoef="0 1 0.1 0 0"/><joint joint1="knee_fr" joint2="knee_hr"/>
        </equality><actuator><motor joint="hip_fl"/><motor joint="knee_hr"/></actuator>"""
    )
    env = OneWalker(
        model=written(tmp_path, text.replace('"knee_fr" axis', '"knee_fr" ref="5" axis'), "dog.xml"), stand=BENT
    )
    env.reset(seed=0)
    mujoco.mj_forward(env.model, env.data)
    assert_allclose(env.data.efc_pos[:3], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("sites", "hand"),
    [
        ('<site name="tcp" pos="0 0 0.1"/><site name="mark" pos="0 0 0.2"/>', "tcp"),
        ('<site name="end" pos="0 0 0.1"/><site name="camera" pos="0 0 0.2"/>', "end"),
        ('<site name="wrist" pos="0 0 0.1"/>', "wrist"),
    ],
)
def test_the_hand_is_at_the_site_that_marks_the_tip(sites, hand, tmp_path):
    text = f"""<mujoco><worldbody><body><joint axis="0 1 0"/><geom size="0.05"/><body name="wrist" pos="0 0 0.3">
    <joint axis="0 1 0" range="-20 20"/><geom size="0.05"/>{sites}</body></body></worldbody></mujoco>"""
    file = written(tmp_path, text, "arm.xml")
    reach = Reach(model=file)
    assert (reach.hand_name, reach.reach) == (hand, pytest.approx(0.4, abs=1e-3))
    assert Reach(model=file, hand=hand).reach == reach.reach


FINGER = """<mujoco><worldbody><body><joint name="finger1" axis="0 1 0"/><geom size="0.05"/>
<body name="last" pos="0 0 0.3"><joint name="finger2" axis="0 1 0"/>
<geom type="capsule" size="0.01" fromto="0 0 0 0 0 0.2"/>{tip}</body></body></worldbody></mujoco>"""


def test_an_arm_whose_joints_are_all_named_as_fingers_keeps_its_last(tmp_path):
    reach = Reach(model=written(tmp_path, FINGER.format(tip='<body name="end" pos="0 0 0.2"/>'), "arm.xml"))
    assert (reach.hand_name, reach.joints) == ("end", ["finger1", "finger2"])


def test_a_guessed_hand_that_is_far_from_the_tip_is_warned_of(tmp_path):
    file = written(tmp_path, FINGER.format(tip=""), "arm.xml")
    (finding,) = OneArm(model=file).ppo_check()["findings"]
    assert ("goes on for 0.2 m" in finding.text, finding.is_fault) == (True, False)
    assert OneArm(model=file, hand="last").ppo_check()["findings"] == []


def test_the_contracts_arguments_give_the_same_robot_again(tmp_path):
    file = written(tmp_path, mjcf_dog(inner_turn="0 0 180"), "dog.xml")
    trained = OneWalker(model=file, speed={"hip.*": 5}, phases={"lower_fl": 0.25}, randomise=False)
    again = Walk(model=file, randomise=False, **trained.ppo_controller()["arguments"])
    assert_allclose(trotted(again), trotted(trained.task), atol=1e-6)
    assert (again.settings.forward, again.phases[0]) == ("-x", 0.25)
