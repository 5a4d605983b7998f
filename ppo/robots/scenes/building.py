"""Compile a robot's spec, with the ground and with whatever its task has added, into a scene.

A spec is MuJoCo's editable model. A scene is the compiled model, with where each named thing lies in its arrays.
"""

import mujoco

from ppo.base import Array
from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.scenes.collisions import set_collisions
from ppo.robots.scenes.ground import add_ground
from ppo.robots.scenes.looks import add_looks
from ppo.robots.scenes.scene import Scene

HIDDEN_GROUP = 5
"""A group of sites that MuJoCo does not draw."""
STIFF_TIMESTEP = 0.002
"""MuJoCo's default, in seconds. A file with loops or ties that asks for less is taken to need it."""

# With only a few contacts, these two are enough. MuJoCo's defaults are far tighter, and slower.
SOLVER_ITERATIONS = 8
SOLVER_TOLERANCE = 1e-4


def add_site(robot: Robot, name: str, *, link: int, point: Array) -> None:
    """Have the simulation track a point that is given in a link's frame. `Scene.site` finds it by its name."""
    robot.spec.body(robot.link_name(link)).add_site(name=name, pos=point, group=HIDDEN_GROUP)


def build_scene(
    robot: Robot, joints: JointRoles, *, dt: float, substeps: int, roughness: float, is_batch: bool, is_drawn: bool
) -> Scene:
    """The world of a robot that has its motors, for a task whose step of `dt` seconds usually takes `substeps`.

    Nobody looks into a batch's model, so that one loses the shapes and links that make no difference to the physics.
    """
    spec = robot.spec
    set_collisions(spec, drops_idle_shapes=is_batch)
    ground = add_ground(spec, roughness)
    if is_drawn:
        add_looks(spec, ground)

    files_timestep = robot.model.opt.timestep
    # `neq` counts the equality constraints: closed loops of links, and ties between joints.
    is_stiff = robot.model.neq > 0 and files_timestep < STIFF_TIMESTEP
    if is_stiff:
        substeps = round(dt / files_timestep)
    _set_physics(spec, timestep=dt / substeps, is_stiff=is_stiff)

    # This merges each link that has no joint into its parent. A fixed base would vanish into the world, and the scene
    # finds the robot by its base.
    if is_batch and robot.is_mobile:
        spec.fuse_static()
    return Scene(spec.compile(), robot, joints, substeps)


def _set_physics(spec: mujoco.MjSpec, *, timestep: float, is_stiff: bool) -> None:
    """Replace the file's options with ours. A stiff robot keeps MuJoCo's own careful solver."""
    spec.option = mujoco.MjSpec().option
    spec.option.timestep = timestep
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    if not is_stiff:
        spec.option.iterations = SOLVER_ITERATIONS
        spec.option.ls_iterations = SOLVER_ITERATIONS
        spec.option.tolerance = SOLVER_TOLERANCE
    # Both save time only in a world of many things.
    spec.option.disableflags = mujoco.mjtDisableBit.mjDSBL_ISLAND | mujoco.mjtDisableBit.mjDSBL_MIDPHASE
