"""Many simulations of one walking robot: a few PyBullet calls for each, then one NumPy pass over all.

The reference builds each world, so the physics is its own, to the bit. Only the Python around
`stepSimulation` is replaced, and a test holds the two to the same observations, rewards and endings.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from ppo.arrays import Array
from ppo.envs.batch import ALL, Step
from ppo.envs.bullet.client import pybullet
from ppo.envs.bullet.robots import Robot
from ppo.envs.source import EnvSource, time_limit_of

# The columns of a reading. Then come the joints' angles, and then their speeds.
X, Y, HEIGHT, ROLL, PITCH, YAW, VX, VY, VZ, JOINTS = range(10)


class BatchedRobots:
    can_replay = True

    def __init__(self, source: EnvSource, count: int, robot: Robot) -> None:
        with ExitStack() as stack:
            envs = [stack.enter_context(source.make()) for _ in range(count)]
            for env in envs:
                env.reset(seed=0)
            self._closer = stack.pop_all()
        tasks: list[Any] = [env.unwrapped for env in envs]
        self._clients = [task.physicsClientId for task in tasks]
        self._robot, self._task, self._time_limit = robot, tasks[0], time_limit_of(envs[0]) or np.inf

        # Every world is built alike, so ids within one hold for all.
        model = self._task.robot
        self._body = model.objects[0]
        ((self._floor, _),) = self._task.ground_ids
        self._joints = [joint.jointIndex for joint in model.ordered_joints]
        self._lower = np.array([joint.lowerLimit for joint in model.ordered_joints])
        self._span = np.array([joint.upperLimit for joint in model.ordered_joints]) - self._lower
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

        self._contacts = np.zeros((count, len(self._feet)), np.float32)
        self._start_heights = np.zeros(count)
        self._potentials = np.zeros(count)
        self._lengths = np.zeros(count, int)

    def reset(self, rows: Sequence[int], seeds: Sequence[int]) -> Array:
        readings = []
        for row, seed in zip(rows, seeds, strict=True):
            client = self._clients[row]
            pybullet.restoreState(self._task.stateId, physicsClientId=client)
            angles = np.random.default_rng(seed).uniform(-0.1, 0.1, len(self._joints))
            for joint, angle in zip(self._joints, angles.tolist(), strict=True):
                pybullet.resetJointState(self._body, joint, angle, 0, client)
            readings.append(self._read(client))
        reading = np.array(readings)
        self._start_heights[rows] = self._robot.start_height or reading[:, HEIGHT]
        self._contacts[rows] = self._lengths[rows] = 0
        states, self._potentials[rows], _ = self._observe(reading, rows)
        return states

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        task, robot, body = self._task, self._robot, self._body
        torques = (self._gains * actions).tolist()
        readings = []
        contacts = np.zeros((len(torques), len(self._feet)), np.float32)
        for row, (client, forces) in enumerate(zip(self._clients[rows], torques, strict=True)):
            pybullet.setJointMotorControlArray(
                body, self._motors, pybullet.TORQUE_CONTROL, forces=forces, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            readings.append(self._read(client))
            for point in pybullet.getContactPoints(body, self._floor, -2, -2, client):
                if point[3] in self._feet:
                    contacts[row, self._feet[point[3]]] = 1
        reading = np.array(readings)
        # As in the reference, the observation and the fall go by the contacts of the step before.
        states, potentials, joints = self._observe(reading, rows)
        heights = states[:, 0] + (robot.start_height or self._start_heights[rows])
        is_upright = (heights > robot.min_height) & (np.abs(reading[:, PITCH]) < robot.max_pitch)
        if self._no_contact:
            is_upright &= ~self._contacts[rows, self._no_contact].any(axis=1)

        effort = task.electricity_cost * np.abs(actions * joints[:, 1::2]) + task.stall_torque_cost * actions**2
        costs = effort / len(self._joints) + task.joints_at_limit_cost * (np.abs(joints[:, ::2]) > 0.99)
        rewards = (
            np.where(is_upright, robot.alive_bonus, -1) + (potentials - self._potentials[rows]) + costs.sum(axis=1)
        )

        self._contacts[rows], self._potentials[rows] = contacts, potentials
        self._lengths[rows] += 1
        terminated = ~is_upright & robot.ends_on_falling
        return Step(states, rewards, terminated, self._lengths[rows] >= self._time_limit, [{}] * len(states))

    def close(self) -> None:
        self._closer.close()

    def _read(self, client: int) -> list[float]:
        """One simulation's numbers, in the order of the columns above. X and Y are sums over its parts."""
        if self._torso < 0:
            (x, y, height), orientation = pybullet.getBasePositionAndOrientation(self._body, client)
            velocity = pybullet.getBaseVelocity(self._body, client)[0]
        else:
            torso = pybullet.getLinkState(self._body, self._torso, 1, 0, client)
            x, y, height, orientation, velocity = 0.0, 0.0, torso[0][2], torso[1], torso[6]
        for link in pybullet.getLinkStates(self._body, self._links, 0, 0, client):
            x += link[0][0]
            y += link[0][1]
        angles, speeds, _, _ = zip(*pybullet.getJointStates(self._body, self._joints, client), strict=True)
        return [x, y, height, *pybullet.getEulerFromQuaternion(orientation), *velocity, *angles, *speeds]

    def _observe(self, reading: Array, rows: Sequence[int] | slice) -> tuple[Array, Array, Array]:
        """Observations, potentials, and the joints' scaled angles and speeds in turn, unclipped."""
        task, count = self._task, len(self._joints)
        to_x = task.walk_target_x - reading[:, X] / self._part_count
        to_y = task.walk_target_y - reading[:, Y] / self._part_count
        yaw = reading[:, YAW]
        bearing = np.arctan2(to_y, to_x) - yaw
        cos, sin = 0.3 * np.cos(yaw), 0.3 * np.sin(yaw)

        states = np.empty((len(reading), 8 + 2 * count + len(self._feet)), np.float32)
        states[:, 0] = reading[:, HEIGHT] - self._start_heights[rows]
        states[:, 1], states[:, 2] = np.sin(bearing), np.cos(bearing)
        states[:, 3] = cos * reading[:, VX] + sin * reading[:, VY]
        states[:, 4] = cos * reading[:, VY] - sin * reading[:, VX]
        states[:, 5] = 0.3 * reading[:, VZ]
        states[:, 6:8] = reading[:, ROLL : PITCH + 1]
        joints = states[:, 8 : 8 + 2 * count]
        joints[:, ::2] = 2 * (reading[:, JOINTS : JOINTS + count] - self._lower) / self._span - 1
        joints[:, 1::2] = 0.1 * reading[:, JOINTS + count :]
        states[:, 8 + 2 * count :] = self._contacts[rows]
        return np.minimum(np.maximum(states, -5), 5), -np.hypot(to_x, to_y) / task.scene.dt, joints
