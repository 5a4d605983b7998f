"""An arm brings one of its links to a target. An action sets how fast each motor's target moves."""

import re
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from ppo.base import Array, InputError, did_you_mean
from ppo.robots.common_terms import squares
from ppo.robots.reach_terms import TERMS
from ppo.robots.robot import Motors, Robot
from ppo.robots.settings import ReachSettings, three_numbers
from ppo.robots.task import Task

TOP_SPEED = 2.0
"""Of a joint, in rad/s, unless its file allows less."""
BANDWIDTH = 20.0
"""Of a motor, in rad/s, with the arm stretched out."""
SAG = 0.05
"""The most radians by which the arm's own weight may bend a joint."""
LEAD = 0.25
"""How many seconds of motion a motor's target may get ahead of its joint."""


class Reach(Task):
    dt, substeps, episode_steps, usual_terms = 0.04, 4, 100, TERMS
    remembered = (*Task.remembered, "target")

    def __init__(
        self, num_envs: int = 1, max_episode_steps: int | None = None, is_drawn: bool = False, **kwargs: Any
    ) -> None:
        given = ReachSettings.read(kwargs)
        robot, self.tolerance = Robot(given, is_mobile=False, is_drawn=is_drawn), given.tolerance
        self.hand_name = given.hand or _hand(robot)
        link, offset = _point(robot, self.hand_name)
        robot.choose_motors(robot.chain(link))
        if not (arm := robot.joints_of(robot.chain(link))):
            raise InputError(f'no joint moves the link "{self.hand_name}". Name another in ENV_KWARGS.hand.')
        if passive := [name for name in arm if name not in robot.acted]:
            raise InputError(
                f'the joint "{passive[0]}" has no motor of its own. Reach-v0 needs one on each of the arm\'s.'
            )
        self._ranges = np.where(np.isfinite(limits := robot.limits(robot.acted)), limits, [[-np.pi], [np.pi]])
        if not robot.pose_origin:
            robot.pose(robot.acted, self._ranges.mean(axis=0))
            robot.pose_origin = "the middle of each joint's range"
        places, inertias = _survey(robot, link, offset, self._ranges)
        self._shoulder = robot.data.joint(arm[0]).xanchor.copy()
        mount = robot.model.body_parentid[robot.model.joint(arm[0]).bodyid[0]]
        self.floor = min(robot.data.xpos[mount, 2], self._shoulder[2])
        self.reach = float(np.linalg.norm(places - self._shoulder, axis=1).max())
        if np.ptp(places, axis=0).max() < 1e-3 or self._is_fair(places).mean() < 0.05:
            raise InputError(f'the link "{self.hand_name}" can reach no place above the base. Set ENV_KWARGS.hand.')
        inertias = np.maximum(inertias, inertias.max() / 100)
        stiffness = BANDWIDTH**2 * inertias
        robot.add_motors(Motors(stiffness, 1.6 * BANDWIDTH * inertias, stiffness, 0.1 * inertias))
        speeds = [robot.file.speeds.get(name, np.inf) for name in robot.acted]
        self.action_scale = robot.action_scale(np.minimum(speeds, TOP_SPEED * robot.radians(robot.acted)))
        robot.spec.body(robot.model.body(link).name).add_site(name="ppo hand", pos=offset, group=5)
        super().__init__(robot, num_envs, max_episode_steps, is_drawn)

    def prepare(self) -> None:
        self.target, self._site = np.zeros((self.num_envs, 3)), self.model.site("ppo hand").id
        self._ids = [self.model.joint(name).id for name in self.joints]
        self._is_slide = (self.model.jnt_type[self._ids] == mujoco.mjtJoint.mjJNT_SLIDE)[:, None]
        self._axes, self._anchors = self.engine.bind("xaxis"), self.engine.bind("xanchor")

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """A target is where the hand is at random angles, so it can be reached."""
        engine, columns = self.engine, self.robot.addresses(self.joints)[0]
        start, waiting, (low, high) = engine.qpos[rows], rows, self._ranges
        if (target := three_numbers(options, "target")) is not None:
            self.target[rows], waiting = target, rows[:0]
        while len(waiting):
            engine.qpos[np.ix_(waiting, columns)] = self.np_random.uniform(low, high, (len(waiting), len(columns)))
            engine.locate(waiting)
            self.target[waiting] = engine.sites[waiting, self._site]
            waiting = waiting[~self._is_fair(self.target[waiting])]
        engine.qpos[rows], engine.ctrl[rows, : len(columns)] = start, start[:, columns]

    def drive(self, action: Array) -> None:
        targets, lead = self.engine.ctrl[:, : len(self.joints)], LEAD * self.action_scale
        angles = self.engine.qpos[:, self._in_qpos]
        targets[:] = (
            (targets + self.dt * self.action_scale * action).clip(angles - lead, angles + lead).clip(*self.limits)
        )

    def sense(self, restarted: Array) -> None:
        super().sense(restarted)
        self.hand, axes = self.engine.sites[:, self._site], self._axes[:, self._ids]
        self.distance = np.sqrt(squares(self.target - self.hand))
        self.hand_motions = np.where(
            self._is_slide, axes, np.cross(axes, self.hand[:, None] - self._anchors[:, self._ids])
        )

    def report(self) -> tuple[dict[str, Array], Array]:
        return {"distance": self.distance}, self.distance < self.tolerance

    def _is_fair(self, places: Array) -> Array:
        """Above the base's level, and not inside the arm's own foot."""
        return (places[:, 2] >= self.floor) & (squares(places - self._shoulder) > (0.2 * self.reach) ** 2)


def _hand(robot: Robot) -> str:
    """Follow the arm until it ends or comes to fingers. Of the links fixed there, take a tool's, or the farthest."""
    model, last = robot.model, int(robot.model.body_weldid[1])
    moving = sorted(set(model.jnt_bodyid.tolist()))
    while len(following := [one for one in moving if model.body_weldid[model.body_parentid[one]] == last]) == 1:
        is_end = not any(following[0] in robot.chain(one)[:-1] for one in moving)
        if last and is_end and re.search("jaw|finger|grip", "".join(robot.joints_of(following)), re.IGNORECASE):
            break
        last = following[0]
    if not last:
        names = " and ".join(f'"{model.body(one).name}"' for one in following[:2])
        raise InputError(f"the robot has several limbs, such as {names}. Name the link to move in ENV_KWARGS.hand.")

    def rank(link: int) -> tuple[bool, bool, float, int]:
        name, away = model.body(link).name.lower(), np.linalg.norm(robot.data.xpos[link] - robot.data.xpos[last])
        return "cam" not in name, bool(re.search(r"tool|tcp|grasp|effector|(\b|_)ee(\b|_)", name)), float(away), link

    return model.body(max(np.flatnonzero(model.body_weldid == last).tolist(), key=rank)).name


def _point(robot: Robot, name: str) -> tuple[int, Array]:
    """The link that a name stands for, and a place on it: its origin, or an MJCF's site."""
    sites = {site.name: site for site in map(robot.model.site, range(robot.model.nsite)) if site.name}
    if name in robot.links:
        return robot.model.body(name).id, np.zeros(3)
    if name not in sites:
        hint = did_you_mean(name, [*robot.links, *sites]) or f" The links are: {', '.join(robot.links[:60])}."
        raise InputError(f'ENV_KWARGS.hand: the robot has no link or site "{name}".{hint}')
    return int(sites[name].bodyid[0]), sites[name].pos


def _survey(robot: Robot, link: int, offset: Array, ranges: Array) -> tuple[Array, Array]:
    """The hand's places at many angles, and the greatest inertia that each motor meets, or more if it would sag."""
    model, data, pose = robot.model, robot.data, robot.angles(robot.acted)
    dofs, matrix, places, inertias = robot.addresses(robot.powered)[1], np.zeros((model.nv, model.nv)), [], []
    for angles in np.random.default_rng(0).uniform(ranges[0], ranges[1], (200, len(pose))):
        robot.pose(robot.acted, angles)
        mujoco.mj_makeM(model, data)
        mujoco.mj_fullM(model, data, matrix)
        places.append(data.xpos[link] + data.xmat[link].reshape(3, 3) @ offset)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 0, weights := np.zeros(model.nv))
        inertias.append(np.maximum(matrix[dofs, dofs], np.abs(weights[dofs]) / SAG / BANDWIDTH**2))
    robot.pose(robot.acted, pose)
    return np.array(places), np.max(inertias, axis=0)
