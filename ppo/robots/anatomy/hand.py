"""Find an arm's hand: the point that is to reach a target.

MuJoCo's `body_weldid` gives, for each link, the nearest link with a joint that it is fixed to. That is itself if it has
a joint, and the world if nothing moves it.
"""

import re
from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError, did_you_mean
from ppo.robots.anatomy.robot import BASE, Robot
from ppo.robots.settings import MOST_NAMES_LISTED

_FINGER_NAME = re.compile("jaw|finger|grip", re.IGNORECASE)
_TOOL_NAME = re.compile(r"tool|tcp|grasp|effector|(\b|_)ee(\b|_)")
_WORLD = 0


class Hand(NamedTuple):
    """A point on a link: the link's origin, or one of an MJCF's sites."""

    name: str
    """The name of the link or of the site."""
    link: int
    offset: Array
    """The point in the link's frame, [3]."""


class _Likeness(NamedTuple):
    """How much a link is like a hand. Greater is more so, and an earlier field counts before a later one."""

    is_no_camera: bool
    has_tools_name: bool
    distance_from_wrist: float
    link: int
    """Its number, which settles a tie in favour of the later link."""


def find_hand(robot: Robot, named: str | None) -> Hand:
    """The link or site that `ENV_KWARGS.hand` has `named`, or else the likeliest link at the end of the arm."""
    name = named or _guess_hand(robot)
    if name in robot.links:
        return Hand(name, link=robot.model.body(name).id, offset=np.zeros(3))

    sites = [robot.model.site(number) for number in range(robot.model.nsite)]
    named_sites = {site.name: site for site in sites if site.name}
    if name not in named_sites:
        listed = ", ".join(robot.links[:MOST_NAMES_LISTED])
        hint = did_you_mean(name, [*robot.links, *named_sites]) or f" The links are: {listed}."
        raise InputError(f'ENV_KWARGS.hand: the robot has no link or site "{name}".{hint}')
    site = named_sites[name]
    return Hand(name, link=int(site.bodyid[0]), offset=site.pos)


def _guess_hand(robot: Robot) -> str:
    """The name of a link that is fixed to the wrist: a tool's if there is one, or else the farthest."""
    wrist = _find_wrist(robot)

    def likeness(link: int) -> _Likeness:
        name = robot.link_name(link).lower()
        return _Likeness(
            is_no_camera="cam" not in name,
            has_tools_name=bool(_TOOL_NAME.search(name)),
            distance_from_wrist=float(np.linalg.norm(robot.data.xpos[link] - robot.data.xpos[wrist])),
            link=link,
        )

    fixed_to_wrist = np.flatnonzero(robot.model.body_weldid == wrist).tolist()
    return robot.link_name(max(fixed_to_wrist, key=likeness))


def _find_wrist(robot: Robot) -> int:
    """The arm's last jointed link, found by following the arm until it ends, forks or comes to a finger."""
    model = robot.model
    jointed = sorted(set(model.jnt_bodyid.tolist()))
    wrist = int(model.body_weldid[BASE])  # A fixed base counts as the world.
    while True:
        following = [link for link in jointed if model.body_weldid[model.body_parentid[link]] == wrist]
        if len(following) != 1:
            break
        # The first joint is never taken for a finger's, whatever its name.
        if wrist != _WORLD and _is_finger(robot, following[0], jointed):
            break
        wrist = following[0]

    if wrist == _WORLD:
        names = " and ".join(f'"{robot.link_name(link)}"' for link in following[:2])
        raise InputError(f"the robot has several limbs, such as {names}. Name the link to move in ENV_KWARGS.hand.")
    return wrist


def _is_finger(robot: Robot, link: int, jointed: list[int]) -> bool:
    """Whether a link is the last with a joint, and that joint is named as a gripper's is."""
    is_last = not any(robot.carries(link, other) for other in jointed)
    joint_names = "".join(robot.joints_of([link]))
    return is_last and bool(_FINGER_NAME.search(joint_names))
