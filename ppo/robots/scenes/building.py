"""Compile a robot's spec, with the ground and with whatever its task has added, into a scene.

A spec is MuJoCo's editable model. A scene is the compiled model, with where each named thing lies in its arrays. A
substep is one step of the physics, and several make one step of the task.
"""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import Robot
from ppo.robots.motors import Actuation, add_motors
from ppo.robots.scenes import collisions
from ppo.robots.scenes.ground import Ground, add_ground
from ppo.robots.scenes.looks import add_looks
from ppo.robots.scenes.scene import Scene

HIDDEN_GROUP = 5
"""A group of sites that MuJoCo does not draw."""
STIFF_TIMESTEP = 0.002
"""MuJoCo's default, in seconds. A file with loops or ties that asks for less is taken to need it."""
SHORTEST_TIMESTEP = 0.0005
"""No motor shortens a substep below this many seconds, or a mistyped gain would make training take days."""

# With only a few contacts, these two are enough. MuJoCo's defaults are far tighter, and slower.
SOLVER_ITERATIONS = 8
SOLVER_TOLERANCE = 1e-4


class Timing(NamedTuple):
    """The seconds of a task's step, and the most seconds of a substep."""

    dt: float
    longest_substep: float


def add_site(robot: Robot, name: str, *, link: int, point: Array) -> None:
    """Have the simulation track a point that is given in a link's frame. `Scene.site` finds it by its name."""
    robot.spec.body(robot.link_name(link)).add_site(name=name, pos=point, group=HIDDEN_GROUP)


def build_scene(
    robot: Robot,
    actuation: Actuation,
    *,
    timing: Timing,
    ground: Ground,
    has_collisions: bool,
    is_batch: bool,
    is_drawn: bool,
) -> Scene:
    """The world of a robot and its motors. Unless it `has_collisions`, only the feet touch anything.

    Nobody looks into a batch's model, so that one loses the shapes and links that make no difference to the physics.
    """
    spec = robot.spec
    add_motors(spec, actuation.joints.powered, actuation.motors, wheels=actuation.joints.wheels)
    ground_geom = add_ground(spec, ground)
    if has_collisions:
        collisions.collide_everything(robot)
        collisions.simplify_hulls(spec)
        collisions.add_contact_sensors(robot)
    else:
        collisions.collide_feet_only(spec)
    if is_batch:
        collisions.drop_idle_shapes(spec)
    if is_drawn:
        add_looks(spec, ground_geom)

    files_timestep = robot.model.opt.timestep
    # `neq` counts the equality constraints: closed loops of links, and ties between joints.
    is_stiff = robot.model.neq > 0 and files_timestep < STIFF_TIMESTEP
    _set_physics(spec, is_stiff=is_stiff, has_many_shapes=bool(ground.solids))

    # This merges each link that has no joint into its parent. A fixed base would vanish into the world, and the scene
    # finds the robot by its base.
    if is_batch and robot.is_mobile:
        spec.fuse_static()
    model = spec.compile()

    longest = min(files_timestep if is_stiff else timing.longest_substep, longest_substep_for_motors(model))
    substeps = substeps_in(timing.dt, longest)
    model.opt.timestep = timing.dt / substeps
    return Scene(model, robot, actuation.joints, substeps)


def substeps_in(dt: float, longest_substep: float) -> int:
    """The fewest equal substeps that make `dt` seconds. The rounding keeps a float's error from adding one."""
    return math.ceil(round(dt / longest_substep, 6))


def longest_substep_for_motors(model: mujoco.MjModel) -> float:
    """The most seconds of a substep that follows every one of a model's motors.

    MuJoCo takes a spring explicitly, so a servo must not overshoot its target within a substep. Nor does it see a
    motor reach or leave its limit within one, so the part of the damping that ends there must not act too quickly.
    """
    dofs = model.jnt_dofadr[model.actuator_trnid[:, 0]]
    inertias = 1 / model.dof_invweight0[dofs]
    stiffness = np.maximum(-model.actuator_biasprm[:, 1], 1e-9)
    limited_damping = -model.actuator_biasprm[:, 2]
    whole_damping = limited_damping + model.actuator_damping + model.dof_damping[dofs]

    # This solves stiffness * h^2 = inertia + whole damping * h.
    for_spring = (whole_damping + np.sqrt(whole_damping**2 + 4 * stiffness * inertias)) / (2 * stiffness)
    # Damping brings a joint to rest, which may take half a substep. Negative damping speeds it up, which may not.
    rates = np.maximum(limited_damping / 2, -limited_damping) / inertias
    return max(min(for_spring.min(), 1 / max(rates.max(), 1e-9)), SHORTEST_TIMESTEP)


def _set_physics(spec: mujoco.MjSpec, *, is_stiff: bool, has_many_shapes: bool) -> None:
    """Replace the file's options with ours. A stiff robot keeps MuJoCo's own careful solver."""
    spec.option = mujoco.MjSpec().option
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    if not is_stiff:
        spec.option.iterations = SOLVER_ITERATIONS
        spec.option.ls_iterations = SOLVER_ITERATIONS
        spec.option.tolerance = SOLVER_TOLERANCE
    # Both save time only in a world of many things.
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_ISLAND
    if not has_many_shapes:
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
