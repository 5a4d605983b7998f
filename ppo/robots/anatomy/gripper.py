"""Find an arm's gripper: its palm, its fingers, the way that it points, and how it opens.

The gripper's own frame is fixed to the palm. Its z is the way that the fingers point, and its x the line along which
they close. A jaw is all that presses on one side of a thing: one finger, several, or a fixed part of the palm.
"""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.feet import shape_spans
from ppo.robots.anatomy.hand import find_hand
from ppo.robots.anatomy.robot import BASE, Robot
from ppo.robots.geometry.slicing import box_around_slice, edges_in_world
from ppo.robots.geometry.vectors import X, Z, lengths

ALONG_THE_WRIST = 0.7
"""The fingers point along the last joint's axis if they lie within 45 degrees of it, whose cosine this is."""
TIP = 0.95
"""A finger's tip is the middle of its points that are at least this share of the farthest from its joint."""
PAD = 0.25
"""The share of a finger's length, from its tip, that is its pad."""
SHORTEST_JAW = 0.6
"""A link that ends within this share of the fingers' length from their root is a knuckle, and no jaw."""
WIDEST_SWING = 0.9
"""The most radians by which a finger on a hinge is opened. Beyond that it no longer faces the other."""
CLEAR_OF_STOP = 0.08
"""The radians that an open finger keeps from its stop."""
NUDGE = 0.02
OPENINGS = 13
"""The number of openings at which the gap is measured."""

HAND_REMEDY = "Name the link that the fingers hang from in ENV_KWARGS.hand."


class Jaw(NamedTuple):
    """The collision shapes on one side of the gripper."""

    geoms: list[int]
    side: int
    """1 if it is on the side of the frame's x, and otherwise -1."""


class Pads(NamedTuple):
    """The boxes around the tips of the two jaws at one opening, each [2 corners, 3] in the gripper's frame."""

    first: Array
    """That of the jaw on the side of x."""
    second: Array

    @property
    def gap(self) -> float:
        """The metres between their faces."""
        return float(self.first[0, X] - self.second[1, X])

    @property
    def middle(self) -> Array:
        """The point between their faces, level with the nearer tip, [3]."""
        across = (self.first[0, X] + self.second[1, X]) / 2
        beside = (self.first[:, 1].mean() + self.second[:, 1].mean()) / 2
        return np.array([across, beside, min(self.first[1, Z], self.second[1, Z])])


@dataclass(frozen=True)
class Gripper:
    """A gripper of a robot that is at hand. Its methods move that robot's fingers."""

    robot: Robot
    palm: int
    links: list[int]
    """All that the fingers' joints move."""
    fingers: list[str]
    """The joints among those that have motors."""
    axes: Array
    """The gripper's frame in that of the palm, as the columns of a [3, 3] matrix."""
    jaws: tuple[Jaw, Jaw]
    length: float
    """From the fingers' root to their tips."""
    shut: Array
    wide: Array
    """The fingers' angles at their closest and at their widest, each [fingers]."""

    def edges_of(self, geoms: list[int]) -> Array:
        """The edges of some shapes as they now lie, in the gripper's frame."""
        robot = self.robot
        edges = np.vstack([edges_in_world(robot.model, robot.data, geom) for geom in geoms])
        to_frame = robot.data.xmat[self.palm].reshape(3, 3) @ self.axes
        return ((edges.reshape(-1, 3) - robot.data.xpos[self.palm]) @ to_frame).reshape(edges.shape)

    def pads_at(self, angles: Array) -> Pads:
        """The pads when the fingers have these angles."""
        self.robot.set_angles(self.fingers, angles)
        boxes = []
        for jaw in self.jaws:
            edges = self.edges_of(jaw.geoms)
            tip = edges[..., Z].max()
            boxes.append(np.asarray(box_around_slice(edges, tip - PAD * self.length, tip)))
        return Pads(*boxes)

    def openings(self) -> tuple[Array, Array]:
        """Some angles of the fingers from shut to wide, [openings, fingers], and the gap at each."""
        angles = np.linspace(self.shut, self.wide, OPENINGS)
        return angles, np.maximum.accumulate([self.pads_at(row).gap for row in angles])


def find_gripper(robot: Robot, named_hand: str | None) -> Gripper:
    """The gripper on the link that `ENV_KWARGS.hand` names, or else at the end of the arm."""
    model = robot.model
    palm = int(model.body_weldid[find_hand(robot, named_hand).link])
    links = [link for link in range(BASE, model.nbody) if robot.carries(palm, link) and model.body_weldid[link] != palm]
    if not palm or not links:
        name = named_hand or robot.link_name(palm)
        raise InputError(f'no finger hangs from "{name}". Give the arm a gripper. If it has one: {HAND_REMEDY}')
    if np.isin(model.eq_type, [mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD]).any():
        raise InputError("the arm has a closed loop of links. Give a file whose fingers mimic one joint in its place.")

    fingers = _driven_fingers(robot, links)
    low, high = robot.limits(fingers)
    if not np.isfinite([low, high]).all():
        raise InputError(f"the fingers' joints ({', '.join(fingers)}) must have limits. Give them some in the file.")
    robot.set_angles(fingers, (low + high) / 2)

    ends = _finger_ends(robot, links)
    tips = {link: robot.point_in_link(link, _tip_of(robot, link)) for link in ends}
    pointing = _pointing(robot, palm, tips)
    root = min(robot.anchor(joint) @ pointing for joint in robot.joints_of(links))
    depths = {link: robot.point_in_world(link, tip) @ pointing - root for link, tip in tips.items()}
    tips = {link: tip for link, tip in tips.items() if depths[link] > SHORTEST_JAW * max(depths.values())}
    length = max(
        float(np.linalg.norm(robot.point_in_world(link, tip) - robot.anchor(robot.joints_of([link])[-1])))
        for link, tip in tips.items()
    )
    length = max(length, *depths.values())

    motions = _tip_motions(robot, fingers, tips)
    closing = _closing_line(motions, pointing)
    sides = _sides(robot, palm, tips, closing=closing, pointing=pointing, beyond=root + SHORTEST_JAW * length)
    jaws = tuple(Jaw([geom for geoms in sides[side].values() for geom in geoms], side) for side in (1, -1))

    signs = np.array([1 if link in sides[1] else -1 for link in tips])
    opens_upwards = motions @ closing @ signs > 0
    radians = robot.radians(fingers)
    travel = high - low - CLEAR_OF_STOP * radians
    travel = np.where(radians == 1, np.minimum(travel, WIDEST_SWING), travel)
    shut = np.where(opens_upwards, low, high)
    in_world = np.column_stack([closing, np.cross(pointing, closing), pointing])
    return Gripper(
        robot=robot,
        palm=palm,
        links=links,
        fingers=fingers,
        axes=robot.data.xmat[palm].reshape(3, 3).T @ in_world,
        jaws=(jaws[0], jaws[1]),
        length=length,
        shut=shut,
        wide=shut + np.where(opens_upwards, travel, -travel),
    )


def _driven_fingers(robot: Robot, links: list[int]) -> list[str]:
    """The fingers' joints that have motors. Where the file pulls a tendon, each that follows no other gets a servo."""
    file = robot.file
    joints = robot.joints_of(links)
    for link in links:
        file.unfit.pop(robot.link_name(link), None)
    driven = [joint for joint in joints if joint in file.driven]
    if driven:
        return driven
    followers = {tie.name1 for tie in robot.spec.equalities if tie.type == mujoco.mjtEq.mjEQ_JOINT}
    leaders = [joint for joint in joints if joint not in followers]
    if file.driven:
        file.driven += leaders
    return leaders


def _shapes_of(robot: Robot, link: int) -> list[int]:
    """The collision shapes that are fixed to a link which has a joint."""
    model = robot.model
    return [geom for geom in shape_spans(robot) if model.body_weldid[model.geom_bodyid[geom]] == link]


def _corners_of(robot: Robot, geoms: list[int]) -> Array:
    return np.vstack([edges_in_world(robot.model, robot.data, geom) for geom in geoms]).reshape(-1, 3)


def _finger_ends(robot: Robot, links: list[int]) -> list[int]:
    """The last link of each finger that has a joint and a collision shape."""
    solid = [link for link in links if robot.joints_of([link]) and _shapes_of(robot, link)]
    if not solid:
        raise InputError(f'the finger "{robot.link_name(links[0])}" has no collision shape. Give it one.')
    return [link for link in solid if not any(robot.carries(link, other) for other in solid)]


def _tip_of(robot: Robot, link: int) -> Array:
    corners = _corners_of(robot, _shapes_of(robot, link))
    distances = lengths(corners - robot.anchor(robot.joints_of([link])[-1]))
    farthest = corners[distances >= TIP * distances.max()]
    return (farthest.min(axis=0) + farthest.max(axis=0)) / 2


def _pointing(robot: Robot, palm: int, tips: dict[int, Array]) -> Array:
    """The way that the fingers point, in the world: along the wrist's last joint, or else along an axis of the palm."""
    wrist = robot.joints_of([palm])[-1]
    towards = np.mean([robot.point_in_world(link, tip) for link, tip in tips.items()], axis=0) - robot.anchor(wrist)
    towards /= np.linalg.norm(towards)
    axis = robot.data.joint(wrist).xaxis
    if abs(axis @ towards) < ALONG_THE_WRIST:
        palms_axes = robot.data.xmat[palm].reshape(3, 3).T
        axis = palms_axes[np.abs(palms_axes @ towards).argmax()]
    return axis * np.sign(axis @ towards)


def _tip_motions(robot: Robot, fingers: list[str], tips: dict[int, Array]) -> Array:
    """How each tip moves for a small turn of each finger's joint, [fingers, tips, 3]."""

    def places() -> Array:
        return np.array([robot.point_in_world(link, tip) for link, tip in tips.items()])

    angles = robot.angles(fingers)
    before = places()
    motions = []
    for nudge in np.diag(NUDGE * robot.radians(fingers)):
        robot.set_angles(fingers, angles + nudge)
        motions.append(places() - before)
    robot.set_angles(fingers, angles)
    return np.array(motions)


def _closing_line(motions: Array, pointing: Array) -> Array:
    """The direction across the fingers in which some tip moves most."""
    across = motions.reshape(-1, 3) - np.outer(motions.reshape(-1, 3) @ pointing, pointing)
    largest = across[lengths(across).argmax()]
    if np.linalg.norm(largest) < 1e-7:
        raise InputError(f"the fingers do not close on each other. {HAND_REMEDY}")
    return largest / np.linalg.norm(largest)


def _sides(
    robot: Robot, palm: int, tips: dict[int, Array], *, closing: Array, pointing: Array, beyond: float
) -> dict[int, dict[int, list[int]]]:
    """For the sides 1 and -1, the shapes of each link there. A lone finger closes on the palm's that reach `beyond`."""
    shapes = {link: _shapes_of(robot, link) for link in tips}
    across = {link: robot.point_in_world(link, tip) @ closing for link, tip in tips.items()}
    if len(tips) == 1:
        reaching = [geom for geom in _shapes_of(robot, palm) if (_corners_of(robot, [geom]) @ pointing).max() > beyond]
        if not reaching:
            finger = robot.link_name(next(iter(tips)))
            raise InputError(f'the finger "{finger}" has nothing to close on. {HAND_REMEDY}')
        corners = _corners_of(robot, reaching)
        shapes[palm] = reaching
        across[palm] = corners[(corners @ pointing).argmax()] @ closing

    middle = (min(across.values()) + max(across.values())) / 2
    first = {link: geoms for link, geoms in shapes.items() if across[link] > middle}
    if not first:
        raise InputError(f"the fingers do not close on each other. {HAND_REMEDY}")
    return {1: first, -1: {link: geoms for link, geoms in shapes.items() if link not in first}}
