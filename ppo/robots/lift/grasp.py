"""How a gripper is to take hold of one object, and the pads that it does so with.

The gripper's frame has z the way that the fingers point, and x the line along which they close.
"""

from itertools import pairwise
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.gripper import PAD, Gripper
from ppo.robots.files.blueprint import COLLISION_GROUP
from ppo.robots.files.loose import LooseThing, cube, read_loose_thing
from ppo.robots.geometry.slicing import box_around_slice
from ppo.robots.geometry.solids import Solid, place_solid
from ppo.robots.geometry.vectors import Z

# These are shares of the gripper's widest gap.
USUAL_CUBE = 0.5
WIDEST_OBJECT = 0.85
NARROWEST_OBJECT = 0.15

# These are shares of the object's width.
OPEN_GAP = 2.0
AIMING_GAP = 1.5
"""The object is aimed at the middle of this gap. Beside a fixed jaw, that leaves a quarter of its width to spare."""
EMPTY_GAP = 0.5
"""Fingers that close to this have missed."""
ALIKE = 0.15
"""Two of the object's sides that differ by less are as good as each other."""

DEPTH = 0.25
MOST_DEPTH = 0.35
"""The fingers' tips go that share of the object's height past its middle, and a longer one at most this share."""
DEEPEST = 0.6
"""The object's top comes at most this share of the fingers' length in between them."""
RIGID = 0.9999
"""The greatest impedance that MuJoCo gives a constraint."""
SLICES = (0, PAD, 2 * PAD, 3 * PAD, 1, np.inf)
"""Where a jaw is cut into boxes, in its lengths from its tip."""


class Grasp(NamedTuple):
    """One gripper's hold on one object. Angles are [fingers]."""

    thing: LooseThing
    width: float
    """Of the object, across the fingers."""
    fits: Array
    """Whether the object may be taken across each of its own axes, [3]."""
    point: Array
    """Where the object's middle belongs, in the palm's frame."""
    open: Array
    touching: Array
    empty: Array
    lever: Array
    """The metres by which a unit of each finger's motion changes the gap."""


def plan_grasp(gripper: Gripper, wanted: float | str | None) -> Grasp:
    """The hold on what `ENV_KWARGS.object` has `wanted`. The fingers are left open."""
    angles, gaps = gripper.openings()
    widest = gaps[-1]
    if widest <= 0:
        raise InputError("the fingers' collision shapes leave no gap, even when they are open. Mend them in the file.")
    usual_side = float(f"{USUAL_CUBE * widest:.2g}")
    thing = read_loose_thing(wanted) if isinstance(wanted, str) else cube(wanted or usual_side)
    width = float(thing.sides[:2].min())
    narrowest = max(NARROWEST_OBJECT * widest, gaps[0] / EMPTY_GAP)
    if not narrowest <= width <= WIDEST_OBJECT * widest:
        raise InputError(
            f"ENV_KWARGS.object is {width:.3g} m across at its narrowest, and the fingers can take "
            f"{narrowest:.2g} to {WIDEST_OBJECT * widest:.2g}. Give one that fits, in metres."
        )

    def angles_for(share_of_width: float) -> Array:
        return np.array([np.interp(share_of_width * width, gaps, column) for column in angles.T])

    height = thing.sides[Z]
    pads = gripper.pads_at(angles_for(AIMING_GAP))
    point = pads.middle
    point[Z] -= min(DEPTH * height, DEEPEST * gripper.length - height / 2)
    point[Z] = max(point[Z], max(pads.first[1, Z], pads.second[1, Z]) - MOST_DEPTH * height)
    grasp = Grasp(
        thing=thing,
        width=width,
        fits=np.abs(thing.sides / width - 1) < ALIKE,
        point=gripper.axes @ point,
        open=angles_for(OPEN_GAP),
        touching=angles_for(1),
        empty=angles_for(EMPTY_GAP),
        lever=(gaps[-1] - gaps[0]) / np.abs(gripper.wide - gripper.shut) / len(gripper.fingers),
    )
    gripper.robot.set_angles(gripper.fingers, grasp.open)
    return grasp


def fit_pads(gripper: Gripper, grasp: Grasp) -> None:
    """Put a stack of boxes in place of each jaw's collision shapes, square to the object as the jaws touch it.

    A mesh collides as its convex hull, which may fill the space between the jaws. Boxes also hold at several points.
    A finger that follows another is made to do so rigidly, or a light one would give way.
    """
    robot = gripper.robot
    model = robot.model
    in_spec = {geom.id: geom for geom in robot.spec.geoms}
    robot.set_angles(gripper.fingers, grasp.touching)
    for jaw in gripper.jaws:
        links = model.body_weldid[model.geom_bodyid[jaw.geoms]]
        for link in np.unique(links).tolist():
            _add_boxes(gripper, link, gripper.edges_of(np.array(jaw.geoms)[links == link].tolist()))
        for geom in jaw.geoms:
            in_spec[geom].contype = 0
            in_spec[geom].conaffinity = 0
    robot.set_angles(gripper.fingers, grasp.open)

    fingers_joints = robot.joints_of(gripper.links)
    for tie in robot.spec.equalities:
        if tie.name1 in fingers_joints:
            tie.solimp[:2] = RIGID


def _add_boxes(gripper: Gripper, link: int, edges: Array) -> None:
    """Give a link a box around each slice of these edges, which are in the gripper's frame."""
    robot = gripper.robot
    to_world = robot.data.xmat[gripper.palm].reshape(3, 3) @ gripper.axes
    orientation = np.zeros(4)
    mujoco.mju_mat2Quat(orientation, (robot.data.xmat[link].reshape(3, 3).T @ to_world).ravel())
    cuts = np.maximum(edges[..., Z].max() - gripper.length * np.array(SLICES), edges[..., Z].min())
    for high, low in pairwise(cuts):
        box = box_around_slice(edges, low, high)
        if box is None or np.ptp(box, axis=0).min() < 1e-5:
            continue
        middle = robot.data.xpos[gripper.palm] + to_world @ box.mean(axis=0)
        geom = robot.spec.body(robot.link_name(link)).add_geom(contype=1, conaffinity=1, group=COLLISION_GROUP, mass=0)
        place_solid(robot.spec, geom, Solid(np.ptp(box, axis=0) / 2, robot.point_in_link(link, middle), orientation))
