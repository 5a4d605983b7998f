"""Tell the shapes that a robot walks on or against from those that it walks under, such as a ceiling.

The ground is measured from above, so those would be taken for it.
"""

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.geometry.vectors import Z
from ppo.robots.scenes.ground import Ground, add_ground

HEADROOM = 1.5
"""A shape with so many hips' heights of air under its middle is overhead, unless steps lead up to it."""

_DOWN = np.array([0.0, 0, -1])


def boxes_around(ground: Ground) -> Array:
    """The lowest and the highest corner of the box around each solid, along the world's axes. [solids, 2, 3]."""
    return _boxes_in(*_compiled(ground))


def without_overhead(ground: Ground, hip_height: float) -> Ground:
    """The ground without the shapes that are overhead. The treads of open stairs stay."""
    model, data = _compiled(ground)
    boxes = _boxes_in(model, data)
    air = np.zeros(len(boxes))
    for number, box in enumerate(boxes):
        just_under = np.append(box.mean(axis=0)[:Z], box[0, Z] - 1e-4)
        air[number] = mujoco.mj_ray(model, data, just_under, _DOWN, None, True, -1, None)
    is_ramp = np.abs(data.geom_xmat[1:, 6:]).max(axis=1) < 0.999  # None of its axes is upright.
    is_ramp |= np.array([solid.points is not None for solid in ground.solids], bool)

    is_kept = (air < HEADROOM * hip_height) | _can_be_climbed(boxes, is_ramp, floor=ground.level, step=hip_height)
    return ground._replace(solids=[solid for solid, kept in zip(ground.solids, is_kept, strict=True) if kept])


def _compiled(ground: Ground) -> tuple[mujoco.MjModel, mujoco.MjData]:
    """A model of the ground alone, whose first geom is the floor."""
    spec = mujoco.MjSpec()
    add_ground(spec, ground)
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return model, data


def _boxes_in(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    rotations = data.geom_xmat[1:].reshape(-1, 3, 3)
    middles = data.geom_xpos[1:] + np.matvec(rotations, model.geom_aabb[1:, :3])
    half_sides = np.matvec(np.abs(rotations), model.geom_aabb[1:, 3:])
    return np.stack([middles - half_sides, middles + half_sides], axis=1)


def _can_be_climbed(boxes: Array, is_ramp: Array, *, floor: float, step: float) -> Array:
    """Whether steps of at most this height and width lead onto each shape, from the floor or from the origin.

    A ramp is met at its foot.
    """
    low, high = boxes[:, 0], boxes[:, 1]
    entries = np.where(is_ramp, low[:, Z], high[:, Z])
    is_at_origin = ((low[:, :Z] <= 0) & (high[:, :Z] >= 0)).all(axis=1) & (entries < step)
    is_reached = (entries < floor + step) | is_at_origin
    waiting = np.flatnonzero(is_reached).tolist()
    while waiting:
        here = waiting.pop()
        is_beside = (np.maximum(low - high[here], low[here] - high)[:, :Z] < step).all(axis=1)
        is_new = is_beside & (entries < high[here, Z] + step) & ~is_reached
        is_reached |= is_new
        waiting += np.flatnonzero(is_new).tolist()
    return is_reached
