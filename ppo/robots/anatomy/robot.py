"""A robot alone, to be posed and measured."""

from collections.abc import Iterable
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.settings import Direction
from ppo.robots.anatomy.ties import obey_ties, ties_of
from ppo.robots.files import Blueprint
from ppo.robots.geometry.rotations import NO_ROTATION
from ppo.robots.settings import Origin

BASE = 1
"""The base's number among the bodies of `Robot.model`. Body 0 is the world."""

RADIANS_IN_A_SLIDE = 3
"""A sliding joint's whole travel counts as this many radians, which is about the range of a joint that turns."""
LONGEST_SLIDE = 1
"""The most metres of travel that count, since a slide may have no limits."""


class Facing(NamedTuple):
    """The axis of its file along which a robot faces, and how that is known."""

    direction: Direction
    origin: Origin


class Robot:
    """A robot with nothing around it. If it is mobile, its base is at the origin, unturned.

    `model` and `data` are only for measuring it, and the numbers of its links and shapes hold only there. Motors and a
    scene are added to `spec`, and a task simulates what that then compiles to.
    """

    def __init__(self, file: Blueprint, is_mobile: bool) -> None:
        self.file = file
        """What the robot's file says."""
        self.is_mobile = is_mobile
        self.spec = file.spec
        self.model = self.spec.compile()
        self.data = mujoco.MjData(self.model)
        self.joints = file.joints
        """The names of the joints that turn or slide, in the file's order."""
        self.links = [self.link_name(link) for link in range(BASE, self.model.nbody)]
        """The names of the links, from the base."""
        self.mass = float(self.model.body_mass.sum())
        self.pose_origin = ""
        """Where its pose came from, in words for the summary. Empty while it has none."""
        self.facing = Facing("x", Origin.GUESS)
        """Which way it faced in its file. Here it faces along x."""
        self.wheels: list[str] = []
        """The joints of the wheels that drive it."""
        self.has_guessed_feet = False
        """Whether any links that are named as its feet were once worked out, and are to be measured as they were."""
        self._ties = ties_of(self.model, file.driven)
        if is_mobile:
            # The base's one joint is free. Its `qpos` is a position and then a quaternion.
            free_joint = self.data.joint(self.model.body_jntadr[BASE])
            free_joint.qpos = (0, 0, 0, *NO_ROTATION)

    @property
    def centre_of_mass(self) -> Array:
        """The whole robot's centre of mass in its present pose, [3]."""
        return self.data.subtree_com[BASE]

    @property
    def longest_span(self) -> float:
        """The most metres between its links' origins along any axis, in its present pose."""
        return float(np.ptp(self.data.xpos[BASE:], axis=0).max())

    def set_angles(self, joints: list[str], angles: Array) -> None:
        """Turn these joints and those that follow them, and bring the links' places up to date."""
        self.data.qpos[self.model.jnt_qposadr[self._ids(joints)]] = angles
        obey_ties(self._ties, self.data.qpos)
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)

    def angles(self, joints: list[str]) -> Array:
        """The joints' present angles, [joints]."""
        return self.data.qpos[self.model.jnt_qposadr[self._ids(joints)]]

    def dofs(self, joints: list[str]) -> Array:
        """The joints' numbers among the degrees of freedom of `model`, [joints]."""
        return self.model.jnt_dofadr[self._ids(joints)]

    def limits(self, joints: list[str]) -> Array:
        """The lowest and highest angles that the joints' stops and servos allow, [2, joints]. They may be infinite."""
        ids = self._ids(joints)
        stops = np.where(self.model.jnt_limited[ids], self.model.jnt_range[ids].T, [[-np.inf], [np.inf]])
        return stops.clip(*self.target_limits(joints))

    def target_limits(self, joints: list[str]) -> Array:
        """The lowest and highest targets that the file's servos take, [2, joints]. They may be infinite."""
        ranges = [self.file.target_ranges.get(name, (-np.inf, np.inf)) for name in joints]
        return np.reshape(ranges, (len(joints), 2)).T

    def radians(self, joints: list[str]) -> Array:
        """What stands for one radian on each joint, [joints]: 1 if it turns, and some metres if it slides."""
        is_slide = self.model.jnt_type[self._ids(joints)] == mujoco.mjtJoint.mjJNT_SLIDE
        travel = np.minimum(np.ptp(self.limits(joints), axis=0), LONGEST_SLIDE)
        return np.where(is_slide, travel / RADIANS_IN_A_SLIDE, 1)

    def anchor(self, joint: str) -> Array:
        """Where a joint is in the present pose, [3]."""
        return self.data.joint(joint).xanchor

    def point_in_world(self, link: int, point: Array) -> Array:
        """Where a point that is given in a link's frame is in the present pose, [3]."""
        return self.data.xpos[link] + self.data.xmat[link].reshape(3, 3) @ point

    def point_in_link(self, link: int, point: Array) -> Array:
        """Where a point of the world is in a link's frame, [3]."""
        return self.data.xmat[link].reshape(3, 3).T @ (point - self.data.xpos[link])

    def link_name(self, link: int) -> str:
        """The name that the file gives a link."""
        return self.model.body(link).name

    def chain(self, link: int) -> list[int]:
        """The links from the base to this one, with both."""
        links = [link]
        parent = int(self.model.body_parentid[link])
        while parent != 0:
            links.insert(0, parent)
            parent = int(self.model.body_parentid[parent])
        return links

    def carries(self, link: int, other: int) -> bool:
        """Whether `link` is on the way from the base to `other`, and is not `other` itself."""
        return link in self.chain(other)[:-1]

    def joints_of(self, links: Iterable[int]) -> list[str]:
        """The joints that join these links to their parents, in the order of the links."""
        joints = []
        for link in links:
            joints += [name for name in self.joints if self.model.joint(name).bodyid[0] == link]
        return joints

    def _ids(self, joints: list[str]) -> list[int]:
        return [self.model.joint(name).id for name in joints]
