"""What lies on an arm's table, and the poses in which the arm is clear of it and of itself."""

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.files.loose import LooseThing
from ppo.robots.geometry.solids import place_solid
from ppo.robots.geometry.vectors import squares
from ppo.robots.scenes import Scene
from ppo.robots.scenes.collisions import MEANT, add_counter

OBJECT = "object"
"""The name of its body."""
TOUCHES = f"{MEANT} by the gripper"
"""The name of the sensor that counts where the gripper touches it."""
BLUE = (0.1, 0.4, 1, 1)


def add_object(spec: mujoco.MjSpec, thing: LooseThing, *, palm: str, place: Array) -> None:
    """Add the thing as a loose body. It turns as heavily as a solid box of its size would."""
    if spec.body(OBJECT):
        raise InputError(f'the arm has a link named "{OBJECT}", which is the name of what it lifts. Rename the link.')
    body = spec.worldbody.add_body(name=OBJECT, pos=place)
    body.add_freejoint()
    body.explicitinertial = True
    body.mass = thing.mass
    body.ipos = thing.centre_of_mass
    body.inertia = thing.mass * (squares(thing.sides) - thing.sides**2) / 12
    for number, solid in enumerate(thing.solids):
        geom = body.add_geom(name=f"ppo object {number}", contype=1, conaffinity=1, group=0, material="", rgba=BLUE)
        place_solid(spec, geom, solid)

    counter = add_counter(spec, TOUCHES, objtype=mujoco.mjtObj.mjOBJ_XBODY, objname=palm)
    counter.reftype = mujoco.mjtObj.mjOBJ_BODY
    counter.refname = OBJECT


def free_poses(scene: Scene, joints: list[str], poses: Array) -> Array:
    """Whether the arm touches nothing in each of the [poses, joints]. The object is out of its way."""
    model = scene.model
    data = mujoco.MjData(model)
    data.qpos[:] = scene.start_qpos
    columns = [model.joint(name).qposadr[0] for name in joints]
    is_free = np.zeros(len(poses), bool)
    for number, pose in enumerate(poses):
        data.qpos[columns] = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        is_free[number] = data.ncon == 0
    return is_free
