"""`Lift-v0` on the sample picker. Its two fingers are 0.06 m long, and each slides 0.04 m from the middle."""

from math import e
from pathlib import Path

import gymnasium
import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_equal
from scipy.spatial.transform import Rotation

from ppo import InputError
from ppo.robots import Lift
from ppo.robots.files.loose import read_loose_thing
from ppo.robots.files.meshes import mesh_fields
from ppo.robots.geometry.slicing import box_around_slice
from ppo.robots.lift import terms
from tests.robots.samples import ONE_JAW, TWO_FINGERS, crane, link, picker, term_on_paper, written

TIE = """<equality><joint joint1="finger_b" joint2="finger_a"/></equality>
<tendon><fixed name="both"><joint joint="finger_a" coef="0.5"/><joint joint="finger_b" coef="0.5"/></fixed></tendon>
<actuator><position tendon="both" kp="100"/>{}</actuator>""".format(
    "".join(f'<motor joint="{name}" ctrlrange="-20 20"/>' for name in ("pan", "shoulder", "elbow", "bend", "roll"))
)


def made(folder, arms=2, text=None, **kwargs):
    return Lift(arms, model=written(folder, text or picker(), "picker.xml"), **kwargs)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    return made(tmp_path_factory.mktemp("picker"), object=0.04, randomise=False)


def guided(task, seconds=6):
    for _ in range(round(seconds / task.dt)):
        *_, info = task.step(np.zeros(task.action.shape))
    return info


def test_the_gripper_is_worked_out_from_the_file(pair):
    assert (pair.arm.hand.name, pair.gripper.fingers) == ("palm", ["finger_a", "finger_b"])
    assert_allclose(np.abs(pair.gripper.axes), [[0, 1, 0], [1, 0, 0], [0, 0, 1]], atol=1e-9)
    assert_allclose(pair.grasp.touching, 0.02)
    assert_allclose(pair.grasp.empty, 0.01)
    # The tips are 0.1 m from the palm's origin, and go a quarter of the cube past its middle.
    assert_allclose(pair.grasp.point, [0, 0, 0.09], atol=1e-9)
    assert pair.grasp.thing.mass == pytest.approx(0.032)


def test_a_slice_of_a_pyramid_has_the_box_of_its_wider_end():
    edges = np.array([[[0, 0, 2], corner] for corner in ([1, 1, 0], [1, -1, 0], [-1, 1, 0], [-1, -1, 0])], float)
    assert_allclose(box_around_slice(edges, 0.5, 1), [[-0.75, -0.75, 0.5], [0.75, 0.75, 1]])
    assert box_around_slice(edges, 3, 4) is None


@settings(max_examples=20, deadline=None, derandomize=True)
@given(arrays(float, 5, elements=st.floats(-1.5, 1.5)))
def test_the_hand_and_its_jacobian_are_mujocos(pair, angles):
    model = pair.model
    data = mujoco.MjData(model)
    data.qpos[:5] = angles
    mujoco.mj_forward(model, data)
    palm = data.body("palm")
    place = palm.xpos + 0.09 * palm.xmat[2::3]
    motions, spins = np.zeros((2, 3, model.nv))
    mujoco.mj_jac(model, data, motions, spins, place, palm.id)
    hands = pair.chain.hands_at(angles[None])
    assert_allclose([hands.place[0], hands.pointing[0]], [place, palm.xmat[2::3]], atol=1e-9)
    assert_allclose([hands.motions[0], hands.spins[0]], [motions.T[:5], spins.T[:5]], atol=1e-9)


def test_objects_lie_all_over_the_table_that_the_fingers_can_point_down_at(pair):
    poses = pair.workspace.poses_on_table(2000, np.random.default_rng(0))
    assert_allclose(poses[:, 2], 0.02)
    # With the fingers straight down the wrist is 0.06 m above the shoulder, so it gets 0.496 m out.
    distances = np.hypot(poses[:, 0], poses[:, 1])
    assert distances.min() < 0.2
    assert 0.46 < distances.max() < 0.496 + 0.14 * np.sin(0.4)
    assert np.ptp(np.arctan2(poses[:, 1], poses[:, 0])) > 2 * 2.2  # The first joint turns 2.6 rad either way.
    assert pair.workspace.places_in_air(2000, np.random.default_rng(0))[:, 2].min() > 0.02 + 2 * pair.tolerance


@pytest.mark.parametrize(("turn", "fits", "expected"), [(20, [1, 1, 1], 20), (70, [1, 1, 1], -20), (70, [1, 0, 0], 70)])
def test_the_fingers_turn_the_shortest_way_to_a_side_that_fits(pair, turn, fits, expected):
    hands = pair.chain.hands_at(pair.chain.pose[None])._replace(closing=np.array([[-1.0, 0, 0]]))
    axes = Rotation.from_euler("z", turn, degrees=True).as_matrix()[None]
    assert_allclose(pair.guide._replace(fits=np.array(fits, bool)).twist(hands, axes), np.sin(np.radians(expected)))


BAR = '<robot name="bar">' + link("bar", 0.05, '<box size="0.08 0.03 0.04"/>', z=0.3) + "</robot>"
PRISM = "".join(f"v {x} {y} {z}\n" for x in (0, 0.03) for y in (0, 0.05) for z in (0, 0.04)) + (
    "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n"
)


@pytest.mark.parametrize(
    ("text", "thing", "sides"),
    [
        (picker(), None, [0.039] * 3),
        (picker(ONE_JAW), "3e-2", [0.03] * 3),
        (picker(extra=TIE), ("bar.urdf", BAR), [0.08, 0.03, 0.04]),
        (picker(), ("PRISM.OBJ", PRISM), [0.03, 0.05, 0.04]),
    ],
    ids=["two fingers", "one jaw", "a tendon and a bar", "a mesh"],
)
def test_the_guide_alone_lifts_most_objects_to_their_targets(text, thing, sides, tmp_path):
    wanted = written(tmp_path, thing[1], thing[0]) if isinstance(thing, tuple) else thing
    task = made(tmp_path, 10, text, object=wanted)
    assert_allclose(task.grasp.thing.sides, sides, atol=1e-6)
    task.reset(seed=0)
    assert not task.is_held.any()
    info = guided(task, seconds=8)
    places = task.engine.qpos[:, -7:-4]
    assert_equal(info["is_success"], np.linalg.norm(places - task.target, axis=1) < 0.03)
    assert info["is_success"].sum() >= 8


def test_a_dropped_object_is_picked_up_again_and_no_motor_stalls(pair):
    pair.reset(seed=0)
    start = pair.engine.qpos[:, -7:].copy()
    assert guided(pair)["is_success"].all()
    assert pair.loads.max() < 0.7
    assert not pair.is_colliding.any()
    pair.engine.qpos[:, -7:] = start
    assert not guided(pair, seconds=0.2)["is_success"].any()
    assert guided(pair)["is_success"].all()


def test_the_tracker_is_late_and_noisy(tmp_path):
    only = dict.fromkeys(terms.TERMS.randomise, False)
    late = made(tmp_path, randomise=only | {"tracker_delay": [0.08, 0.08]})
    late.reset(seed=0)
    first = late.object[:, 0].copy()
    late.engine.qpos[:, -7] += 0.05
    for moved in (0, 0, 0.05):
        guided(late, seconds=0.04)
        assert_allclose((late.seen_gap + late.hand)[:, 0], first + moved, atol=1e-4)

    noisy = made(tmp_path, 200, randomise=only | {"tracker_noise": 0.01})
    noisy.reset(seed=0)
    errors = np.abs(noisy.seen_gap + noisy.hand - noisy.object)
    assert 0.012 < errors.max() <= 0.015


def test_a_saved_state_goes_on_exactly(tmp_path):
    first, second = (Lift(3, 70, model=written(tmp_path, picker(), "picker.xml")) for _ in range(2))
    first.reset(seed=0)
    guided(first, seconds=2)
    assert first.grip.any()
    second.load_state_dict(first.state_dict())
    for action in np.random.default_rng(0).uniform(-0.2, 0.2, (30, 3, 7)):
        assert_equal(first.step(action), second.step(action))


def test_one_arm_has_its_object_under_that_name(tmp_path):
    with gymnasium.make("ppo.robots:Lift-v0", model=written(tmp_path, picker(), "picker.xml"), object=0.03) as env:
        env.reset(seed=0, options={"target": [0.3, 0, 0.2]})
        assert env.unwrapped.data.body("object").xpos[2] == pytest.approx(0.015)
        assert env.unwrapped.ppo_summary()["Lifts"].startswith("yes")


def rewards_on_paper(reach):
    scale = terms.NEAR_SCALE * reach
    return {
        "near": ([1 / e, 1], {"object": [[0, scale, 0], [1, 1, 1]], "hand": [[0, 0, 0], [1, 1, 1]]}),
        "held": ([1, 0], {"is_held": [True, False]}),
        "carried": ([1 / e, 0], {"is_held": [True, False], "distance": [scale, 0]}),
        "there": ([1 / e**2, 0], {"is_held": [True, False], "distance": [0.06, 0]}),
        "shove": ([0, 0.25], {"is_held": [True, False], "object_velocity": [[1, 0, 0], [0.006, 0.008, 0]]}),
        "correction": ([0.25 / 7, 1], {"action": [[0.5] + [0] * 6, [-1] * 7]}),
    }


def test_each_reward_worked_on_paper(pair):
    pair.reset(seed=0)
    cases = rewards_on_paper(pair.reach)
    rewards = terms.TERMS.rewards
    assert set(cases) == {name for name, term in rewards.items() if term.function.__module__ == terms.__name__}
    assert not terms.TERMS.endings
    for name, (expected, values) in cases.items():
        assert_allclose(term_on_paper(pair, rewards[name], values), expected, err_msg=name)


def test_what_cannot_be_lifted_is_refused_by_name(tmp_path):
    lone_finger = TWO_FINGERS[: TWO_FINGERS.index('<body name="finger_b"')]
    cases = [
        (picker(), {"object": 4}, r"4 m across .* can take 0.012 to 0.066"),
        (picker(), {"object": -1}, "object"),
        (picker(), {"object": "mug.stl"}, "object: there is no file mug.stl"),
        (picker(), {"object": written(tmp_path, crane(), "crane.urdf")}, "Give a rigid object"),
        (picker(), {"object": written(tmp_path, "nothing", "mug.stl.obj")}, "cannot be read"),
        (picker(), {"collisions": False}, "needs MuJoCo's contacts"),
        (picker(""), {}, 'no finger hangs from "palm"'),
        (picker(lone_finger), {}, "has nothing to close on"),
        (picker().replace('range="-1 1.6"', 'range="-0.1 0"').replace("-0.2 2.7", "0 0.1"), {}, "cannot point its"),
    ]
    for text, kwargs, message in cases:
        with pytest.raises(InputError, match=message):
            made(tmp_path, text=text, **kwargs)


def test_an_object_that_its_file_has_turned_is_measured_across_its_sides(tmp_path):
    text = '<mujoco><worldbody><body euler="0 0 30"><geom type="box" size=".01 .02 .03"/></body></worldbody></mujoco>'
    thing = read_loose_thing(written(tmp_path, text, "brick.xml"))
    assert_allclose([*thing.sides, thing.turn], [0.02, 0.04, 0.06, np.pi / 6], atol=1e-9)
    assert_allclose(thing.solids[0].orientation, [1, 0, 0, 0], atol=1e-9)


def test_every_part_of_an_obj_file_is_read(tmp_path):
    def two_parts(first, second):
        corners = "v 0 0 {0}\nv 0.03 0 {0}\nv 0 0.03 {0}\nv 0 0 {1}\n"
        faces = "f {0} {2} {1}\nf {0} {1} {3}\nf {0} {3} {2}\nf {1} {2} {3}\n"
        lower = corners.format(0, 0.02) + faces.format(*first)
        return f"o lower\n{lower}o upper\n{corners.format(0.02, 0.05)}{faces.format(*second)}"

    forwards = written(tmp_path, two_parts(range(1, 5), range(5, 9)), "forwards.obj")
    backwards = written(tmp_path, two_parts(range(-4, 0), range(-4, 0)), "backwards.obj")
    assert len(mesh_fields(Path(forwards))["userface"]) == 8 * 3
    for name in (forwards, backwards):
        assert_allclose(read_loose_thing(name).sides, [0.03, 0.03, 0.05], atol=1e-6)
