"""The shipped policies do what the README says, judged by where things end up."""

from contextlib import closing

import numpy as np
import pytest

from ppo import load_policy
from ppo.robots import Lift, Walk
from ppo.robots.walk.view import walk_view
from tests.runs import ROOT

pytestmark = pytest.mark.slow
ROBOTS = 4


def places(task, run, seconds, **options):
    """[steps, robots, positions] of MuJoCo's `qpos`. No episode may end in a fall."""
    policy = load_policy(ROOT / "runs" / run)
    observations, _ = task.reset(seed=0, options=options)
    seen = []
    for step in range(round(seconds / task.dt)):
        actions = policy.act_batch(observations, is_start=np.full(ROBOTS, step == 0))
        observations, _, has_fallen, _, _ = task.step(actions)
        assert not has_fallen.any()
        seen.append(task.engine.qpos.copy())
    return np.array(seen)


def test_the_climber_gets_to_the_top_of_ten_steps_of_10_cm():
    stairs = {"terrain": str(ROOT / "examples" / "stairs.xml"), "observations": {"scan": True}}
    with closing(Walk(ROBOTS, model="a1/a1.urdf", randomise=False, **stairs)) as walk:
        heights = places(walk, "Walk-v0/pretrained-stairs", 11, command=[0.5, 0, 0])[..., 2]
    assert (heights.max(axis=0) > 1.2).all()


def test_the_balancer_rolls_as_told():
    with closing(Walk(ROBOTS, model=str(ROOT / "examples" / "balancer.urdf"), randomise=False)) as walk:
        way = places(walk, "Walk-v0/pretrained-wheels", 6, command=[0.4, 0, 0])[..., :2]
    speeds = np.linalg.norm(way[-1] - way[-151], axis=1) / 3
    assert speeds == pytest.approx(0.4, abs=0.05)


def test_the_arm_holds_the_cube_at_its_target():
    target = [0.5, 0.1, 0.25]
    with closing(Lift(ROBOTS, model="franka_panda/panda.urdf", randomise=False)) as lift:
        column = lift.model.jnt_qposadr[lift.model.body("object").jntadr[0]]
        cubes = places(lift, "Lift-v0/pretrained", 9, target=target)[-1, :, column : column + 3]
    assert (np.linalg.norm(cubes - target, axis=1) < 0.03).all()


def test_the_view_of_a_tall_box_goes_by_its_shape_and_not_by_its_joints():
    with closing(Walk(1, model=str(ROOT / "examples" / "balancer.urdf"), randomise=False)) as walk:
        walk.reset(seed=0)
        assert walk_view(walk).size == pytest.approx(1.4 * (0.06 + 0.14 + 0.15), abs=0.005)
