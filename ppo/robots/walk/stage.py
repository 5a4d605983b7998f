"""The worlds in which a walker's controller is rehearsed: a floor, and a course over each kind of its terrain.

Each has the base of a robot that stands at its start at the origin.
"""

import numpy as np

from ppo.robots.scenes import Ground
from ppo.robots.scenes.landscapes import BUILDERS
from ppo.robots.task.controller import legged_stage
from ppo.robots.walk.task import Walk
from ppo.robots.walk.terrain import Terrain

FALLEN_SINKING = 0.5
"""A robot whose base has sunk by this share of its hips' height has fallen, though it may still be level."""
REHEARSED_STEP = 0.85
"""A course's steps have this share of the height of training's highest, which were there to be at the robot's limit."""


def walk_stage(walk: Walk) -> dict[str, object]:
    """The robot on a floor, and its courses, as the keyword arguments of `ppo.tools.hardware.stage.Stage`."""
    return legged_stage(walk, walk.settings, walk.stance) | {
        "is_biped": walk.stance.is_biped and not walk.stance.wheels,
        "fallen_height": -FALLEN_SINKING * walk.stance.hip_height,
        "courses": _courses(walk, walk.land) if walk.land else {},
    }


def _courses(walk: Walk, terrain: Terrain) -> dict[str, dict[str, object]]:
    """Each course's model, and the x at which it has been crossed. Nothing says where a file's ground ends."""
    if not terrain.kinds:
        start = float(terrain.relief.level_under(np.zeros((1, 2)))[0])
        return {"its own ground": _course(walk, terrain.ground, start=start, length=None)}

    courses = {}
    step = REHEARSED_STEP * terrain.step_height
    for kind in terrain.kinds:
        stretch = BUILDERS[kind](terrain.scale, step, np.random.default_rng(1))  # Training's come from another seed.
        if stretch.solids:
            ground = Ground(solids=stretch.solids)
            courses[f"{kind} of {step:.2g} m"] = _course(walk, ground, start=0, length=stretch.length)
    return courses


def _course(walk: Walk, ground: Ground, *, start: float, length: float | None) -> dict[str, object]:
    """A course over a ground whose height at the origin is `start`."""
    drop = start + walk.stance.base_above_ground
    solids = [solid._replace(position=solid.position - np.array([0, 0, drop])) for solid in ground.solids]
    stage = legged_stage(walk, walk.settings, walk.stance, Ground(level=ground.level - drop, solids=solids))
    return {"model": stage["model"], "feet": stage["feet"], "length": length}
