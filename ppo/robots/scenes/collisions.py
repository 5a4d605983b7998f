"""What collides: the shapes that a task has marked touch the ground, and no shape touches another."""

import mujoco

from ppo.robots.anatomy import Robot
from ppo.robots.anatomy.feet import Foot

TOUCHING_PRIORITY = 100
"""The `priority` that marks a shape as touching. It is above the ground's, so the contact has the shape's friction."""
FRICTION = 1.0
"""A touching shape's sliding friction before it is randomised, which is about that of rubber."""
SLIDING_ONLY = 3
"""The `condim` of a contact that resists sliding, but neither twisting nor rolling."""

# MuJoCo's default softness of a contact. A file's own may be too hard for our long substep.
SOLREF = (0.02, 1)
SOLIMP = (0.9, 0.95, 0.001, 0.5, 2)


def let_touch_ground(geom: mujoco.MjsGeom) -> None:
    """Mark a shape as one that touches the ground, and give it our contact in place of its file's."""
    geom.priority = TOUCHING_PRIORITY
    geom.condim = SLIDING_ONLY
    geom.margin = 0
    geom.gap = 0
    geom.friction[0] = FRICTION
    geom.solref = SOLREF
    geom.solimp = SOLIMP
    geom.parent.fuse = False  # Its link is not to be merged into the parent, which would change the contact's softness.


def let_feet_touch_ground(robot: Robot, feet: list[Foot]) -> None:
    """Mark the shapes of a robot's feet."""
    geoms = {geom.id: geom for geom in robot.spec.geoms}
    for foot in feet:
        for number in foot.geoms:
            let_touch_ground(geoms[number])


def set_collisions(spec: mujoco.MjSpec, drops_idle_shapes: bool) -> None:
    """Let the marked shapes collide with the ground, which is yet to be added, and all others with nothing.

    Two geoms collide if the `contype` of one shares a bit with the `conaffinity` of the other, and the ground's
    `conaffinity` is 1. With `drops_idle_shapes`, the unmarked shapes are deleted.
    """
    for geom in list(spec.geoms):
        touches = geom.priority == TOUCHING_PRIORITY
        geom.contype = int(touches)
        geom.conaffinity = 0
        if drops_idle_shapes and not touches and not spec.tendons:  # A tendon may wrap around a shape.
            spec.delete(geom)
