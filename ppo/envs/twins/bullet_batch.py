"""Many simulations of one walking robot, with the least Python around each `stepSimulation`.

The reference builds each world, so the physics is its own, to the bit. A simulation then takes five
or six PyBullet calls a step, and the joints of all of them one NumPy pass. The body's few numbers
stay plain floats, which is faster than NumPy for up to about 16 simulations. A test holds the
observations, rewards and endings to the reference's.
"""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.adapter import time_limit_of
from ppo.envs.adapting.columns import Columns
from ppo.envs.bullet.client import pybullet
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.envs.twins.bullet_robots import Robot
from ppo.spaces import Spaces

BODY = 8
"""An observation starts with this many numbers of the body. Then come the joints, and then the feet."""


@dataclass(slots=True)
class _Simulation:
    client: int
    contacts: list[float]
    start_height: float | None = None
    potential: float = 0.0
    length: int = 0


class BatchedRobots(Batch):
    def __init__(self, source: EnvSource, count: int, spaces: Spaces, robot: Robot) -> None:
        super().__init__(spaces, count)
        with ExitStack() as stack:
            envs = [stack.enter_context(make_here(source)) for _ in range(count)]
            for env in envs:
                env.reset(seed=0)
            self._closer = stack.pop_all()
        tasks: list[Any] = [env.unwrapped for env in envs]
        self._simulations = [_Simulation(task.physicsClientId, []) for task in tasks]
        self._robot, self._task, self._time_limit = robot, tasks[0], time_limit_of(envs[0]) or np.inf

        # Every world is built alike, so ids within one hold for all.
        model = self._task.robot
        self._body = model.objects[0]
        ((self._floor, _),) = self._task.ground_ids
        self._joints = [joint.jointIndex for joint in model.ordered_joints]
        lower = np.array([joint.lowerLimit for joint in model.ordered_joints])
        span = np.array([joint.upperLimit for joint in model.ordered_joints]) - lower
        motors = getattr(model, "motors", model.ordered_joints)
        self._motors = [motor.jointIndex for motor in motors]
        powers = getattr(model, "motor_power", [motor.power_coef for motor in motors])
        self._gains = (model.power * np.array(powers)).astype(robot.torque_dtype)
        parts = [part for part in model.parts.values() if part.bodies[part.bodyIndex] == self._body]
        self._links = [part.bodyPartIndex for part in parts if part.bodyPartIndex >= 0]
        self._torso = model.robot_body.bodyPartIndex
        self._part_count = len(model.parts)  # The floor is one of them, at the origin.
        self._feet = {model.parts[name].bodyPartIndex: column for column, name in enumerate(model.foot_list)}
        self._no_contact = [model.foot_list.index(name) for name in robot.no_contact]

        # Columns of a reading: the joints' angles then their speeds, which an observation has in turn.
        joints = len(self._joints)
        pairs = BODY + np.arange(2 * joints).reshape(2, joints).T.ravel()
        self._order = np.concatenate([np.arange(BODY), pairs, BODY + 2 * joints + np.arange(len(self._feet))])
        self._angles, self._speeds = slice(BODY, BODY + 2 * joints, 2), slice(BODY + 1, BODY + 2 * joints, 2)
        self._scale, self._offset = np.ones(len(self._order)), np.zeros(len(self._order))
        self._scale[self._angles], self._offset[self._angles] = 2 / span, -2 * lower / span - 1
        self._scale[self._speeds] = 0.1

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        readings = []
        for row, seed in zip(rows, seeds, strict=True):
            client = self._simulations[row].client
            pybullet.restoreState(self._task.stateId, physicsClientId=client)
            angles = np.random.default_rng(seed).uniform(-0.1, 0.1, len(self._joints))
            for joint, angle in zip(self._joints, angles.tolist(), strict=True):
                pybullet.resetJointState(self._body, joint, angle, 0, client)
            self._simulations[row] = _Simulation(client, [0.0] * len(self._feet), self._robot.start_height)
            readings.append(self._read(self._simulations[row]))
        return _clipped(self._scaled(readings))

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        task, robot, body, feet = self._task, self._robot, self._body, self._feet
        readings, rewards, endings = [], [], []
        for simulation, forces in zip(self._simulations[rows], (self._gains * actions).tolist(), strict=True):
            client, potential = simulation.client, simulation.potential
            pybullet.setJointMotorControlArray(
                body, self._motors, pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            # As in the reference, the observation and the fall go by the contacts of the step before.
            readings.append(reading := self._read(simulation))
            is_upright = reading[0] + simulation.start_height > robot.min_height and abs(reading[7]) < robot.max_pitch
            if self._no_contact and any(simulation.contacts[column] for column in self._no_contact):
                is_upright = False
            simulation.contacts = [0.0] * len(feet)
            for point in pybullet.getContactPoints(body, self._floor, -2, -2, client):
                if point[3] in feet:
                    simulation.contacts[feet[point[3]]] = 1.0
            simulation.length += 1
            rewards.append((robot.alive_bonus if is_upright else -1) + simulation.potential - potential)
            endings.append((robot.ends_on_falling and not is_upright, simulation.length >= self._time_limit))

        states = self._scaled(readings)
        effort = task.electricity_cost * np.abs(actions * states[:, self._speeds]) + task.stall_torque_cost * actions**2
        costs = effort / len(self._joints) + task.joints_at_limit_cost * (np.abs(states[:, self._angles]) > 0.99)
        ends = np.array(endings)
        return Step(_clipped(states), np.add.reduce(costs, axis=1) + rewards, ends[:, 0], ends[:, 1], Columns([]))

    def close(self) -> None:
        self._closer.close()

    def _read(self, simulation: _Simulation) -> list[Any]:
        """The body's part of an observation, the joints' angles, their speeds, and the contacts. Sets the potential."""
        task, body, client = self._task, self._body, simulation.client
        if self._torso < 0:
            (x, y, height), orientation = pybullet.getBasePositionAndOrientation(body, client)
            vx, vy, vz = pybullet.getBaseVelocity(body, client)[0]
        else:
            torso = pybullet.getLinkState(body, self._torso, 1, 0, client)
            x, y, height, orientation, (vx, vy, vz) = 0.0, 0.0, torso[0][2], torso[1], torso[6]
        for link in pybullet.getLinkStates(body, self._links, 0, 0, client):
            x += link[0][0]
            y += link[0][1]
        to_x, to_y = task.walk_target_x - x / self._part_count, task.walk_target_y - y / self._part_count
        simulation.potential = -math.hypot(to_x, to_y) / task.scene.dt
        if simulation.start_height is None:
            simulation.start_height = height

        roll, pitch, yaw = pybullet.getEulerFromQuaternion(orientation)
        bearing, cos, sin = math.atan2(to_y, to_x) - yaw, 0.3 * math.cos(yaw), 0.3 * math.sin(yaw)
        angles, speeds, _, _ = zip(*pybullet.getJointStates(body, self._joints, client), strict=True)
        return [
            height - simulation.start_height, math.sin(bearing), math.cos(bearing),
            cos * vx + sin * vy, cos * vy - sin * vx, 0.3 * vz, roll, pitch,
            *angles, *speeds, *simulation.contacts,
        ]  # fmt: skip

    def _scaled(self, readings: list[list[float]]) -> Array:
        """Observations, before they are clipped. A joint's limits are at -1 and 1."""
        return (np.array(readings).take(self._order, axis=1) * self._scale + self._offset).astype(np.float32)


def _clipped(states: Array) -> Array:
    return np.minimum(np.maximum(states, -5), 5)
