"""The world in which a controller is rehearsed: the robot's own file in plain MuJoCo, with every shape colliding.

To rehearse is to try a robot's controller in a simulation that is more careful than training's, as `ppo rehearse` does.
"""

import math

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import Robot
from ppo.robots.files.blueprint import collides
from ppo.robots.scenes.collisions import TOUCHING_PRIORITY
from ppo.robots.scenes.ground import add_ground

LONGEST_TIMESTEP = 0.002
"""MuJoCo's default, in seconds. Training usually takes steps that are three to five times as long."""
SHORTEST_TIMESTEP = 0.0005
"""A file that asks for less than this gets this, or a rehearsal would take many minutes."""

_WORLD = 0


def build_stage(
    fresh: Robot, trained: Robot, *, dt: float, trained_timestep: float, floor: float
) -> tuple[mujoco.MjModel, Array]:
    """The model of a robot with its motors over a ground at the height `floor`, and its `qpos` in the pose.

    `fresh` has just been read from the file and given its motors, and is changed here. `trained` is the task's, which
    has the pose, but whose spec no longer says which shapes collide. A mobile robot's base is at the origin.
    """
    spec = fresh.spec
    for geom in spec.geoms:
        # That priority marks the feet's shapes.
        is_solid = collides(geom) or geom.priority == TOUCHING_PRIORITY
        geom.contype = int(is_solid)
        geom.conaffinity = int(is_solid)
    ground = add_ground(spec, roughness=0)
    ground.pos = (0, 0, floor)

    timestep = np.clip(min(fresh.model.opt.timestep, trained_timestep), SHORTEST_TIMESTEP, LONGEST_TIMESTEP)
    # The file's options give way to MuJoCo's defaults.
    spec.option = mujoco.MjSpec().option
    # A whole number of timesteps must make `dt`. The rounding keeps a float's error from adding one.
    spec.option.timestep = dt / math.ceil(round(dt / timestep, 6))
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST

    qpos = trained.data.qpos.copy()
    model = spec.compile()
    for first, second in _pairs_that_cannot_collide(model, qpos, is_mobile=fresh.is_mobile):
        spec.add_exclude(bodyname1=model.body(first).name, bodyname2=model.body(second).name)
    return spec.compile(), qpos


def _pairs_that_cannot_collide(model: mujoco.MjModel, qpos: Array, is_mobile: bool) -> list[tuple[int, int]]:
    """The pairs of bodies that overlap in the pose, or that one joint joins. Their shapes are only rough there.

    MuJoCo itself spares the two sides of a joint, but not if one is fixed to the world, as an arm's base is.
    """
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_fwdPosition(model, data)
    pairs = set()
    for bodies in model.geom_bodyid[data.contact.geom].tolist():
        is_standing = is_mobile and _WORLD in bodies
        if not is_standing:
            pairs.add((min(bodies), max(bodies)))

    if not is_mobile:
        # `body_weldid` is the nearest body with a joint that a body is fixed to, or else the world.
        is_fixed = model.body_weldid == _WORLD
        is_on_first_joint = ~is_fixed & is_fixed[model.body_parentid[model.body_weldid]]
        for fixed in np.flatnonzero(is_fixed).tolist():
            if fixed != _WORLD:
                pairs |= {(min(fixed, link), max(fixed, link)) for link in np.flatnonzero(is_on_first_joint).tolist()}
    return sorted(pairs)
