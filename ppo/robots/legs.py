"""Find a robot's feet, and a pose to stand in if it was given none."""

from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.robot import Robot
from ppo.robots.settings import matches
from ppo.robots.shapes import placed

_POSE_IT = "Give a standing pose in ENV_KWARGS.stand, or name the links in ENV_KWARGS.feet. x is forwards and z is up."


class Foot(NamedTuple):
    link: int
    geoms: list[int]
    """The shapes that touch the ground."""
    sole: Array
    """The middle of its underside, with the base at the origin."""
    radius: float
    """Of a round foot, whose centre is that far above the `sole`."""
    leg: list[int]
    """The bodies that lead to it and to no other foot."""


def find_feet(robot: Robot, named: list[str] | None) -> list[Foot]:
    """Also bends the legs of a robot that has no pose."""
    feet = _feet(robot, named)
    if not robot.pose_origin:
        for foot in feet:
            _crouch(robot, foot, len(feet))
        robot.pose_origin, feet = "worked out", _feet(robot, named)
    height, soles = hip_height(robot, feet), np.array([foot.sole[2] for foot in feet])
    lowest = min(spans := _spans(robot), key=lambda geom: spans[geom][0])
    if height <= 0 or spans[lowest][0] < soles.min() - 0.02 * height:
        raise _resting_on(robot.model.body(robot.model.geom_bodyid[lowest]).name)
    if np.ptp(soles) > 0.25 * height:
        link = robot.model.body(feet[soles.argmax()].link).name
        raise InputError(f'in its pose the foot "{link}" is {np.ptp(soles):.2f} m off the ground. {_POSE_IT}')
    places, centre = np.array([foot.sole for foot in feet]), robot.data.subtree_com[1]
    beside = np.maximum(places.min(axis=0) - centre, centre - places.max(axis=0))[:2].max()
    if beside > height / 2 or centre[2] - soles.min() > 1.8 * height:
        names = ", ".join(f'"{robot.model.body(foot.link).name}"' for foot in feet)
        raise InputError(f"in its pose the robot's weight is far from the feet {names}. {_POSE_IT}")
    return feet


def hip_height(robot: Robot, feet: list[Foot]) -> float:
    """It measures the robot wherever its file has put the base's origin."""
    tops = [max(robot.data.joint(name).xanchor[2] for name in robot.joints_of(foot.leg)) for foot in feet]
    return float(np.mean(tops) - np.mean([foot.sole[2] for foot in feet]))


def phases_of(feet: list[Foot]) -> Array:
    """Each foot steps against its neighbours: two alternate, four trot, and six make two tripods."""
    places = np.array([foot.sole for foot in feet])
    is_left = places[:, 1] > np.mean(places[:, 1])
    ranks = [np.sum((is_left == side) & (places[:, 0] > x)) for side, x in zip(is_left, places[:, 0], strict=True)]
    return (ranks + is_left) % 2 / 2


def _resting_on(link: str) -> InputError:
    return InputError(f'in its pose the robot would rest on the link "{link}", and not on its feet. {_POSE_IT}')


def _spans(robot: Robot) -> dict[int, tuple[float, float]]:
    """The lowest and highest level of each collision shape."""
    solid = np.flatnonzero(robot.model.geom_contype | robot.model.geom_conaffinity).tolist()
    shapes = {geom: placed(robot.model, robot.data, geom) for geom in solid}
    return {geom: (at[:, 2].min() - radius, at[:, 2].max() + radius) for geom, (at, radius) in shapes.items()}


def _feet(robot: Robot, named: list[str] | None) -> list[Foot]:
    model, spans = robot.model, _spans(robot)
    if not spans:
        raise InputError(f'no link has a collision shape, not even "{robot.links[-1]}". Give the feet one.')
    ground = min(low for low, _ in spans.values())
    tall = max(robot.data.joint(name).xanchor[2] for name in robot.joints) - ground

    def shapes_of(link: int) -> list[int]:
        """With those of the links that are fixed to it."""
        rigid = (geom for geom in spans if model.body_weldid[model.geom_bodyid[geom]] == model.body_weldid[link])
        return [geom for geom in rigid if link in robot.chain(model.geom_bodyid[geom])]

    if named:
        names = [name for pattern in named for name in matches(pattern, robot.links, "feet", "link")]
        links = [model.body(name).id for name in dict.fromkeys(names)]
    else:
        tall = min(tall, robot.data.subtree_com[1, 2] - ground)
        near = {int(model.body_weldid[model.geom_bodyid[geom]]) for geom in spans if spans[geom][0] < ground + tall / 3}
        links = sorted(one for one in near - {1} if not any(one in robot.chain(other)[:-1] for other in near))
        if knees := [
            one
            for one in links
            if any(
                one in robot.chain(model.geom_bodyid[geom])[:-1] and model.body_weldid[model.geom_bodyid[geom]] != one
                for geom in spans
            )
        ]:
            raise _resting_on(model.body(knees[0]).name)
    if len(links) < 2:
        found = f'only the link "{model.body(links[0]).name}" is' if links else f'no link below "{robot.links[0]}" is'
        raise InputError(f"walking takes two feet or more, and {found} on the ground. {_POSE_IT}")
    feet = []
    for link in links:
        name, geoms = model.body(link).name, shapes_of(link)
        others = {body for other in links if other != link for body in robot.chain(other)}
        leg = [body for body in robot.chain(link) if body not in others]
        if not (geoms and robot.joints_of(leg)):
            lack = "joint of its own" if geoms else "collision shape"
            raise InputError(f'the foot "{name}" has no {lack}. Name other links in ENV_KWARGS.feet.')
        lowest = min(geoms, key=lambda geom: spans[geom][0])
        geoms = [geom for geom in geoms if geom == lowest or spans[geom][1] < spans[lowest][0] + tall / 8]
        shapes = [placed(model, robot.data, geom) for geom in geoms]
        under = np.vstack([points - [0, 0, radius] for points, radius in shapes])
        middle = under[under[:, 2] < spans[lowest][0] + tall / 30].mean(axis=0)
        sole, radius = np.array([*middle[:2], spans[lowest][0]]), shapes[geoms.index(lowest)][1]
        feet.append(Foot(int(model.geom_bodyid[lowest]), geoms, sole, radius, leg))
    return feet


def _crouch(robot: Robot, foot: Foot, feet: int) -> None:
    """Bring the foot under the hip, with the knee bent and the sole level. Legs that sprawl stay as they are."""
    model, data = robot.model, robot.data
    joints = [name for name in robot.joints_of(foot.leg) if abs(data.joint(name).xaxis[1]) > 0.8]
    if len(joints) < 2 or model.neq:
        return
    end = foot.sole + np.array([0, 0, foot.radius])
    own = data.xmat[foot.link].reshape(3, 3).T @ (end - data.xpos[foot.link])
    points = np.array([*(data.joint(name).xanchor for name in joints), end])[:, ::2]
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    goal = (points[0, 0] if feet > 2 else data.subtree_com[1, 0]), points[0, 1] - length * (0.74 if feet > 2 else 0.94)
    signs, limits = np.array([np.sign(data.joint(name).xaxis[1]) for name in joints]), robot.limits(joints)
    angles, dofs = robot.angles(joints), robot.addresses(joints)[1]
    pitch, room = signs @ angles, np.minimum(np.abs(limits[:, 1] - angles[1]), 2)
    if abs(room[1] - room[0]) > 0.5:  # The knee's limits show which way it bends.
        angles[1] += np.sign(room[1] - room[0])
    else:  # A biped's knees point forwards, and others' towards the middle of the body.
        angles[1] += signs[1] * (-1 if feet > 2 and points[0, 0] > data.subtree_com[1, 0] else 1)
    jacobian, rows = np.zeros((3, model.nv)), min(len(joints), 3)
    for _ in range(100):
        robot.pose(joints, angles := angles.clip(*limits))
        end = data.xpos[foot.link] + data.xmat[foot.link].reshape(3, 3) @ own
        mujoco.mj_jac(model, data, jacobian, None, end, foot.link)
        slopes, errors = (
            np.vstack([jacobian[::2, dofs] / length, signs]),
            [*(goal - end[::2]) / length, pitch - signs @ angles],
        )
        angles = angles + np.linalg.lstsq(slopes[:rows], errors[:rows], rcond=1e-3)[0].clip(-0.1, 0.1)
