"""`Walk-v0` on terrain, with the sample dog. Its hips are 0.3501 m up, and its feet have radius 0.02."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from ppo import InputError
from ppo.robots import OneWalker, Walk
from ppo.robots.scenes import Ground
from ppo.robots.scenes.landscapes import EASIER_LEVELS, LEVELS, Scale, landscape
from ppo.robots.scenes.relief import Relief
from ppo.robots.walk import levels, terms
from ppo.run.planning import make_plan
from tests.robots.samples import BENT, term_on_paper, written

HIPS = 0.4 * np.cos(0.6) + 0.02
STEP = '<geom type="box" size="1 1 0.05" pos="1.3 0 0.05"/>'
"""A step of 0.1 m that begins at x = 0.3."""
FLOOR = '<geom type="plane" size="0 0 1" pos="0 0 {}"/>'


def scene(folder, shapes, assets=""):
    return written(folder, f"<mujoco><asset>{assets}</asset><worldbody>{shapes}</worldbody></mujoco>", "ground.xml")


def dogs(folder, terrain, robots=2, **kwargs):
    return Walk(robots, 50, model=written(folder), stand=BENT, terrain=terrain, **{"randomise": False} | kwargs)


def heights(task, xs):
    return task.level_under(np.column_stack([xs, np.zeros(len(xs))]))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.sampled_from(["slopes", "stairs", "blocks"]), st.floats(0.05, 1), st.floats(0.05, 0.6))
def test_no_step_is_higher_than_was_asked_and_every_landing_is_level(kind, hips, share):
    solids, landings = landscape([kind], Scale(hips, landing=3 * hips), share * hips)
    relief = Relief(Ground(solids=solids), cell=hips / 4)
    xs = np.arange(0, landings[0, -1, 0, 0], hips / 4)
    profile = relief.level_under(np.column_stack([xs, np.zeros(len(xs))]))
    assert np.abs(np.diff(profile)).max() <= share * hips * 1.001
    for offset in ([-1.2 * hips, 0], [1.2 * hips, hips]):
        assert_allclose(relief.level_under(landings + offset), relief.level_under(landings), atol=1e-5)


def test_stairs_rise_from_level_to_level_to_the_step_height(tmp_path):
    task = dogs(tmp_path, "Stairs", step_height=0.08)
    tops = task.level_under(task.land._landings[0, :, 1])
    assert_allclose(tops[[0, EASIER_LEVELS, -1]], [7 * 0.02, 7 * 0.08, 7 * 0.08], atol=1e-5)
    assert (np.diff(tops[: EASIER_LEVELS + 1]) > 0).all()


@pytest.mark.parametrize("terrain", [["slopes", "blocks", "flat"], "stairs"])
def test_every_robot_starts_standing_on_the_ground_and_stays_up(terrain, tmp_path):
    task = dogs(tmp_path, terrain, robots=24, stiffness=80)
    task.reset(seed=0, options={"command": [0, 0, 0]})
    assert_allclose(task.foot_heights, 0, atol=1e-4)
    assert task.ladder.levels.min() >= EASIER_LEVELS  # It is not training.
    for _ in range(20):
        _, _, has_fallen, _, _ = task.step(np.zeros((24, 8)))
        assert not (has_fallen | task.is_colliding).any()
    assert_allclose(task.base_height, HIPS, atol=0.03)


def test_a_level_is_won_and_lost_by_the_share_of_the_way_that_was_missed():
    changes = levels.level_changes(
        has_fallen=np.array([False, False, False, True, False]),
        asked=np.array([10, 10, 10, 10, 2]),
        missed=np.array([3, 5, 7, 0, 0]),
    )
    assert changes.tolist() == [1, 0, -1, -1, 0]
    ladder = levels.Ladder(102)
    ladder.begin_training()
    ladder.changes[:] = [-1, 3, *[LEVELS] * 100]
    played = ladder.next_levels(np.arange(102), np.random.default_rng(0))
    assert played[:2].tolist() == [0, 3]
    assert set(played[2:]) == set(range(LEVELS))


def test_in_training_each_robot_earns_its_own_level_and_a_saved_state_keeps_that(tmp_path):
    task = dogs(tmp_path, "stairs")
    task.ppo_stagger()
    task.reset(seed=0)
    assert task.ladder.levels.tolist() == [0, 0]
    task.ladder.levels[:] = 3
    task._wait[:] = 49
    task.ladder.asked[:] = 1000
    task.engine.qpos[1, 3:7] = (0, 1, 0, 0)  # The second is on its back.
    task.step(np.zeros((2, 8)))
    resumed = dogs(tmp_path, "stairs")
    resumed.load_state_dict(task.state_dict())
    results = [one.step(np.zeros((2, 8))) for one in (task, resumed)]
    assert results[0][4]["level"].tolist() == [4, 2]
    assert_equal(*results)


def test_a_files_fixed_shapes_are_the_ground_and_the_robot_starts_at_its_origin(tmp_path):
    shapes = f"""{STEP}<body pos="3 0 0"><geom type="mesh" mesh="wedge"/></body>
    <geom type="hfield" hfield="ramp" pos="6 0 0"/>
    <geom type="sphere" size="0.5" pos="-2 0 0" contype="0" conaffinity="0"/>
    <body pos="-3 0 1"><freejoint/><geom size="0.5"/></body>"""
    assets = """<mesh name="wedge" vertex="0 -1 0  0 1 0  1 -1 0  1 1 0  1 -1 0.4  1 1 0.4"/>
    <hfield name="ramp" nrow="2" ncol="2" size="1 1 0.2 0.1" elevation="0 1 0 1"/>"""
    task = dogs(tmp_path, scene(tmp_path, shapes, assets))
    assert_allclose(heights(task, [0, 0.25, 0.35, 3.5, 6.5, -2, -3]), [0, 0, 0.1, 0.2, 0.15, 0, 0], atol=0.006)
    task.reset(seed=0)
    assert_allclose(task.engine.qpos[0, :7], [0, 0, HIPS, 1, 0, 0, 0], atol=1e-4)

    # The physics has the same step as the map: a robot that is dropped onto it stands 0.1 m higher.
    task.engine.qpos[1, :3] += (1.3, 0, 0.11)
    task.command[:] = 0
    for _ in range(25):
        task.step(np.zeros((2, 8)))
    assert task.engine.qpos[1, 2] - task.engine.qpos[0, 2] == pytest.approx(0.1, abs=0.003)
    assert not task.is_colliding.any()


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        (STEP + FLOOR.format(-0.5), [-0.5, 0.1, -0.5]),
        ('<geom type="box" size="2 1 0.4" pos="0 0 -0.4"/>', [0, 0, -0.8]),  # It starts on a platform.
        ('<geom type="box" size="1 1 0.1" pos="1.3 0 0"/>', [0, 0.1, 0]),  # The step is half buried.
    ],
)
def test_a_file_with_no_floor_gets_one_that_buries_nothing_that_was_meant_to_show(shapes, expected, tmp_path):
    assert_allclose(heights(dogs(tmp_path, scene(tmp_path, shapes)), [0, 1, 9]), expected, atol=1e-5)


def test_what_is_overhead_is_left_out_but_the_treads_of_open_stairs_are_not(tmp_path):
    room = '<geom type="box" size="9 9 0.05" pos="0 0 2.5"/><geom type="box" size="0.1 9 1.25" pos="-3 0 1.25"/>'
    treads = [f'<geom type="box" size="0.15 1 0.01" pos="{1.15 + 0.3 * n} 0 {0.09 + 0.1 * n}"/>' for n in range(10)]
    task = dogs(tmp_path, scene(tmp_path, room + "".join(treads)))
    assert_allclose(heights(task, [0, -3, 1.15, 3.85]), [0, 2.5, 0.1, 1], atol=1e-5)
    assert task.land.left_out == 1


@pytest.mark.parametrize(("trained_on", "played_on"), [("stairs", "flat"), ("flat", "stairs")])
def test_a_policy_keeps_its_inputs_and_its_guide_on_other_ground(trained_on, played_on, tmp_path):
    trained = OneWalker(model=written(tmp_path), terrain=trained_on)
    played = OneWalker(model=written(tmp_path), terrain=played_on, **trained.ppo_controller()["arguments"])
    assert played.observation_space == trained.observation_space
    assert played.ppo_controller()["guide"] == trained.ppo_controller()["guide"]
    assert list(played.task.terms.rewards) == list(trained.task.terms.rewards)


def test_an_observation_of_ones_own_may_be_named_scan(tmp_path):
    mine = written(tmp_path, "def scan(robots): return robots.age", "mine.py")
    task = dogs(tmp_path, "flat", observations={f"{mine}:scan": None})
    assert (task.terms.observations["scan"].noise, task.sees_scan) == (0, False)


def test_the_scan_is_off_until_it_is_asked_for_and_turns_with_the_robot(tmp_path):
    ground = scene(tmp_path, STEP)
    blind = dogs(tmp_path, ground)
    assert "scan" not in blind.terms.observations
    assert "ground" in blind.terms.critic_observations

    task = dogs(tmp_path, ground, observations={"scan": True}, scan_points=[[0.5, 0], [0, -0.5], [-0.5, 0]])
    task.reset(seed=0)
    task.engine.qpos[1, 3:7] = (0.5**0.5, 0, 0, 0.5**0.5)  # It faces along y, so the step is on its right.
    task.engine.qpos[1, 2] += 0.02
    assert_allclose(terms.scan(task), [[0.1, 0, 0], [-0.02, 0.08, -0.02]], atol=1e-4)
    assert task.single_observation_space["sensors"].shape[0] == blind.single_observation_space["sensors"].shape[0] + 3


def test_on_a_slope_the_lie_of_the_land_is_measured_and_the_feet_are_guided_downhill(tmp_path):
    slope = '<geom type="box" size="3 3 0.01" zaxis="-0.2 0 1"/>' + FLOOR.format(-9)
    task = dogs(tmp_path, scene(tmp_path, slope))
    task.reset(seed=0)
    assert_allclose(task.slopes, [[0.2, 0]] * 2, atol=0.01)

    for _ in range(200):
        task.leaning.follow(np.tile([0.1, 0, 0.995], (2, 1)))
    task.robot.set_angles(task.joints, task.pose + task.leaning.offsets[0])
    moved = task.robot.data.body("paw_fl").xpos[0] - task.stance.soles[0, 0]
    assert moved == pytest.approx(-0.1 * task.height, rel=0.05)


def test_a_robot_that_has_been_turned_is_steered_back_unless_it_is_to_stand(tmp_path):
    task = dogs(tmp_path, "stairs", steering=2, commands=[1, 0.5, 1])
    task.reset(seed=0)
    task.command[:] = [[0.5, 0, 0.1], [0, 0, 0]]
    task.helm.straying[:] = 0
    task.up = np.tile([0, 0, 1.0], (2, 1))
    task.spin = np.tile([0, 0, 1.1], (2, 1))
    for _ in range(10):  # It turns by 0.2 rad too much.
        task.before_observing()
    assert_allclose(task.smooth_command, [[0.5, 0, 0.1 - 0.4], [0, 0, 0]], atol=1e-9)


def feet_at(*places):
    return [[[x, 0, z] for x, z in places]] * 2


REWARDS = {
    "tilt": ([0, 0.36], {"slopes": [[0.75, 0], [0, 0.75]], "up": [[0.6, 0, 0.8], [0, 0, 1]]}),
    "turn": (
        [1, 1 / np.e],
        {"spin": [[0, 0, 0.3]] * 2, "smooth_command": [[0, 0, 0.3], [0, 0, 0.3 - terms.TURN_SCALE]]},
    ),
    # The first foot is against the step, the second is over its edge, and the others are well short of it.
    "stumble": (
        [1, 0],
        {
            "feet": feet_at((0.28, 0.02), (0.28, 0.13), (0.2, 0.02), (0, 0.02)),
            "command": [[0.5, 0, 0], [-0.5, 0, 0]],
            "headings": [1 + 0j, 1 + 0j],
        },
    ),
}


@pytest.mark.parametrize("name", REWARDS)
def test_a_reward_worked_on_paper(name, tmp_path):
    task = dogs(tmp_path, scene(tmp_path, STEP))
    own = {name for name, term in task.terms.rewards.items() if term.function.__module__.endswith("terrain_terms")}
    assert own == set(REWARDS)
    expected, arrays = REWARDS[name]
    assert_allclose(term_on_paper(task, task.terms.rewards[name], arrays), expected, atol=1e-9)


def test_the_endings_go_by_the_ground_under_the_robot(tmp_path):
    task = dogs(tmp_path, scene(tmp_path, '<geom type="box" size="1 1 0.3" pos="2 0 0"/>'))
    task.reset(seed=0)
    task.engine.qpos[1, 0] = 2  # Its hips are 0.05 m above the box, and its knees are inside.
    task.engine.locate(np.arange(2))
    task.sense(np.arange(2))
    assert_allclose(task.base_height, [HIPS, HIPS - 0.3], atol=1e-4)
    assert [task.terms.endings[name].applies_to(task).tolist() for name in ("sunk", "knelt")] == [[False, True]] * 2


TWO_STEPS = (
    'vertex="0 0 0  2 0 0  2 0 2  1 0 2  1 0 1  0 0 1  0 1 0  2 1 0  2 1 2  1 1 2  1 1 1  0 1 1" '
    'face="0 1 4  1 2 4  2 3 4  0 4 5  6 10 7  7 10 8  8 10 9  6 11 10  0 7 1  0 6 7  1 8 2  1 7 8  2 9 3  2 8 9  '
    '3 10 4  3 9 10  4 11 5  4 10 11  5 6 0  5 11 6"'
)


def test_bad_ground_is_refused_by_name(tmp_path):
    cases = [
        ("stair", {}, 'is no file, and none of .* Did you mean "?stairs'),
        ([], {}, "terrain"),
        (["stairs", scene(tmp_path / "a", STEP)], {}, "Give a file alone"),
        (written(tmp_path), {}, "no MJCF file"),
        (scene(tmp_path / "b", ""), {}, "no fixed shape"),
        (scene(tmp_path / "c", '<geom type="mesh" mesh="m"/>', f'<mesh name="m" {TWO_STEPS}/>'), {}, "would fill in"),
        (scene(tmp_path / "d", '<geom type="box"/>'), {}, r"ground\.xml: .*size"),
        (scene(tmp_path / "e", '<geom type="plane" size="1 1 1" euler="0 10 0"/>'), {}, "not level"),
        ("stairs", {"scan_points": [[0, 0]]}, "scan_points does nothing without observations"),
        ("flat", {"step_height": 0.1}, "step_height does nothing without terrain"),
        ("stairs", {"step_height": 10}, "in metres"),
        ("stairs", {"roughness": 0.02}, "both terrain and roughness"),
        ("stairs", {"engine": "pybullet"}, "only in MuJoCo"),
    ]
    for terrain, more, message in cases:
        with pytest.raises(InputError, match=message):
            dogs(tmp_path, terrain, **more)


def test_a_grounds_file_is_found_beside_the_params_and_kept_with_the_run(tmp_path):
    written(tmp_path)
    ground = scene(tmp_path, STEP)
    params = "ENV_ID: ppo.robots:Walk-v0\nENV_KWARGS: {model: dog.urdf, terrain: [ground.xml]}"
    plan = make_plan(written(tmp_path, params, "dog.yaml"))
    assert plan.config.env_kwargs["terrain"] == [ground]
    assert set(plan.files.files) == {"dog.urdf", "ground.xml"}
