"""Check the things that a task has put into its robot's world, such as a cube."""

import mujoco
import numpy as np

from ppo.base import InputError


def check_things(things: list[mujoco.MjsBody], has_collisions: bool) -> None:
    """Refuse a thing that would not move as its author expects, and complete the others."""
    for body in things:
        body.fuse = False  # A batch would otherwise lose a fixed body's name.
        if not body.joints:
            continue
        if not has_collisions:
            raise InputError(f'"{body.name}" would fall through the ground. Leave ENV_KWARGS.collisions on.')
        if not body.explicitinertial:
            raise InputError(
                f'the body "{body.name}" has no inertia, and its geoms give it none. '
                "In furnish, set its explicitinertial, mass and inertia."
            )
        if np.isnan(body.ipos[0]):  # MuJoCo would take the body's own `pos` for its centre of mass.
            body.ipos = (0, 0, 0)
