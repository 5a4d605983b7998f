"""The world in which a controller is rehearsed: the robot's own file in plain MuJoCo, with every shape colliding.

To rehearse is to try a robot's controller in a simulation that is more careful than training's, as `ppo rehearse` does.
"""

import mujoco

from ppo.base import Array
from ppo.robots.anatomy import Robot
from ppo.robots.motors import Actuation, add_motors
from ppo.robots.scenes.building import SHORTEST_TIMESTEP, substeps_in
from ppo.robots.scenes.collisions import collide_everything
from ppo.robots.scenes.ground import Ground, add_ground

LONGEST_TIMESTEP = 0.002
"""MuJoCo's default, in seconds. Training usually takes steps that are three to five times as long."""


def build_stage(
    fresh: Robot, trained: Robot, actuation: Actuation, *, dt: float, trained_timestep: float, ground: Ground
) -> tuple[mujoco.MjModel, Array]:
    """The model of a robot with its motors on this ground, and its `qpos` in the pose.

    `fresh` has just been read from the file, and is changed here. `trained` is the task's, which has the pose, but
    whose spec has become training's simpler world. A mobile robot's base is at the origin.
    """
    spec = fresh.spec
    fresh.data.qpos[:] = trained.data.qpos
    add_motors(spec, actuation.joints.powered, actuation.motors, wheels=actuation.joints.wheels)
    add_ground(spec, ground)
    collide_everything(fresh)

    timestep = max(min(fresh.model.opt.timestep, trained_timestep, LONGEST_TIMESTEP), SHORTEST_TIMESTEP)
    # The file's options give way to MuJoCo's defaults.
    spec.option = mujoco.MjSpec().option
    spec.option.timestep = dt / substeps_in(dt, timestep)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    return spec.compile(), trained.data.qpos.copy()
