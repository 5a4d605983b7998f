"""Many simulations of one of PyBullet's walking robots, with the least Python around each `stepSimulation`.

The reference, pybullet-envs-gymnasium, builds each world, so the physics is its own, to the bit. A simulation then
takes five or six PyBullet calls a step, and the joints of all of them one NumPy pass. The torso's few numbers stay
plain floats, which is faster than NumPy for up to about 16 simulations. PyBullet takes arguments faster by position
than by keyword. A test holds the observations, rewards and endings to the reference's.

A twin is ppo's own batched version of someone else's environment, and each of its rows is one simulation.

A reading is a list of the torso's 8 numbers, all the joints' angles, all their speeds, and the feet's contacts. An
observation has the same numbers, scaled, and with each joint's angle and speed side by side.
"""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.columns import Columns
from ppo.envs.adapting.layers import time_limit_of
from ppo.envs.bullet.client import pybullet
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource
from ppo.envs.stepping.batch import ALL, Batch, Step
from ppo.envs.twins.bullet_robots import Robot
from ppo.spaces import Spaces

# Places in a reading.
_TORSO_NUMBERS = 8
_RISE = 0
"""How far the torso is above its start height."""
_PITCH = 7

# The reference's own numbers.
_START_ANGLE_RANGE = 0.1
"""Each joint starts within this many radians of 0."""
_TORSO_SPEED_SCALE = 0.3
_JOINT_SPEED_SCALE = 0.1
_OBSERVATION_LIMIT = 5
_AT_JOINT_LIMIT = 0.99
"""A joint is charged for being at its limit beyond this scaled angle. The limits themselves are at -1 and 1."""
_FALLEN_REWARD = -1

# PyBullet's arguments, and places in the tuples that it returns.
_ANY_LINK = -2
_WITH_VELOCITY = 1
_WITHOUT_VELOCITY = 0
_WITHOUT_KINEMATICS = 0
_LINK_POSITION = 0
_LINK_ORIENTATION = 1
_LINK_VELOCITY = 6
_CONTACT_LINK = 3


@dataclass(slots=True)
class _Simulation:
    """What one row keeps between the steps of an episode."""

    client: int
    """PyBullet's number for its simulation."""
    contacts: list[float]
    """For each foot, 1 if it touched the floor after the last step, and otherwise 0."""
    start_height: float | None = None
    """What its height is measured from. If this is None, the first reading sets it."""
    potential: float = 0.0
    """Minus its distance to the target, over a step's duration. A step's gain in this is its speed towards there."""
    length: int = 0
    """The steps that its episode has taken."""


class BatchedRobots(Batch):
    """The twin of a `Robot`. Every row's world is built alike, so the ids of the first one's parts hold for all."""

    def __init__(self, source: EnvSource, count: int, spaces: Spaces, robot: Robot) -> None:
        """Make `count` of the reference's environments from the recipe `source`. They stay open for their worlds."""
        super().__init__(spaces, count)
        with ExitStack() as on_failure:
            references = [on_failure.enter_context(make_here(source)) for _ in range(count)]
            for reference in references:
                reference.reset(seed=0)
            self._open_references = on_failure.pop_all()
        tasks: list[Any] = [reference.unwrapped for reference in references]
        self._simulations = [_Simulation(client=task.physicsClientId, contacts=[]) for task in tasks]
        self._robot = robot
        self._task = tasks[0]
        self._time_limit = time_limit_of(references[0]) or np.inf
        self._find_parts(self._task.robot)
        self._find_motors(self._task.robot)
        self._lay_out_observation(self._task.robot)

    def reset(self, rows: Array, seeds: Iterable[int]) -> Array:
        """Start these rows as the reference does, with random joint angles, and return their observations.

        `stateId` names the state that the reference saved at its first reset.
        """
        readings = []
        for row, seed in zip(rows, seeds, strict=True):
            client = self._simulations[row].client
            pybullet.restoreState(self._task.stateId, physicsClientId=client)
            rng = np.random.default_rng(seed)
            angles = rng.uniform(-_START_ANGLE_RANGE, _START_ANGLE_RANGE, len(self._joints))
            speed = 0
            for joint, angle in zip(self._joints, angles.tolist(), strict=True):
                pybullet.resetJointState(self._body, joint, angle, speed, client)
            no_contacts = [0.0] * len(self._foot_of_link)
            simulation = _Simulation(client, no_contacts, self._robot.start_height)
            self._simulations[row] = simulation
            readings.append(self._read(simulation))
        return _clipped(self._scaled(readings))

    def step(self, actions: Any, rows: slice = ALL) -> Step:
        """Apply the [rows, motors] actions as torques, and step these rows' physics once.

        The reward is for being upright and for speed towards the target, less the costs of the joints.
        """
        robot = self._robot
        all_torques = (self._torque_gains * actions).tolist()
        readings = []
        rewards = []
        terminated = []
        truncated = []
        for simulation, torques in zip(self._simulations[rows], all_torques, strict=True):
            client = simulation.client
            potential_before = simulation.potential
            pybullet.setJointMotorControlArray(
                self._body, self._motors, pybullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            simulation.length += 1

            # As in the reference, the observation and the fall go by the contacts of the step before.
            reading = self._read(simulation)
            height = reading[_RISE] + simulation.start_height
            is_upright = height > robot.min_height and abs(reading[_PITCH]) < robot.max_pitch
            if self._forbidden_feet and any(simulation.contacts[foot] for foot in self._forbidden_feet):
                is_upright = False
            simulation.contacts = self._contacts(client)

            alive_reward = robot.alive_bonus if is_upright else _FALLEN_REWARD
            readings.append(reading)
            rewards.append(alive_reward + simulation.potential - potential_before)
            terminated.append(robot.ends_on_falling and not is_upright)
            truncated.append(simulation.length >= self._time_limit)

        observations = self._scaled(readings)
        total_rewards = self._joint_rewards(actions, observations) + rewards
        return Step(_clipped(observations), total_rewards, np.array(terminated), np.array(truncated), Columns([]))

    def close(self) -> None:
        self._open_references.close()

    def _find_parts(self, model: Any) -> None:
        """Note PyBullet's ids for the floor and for the parts of the robot, from the reference's `model` of it."""
        self._body = model.objects[0]
        # `ground_ids` holds a pair of a body and a link for each part of the ground, and there is only one.
        ((self._floor, _),) = self._task.ground_ids
        self._joints = [joint.jointIndex for joint in model.ordered_joints]
        # A part's body is `bodies[bodyIndex]`, and its link is `bodyPartIndex`, which is -1 for a body's base.
        own_parts = [part for part in model.parts.values() if part.bodies[part.bodyIndex] == self._body]
        self._links = [part.bodyPartIndex for part in own_parts if part.bodyPartIndex >= 0]
        self._torso_link = model.robot_body.bodyPartIndex
        """It is -1 if the torso is the robot's base."""
        self._part_count = len(model.parts)
        """How many parts the robot's position is the mean of. The floor is one of them, at the origin."""
        self._foot_of_link = {model.parts[name].bodyPartIndex: foot for foot, name in enumerate(model.foot_list)}
        self._forbidden_feet = [model.foot_list.index(name) for name in self._robot.no_contact]
        """The parts that may not touch the floor. The reference lists them among the feet."""

    def _find_motors(self, model: Any) -> None:
        """Note the joint that each action drives, and its torque for an action of 1. Humanoid lists its own motors."""
        motors = getattr(model, "motors", model.ordered_joints)
        self._motors = [motor.jointIndex for motor in motors]
        powers = getattr(model, "motor_power", [motor.power_coef for motor in motors])
        self._torque_gains = (model.power * np.array(powers)).astype(self._robot.torque_dtype)

    def _lay_out_observation(self, model: Any) -> None:
        """Work out the order, scale and offset that turn a reading into an observation."""
        joint_count = len(self._joints)
        first_speed = _TORSO_NUMBERS + joint_count
        first_contact = first_speed + joint_count
        width = first_contact + len(self._foot_of_link)
        self._angle_columns = slice(_TORSO_NUMBERS, first_contact, 2)
        self._speed_columns = slice(_TORSO_NUMBERS + 1, first_contact, 2)

        self._order = np.arange(width)
        """For each column of an observation, its place in a reading."""
        self._order[self._angle_columns] = np.arange(_TORSO_NUMBERS, first_speed)
        self._order[self._speed_columns] = np.arange(first_speed, first_contact)

        # Each joint's limits go to -1 and 1.
        lower = np.array([joint.lowerLimit for joint in model.ordered_joints])
        upper = np.array([joint.upperLimit for joint in model.ordered_joints])
        span = upper - lower
        self._scale = np.ones(width)
        self._scale[self._angle_columns] = 2 / span
        self._scale[self._speed_columns] = _JOINT_SPEED_SCALE
        self._offset = np.zeros(width)
        self._offset[self._angle_columns] = -2 * lower / span - 1

    def _read(self, simulation: _Simulation) -> list[Any]:
        """Take a reading of one simulation. This also sets its `potential`, and its `start_height` if it has none."""
        task = self._task
        body = self._body
        client = simulation.client

        # The robot's position on the floor is the mean of its parts', so those are summed first.
        if self._torso_link < 0:
            (sum_x, sum_y, height), orientation = pybullet.getBasePositionAndOrientation(body, client)
            (vx, vy, vz), _ = pybullet.getBaseVelocity(body, client)
        else:
            torso = pybullet.getLinkState(body, self._torso_link, _WITH_VELOCITY, _WITHOUT_KINEMATICS, client)
            _, _, height = torso[_LINK_POSITION]
            orientation = torso[_LINK_ORIENTATION]
            vx, vy, vz = torso[_LINK_VELOCITY]
            sum_x = sum_y = 0.0
        for link in pybullet.getLinkStates(body, self._links, _WITHOUT_VELOCITY, _WITHOUT_KINEMATICS, client):
            x, y, _ = link[_LINK_POSITION]
            sum_x += x
            sum_y += y
        to_target_x = task.walk_target_x - sum_x / self._part_count
        to_target_y = task.walk_target_y - sum_y / self._part_count
        simulation.potential = -math.hypot(to_target_x, to_target_y) / task.scene.dt
        if simulation.start_height is None:
            simulation.start_height = height

        roll, pitch, yaw = pybullet.getEulerFromQuaternion(orientation)
        angle_to_target = math.atan2(to_target_y, to_target_x) - yaw
        scaled_cos = _TORSO_SPEED_SCALE * math.cos(yaw)
        scaled_sin = _TORSO_SPEED_SCALE * math.sin(yaw)
        joint_states = pybullet.getJointStates(body, self._joints, client)
        angles, speeds, _, _ = zip(*joint_states, strict=True)
        return [
            height - simulation.start_height,
            math.sin(angle_to_target),
            math.cos(angle_to_target),
            scaled_cos * vx + scaled_sin * vy,  # Forwards.
            scaled_cos * vy - scaled_sin * vx,  # To the left.
            _TORSO_SPEED_SCALE * vz,
            roll,
            pitch,
            *angles,
            *speeds,
            *simulation.contacts,
        ]

    def _contacts(self, client: int) -> list[float]:
        """For each foot in this client's simulation, 1 if it touches the floor, and otherwise 0."""
        foot_of_link = self._foot_of_link
        contacts = [0.0] * len(foot_of_link)
        for point in pybullet.getContactPoints(self._body, self._floor, _ANY_LINK, _ANY_LINK, client):
            link = point[_CONTACT_LINK]
            if link in foot_of_link:
                contacts[foot_of_link[link]] = 1.0
        return contacts

    def _scaled(self, readings: list[list[float]]) -> Array:
        """The [rows, width] observations for these readings, before they are clipped."""
        ordered = np.array(readings).take(self._order, axis=1)
        return (ordered * self._scale + self._offset).astype(np.float32)

    def _joint_rewards(self, actions: Array, observations: Array) -> Array:
        """The [rows] rewards for the motors' power and torque, and for joints at their limits. All are 0 or less."""
        task = self._task  # Its "costs" are negative weights.
        power = np.abs(actions * observations[:, self._speed_columns])
        effort = task.electricity_cost * power + task.stall_torque_cost * actions**2
        is_at_limit = np.abs(observations[:, self._angle_columns]) > _AT_JOINT_LIMIT
        by_joint = effort / len(self._joints) + task.joints_at_limit_cost * is_at_limit
        return np.add.reduce(by_joint, axis=1)


def _clipped(observations: Array) -> Array:
    """The observations within the reference's bounds. This is faster than `np.clip`."""
    return np.minimum(np.maximum(observations, -_OBSERVATION_LIMIT), _OBSERVATION_LIMIT)
