"""A compiled world, and where each named thing in it lies in MuJoCo's arrays.

The robot is only one of those things. Nothing may assume that it comes first in `qpos`, or that it fills it.

Each array has a row for each simulation. `qpos` holds positions, `qvel` speeds, and `ctrl` the motors' targets. The
policy drives the moved joints, and the powered joints are those and then the ones that are held still.
"""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy import JointRoles, Robot
from ppo.robots.scenes.collisions import CONTACTS, MEANT

_FREE = mujoco.mjtJoint.mjJNT_FREE


class FreeBody(NamedTuple):
    """The columns of a body that floats, such as a walker's base."""

    position: slice
    """In `qpos`: x, y and z in the world."""
    orientation: slice
    """In `qpos`: a quaternion."""
    velocity: slice
    """In `qvel`: along the world's axes."""
    spin: slice
    """In `qvel`: about the body's own axes."""

    @classmethod
    def of(cls, model: mujoco.MjModel, body: str) -> "FreeBody":
        """The columns of the body of this name, which must have a free joint."""
        joint = model.body(body).jntadr[0]
        if joint < 0 or model.jnt_type[joint] != _FREE:
            raise ValueError(f'the body "{body}" has no free joint')
        qpos = int(model.jnt_qposadr[joint])
        qvel = int(model.jnt_dofadr[joint])
        return cls(
            position=slice(qpos, qpos + 3),
            orientation=slice(qpos + 3, qpos + 7),
            velocity=slice(qvel, qvel + 3),
            spin=slice(qvel + 3, qvel + 6),
        )


class Columns:
    """Some columns of an array that has a row for each simulation."""

    def __init__(self, numbers: Array) -> None:
        self._numbers = numbers
        are_successive = (np.diff(numbers) == 1).all()
        self._index = slice(int(numbers[0]), int(numbers[-1]) + 1) if are_successive else numbers

    def read(self, array: Array) -> Array:
        """These columns of every row. If they are successive it is a view, which costs nothing."""
        return array[:, self._index]

    def write(self, array: Array, rows: Array, values: Array) -> None:
        """Set these columns of some rows."""
        array[np.ix_(rows, self._numbers)] = values


class RobotInScene(NamedTuple):
    """Where a robot's joints, motors and links lie in its world's arrays."""

    base: str
    """The name of its base's body."""
    angles: Columns
    """In `qpos`: the joints that the policy moves, in the order of its actions."""
    speeds: Columns
    """In `qvel`: the same joints."""
    targets: slice
    """In `ctrl`: the motors of the same joints."""
    motors: slice
    """In `ctrl`, and in the model's arrays of actuators: all its motors, with the held joints' last."""
    motor_dofs: Array
    """In `qvel`: the joints of all its motors."""
    moving_links: Array
    """Among the bodies: its links, but for those that are fixed to the world."""


class Scene:
    """A world's model, with the state in which each episode begins: the robot in its pose, and all else as built."""

    def __init__(self, model: mujoco.MjModel, robot: Robot, joints: JointRoles, substeps: int) -> None:
        self.model = model
        self.substeps = substeps
        """The steps of the physics in one step of the task."""
        self.robot = _locate_robot(model, robot, joints)
        self.collision_weights = _collision_weights(model)
        """The product of these and `sensordata` is the number of the robot's contacts that are no footfalls."""
        self.start_qpos = self._qpos_with_pose_of(robot)
        self.start_ctrl = np.zeros(model.nu)
        self.start_ctrl[self.robot.motors] = robot.angles(joints.powered)

    def free_body(self, name: str) -> FreeBody:
        """The columns of a floating body: a mobile robot's base, or a loose thing."""
        return FreeBody.of(self.model, name)

    def site(self, name: str) -> int:
        """A site's number among the world's sites."""
        return self.model.site(name).id

    def robots_own_qpos(self, robot: Robot, qpos: Array) -> Array:
        """Rows of the world's `qpos`, as rows of that of the robot alone."""
        return qpos[:, self._columns_of(robot)]

    def _qpos_with_pose_of(self, robot: Robot) -> Array:
        """The world's `qpos0`, with each of the robot's joints as it is in the robot's own `data`."""
        qpos = self.model.qpos0.copy()
        qpos[self._columns_of(robot)] = robot.data.qpos
        return qpos

    def _columns_of(self, robot: Robot) -> list[int]:
        """The place in the world's `qpos` of each number in that of the robot alone."""
        columns: list[int] = []
        for number in range(robot.model.njnt):
            posed = robot.data.joint(number)
            if robot.model.jnt_type[number] == _FREE:  # It has no name of its own.
                start = self.free_body(self.robot.base).position.start
            else:
                start = self.model.joint(posed.name).qposadr[0]
            columns += range(start, start + len(posed.qpos))
        return columns


def _locate_robot(model: mujoco.MjModel, robot: Robot, joints: JointRoles) -> RobotInScene:
    """Find a robot in a world by its names. Its motors were added together, so they are successive."""
    base = robot.links[0]
    moved = [model.joint(name).id for name in joints.moved]
    first_motor = model.actuator(joints.powered[0]).id
    # `body_rootid` is the top of a body's tree. `body_weldid` is 0 for a body that is fixed to the world.
    is_robots = model.body_rootid == model.body(base).id
    can_move = model.body_weldid > 0
    return RobotInScene(
        base=base,
        angles=Columns(model.jnt_qposadr[moved]),
        speeds=Columns(model.jnt_dofadr[moved]),
        targets=slice(first_motor, first_motor + len(joints.moved)),
        motors=slice(first_motor, first_motor + len(joints.powered)),
        motor_dofs=model.jnt_dofadr[[model.joint(name).id for name in joints.powered]],
        moving_links=np.flatnonzero(is_robots & can_move),
    )


def _collision_weights(model: mujoco.MjModel) -> Array:
    """1 for the count of all the robot's contacts, -1 for each count of those that are meant, and else 0."""
    weights = np.zeros(model.nsensordata)
    for number in range(model.nsensor):
        sensor = model.sensor(number)
        if sensor.name == CONTACTS:
            weights[sensor.adr] = 1
        elif sensor.name.startswith(MEANT):
            weights[sensor.adr] = -1
    return weights
