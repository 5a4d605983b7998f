"""A walker's picture: the camera follows it, and an arrow above it shows its command."""

from itertools import cycle

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.robot import BASE, Robot
from ppo.robots.geometry.rotations import rotated
from ppo.robots.geometry.vectors import X, Y, Z
from ppo.robots.scenes.view import Mark, View
from ppo.robots.task.description import captions, room_for_captions
from ppo.robots.walk.description import describe_facing, describe_wheels
from ppo.robots.walk.task import Walk

# The view is that many times the hips' height across, or this many times the robot's span or height if that is more.
SIZE_IN_HEIGHTS = 2
SIZE_IN_SPANS = 1.4

AIM_HEIGHT = 0.4
"""The camera aims this share of the view's size above the ground."""
ARROW_CLEARANCE = 0.3
"""The arrow floats this share of the hips' height above the robot."""
BLUE = (0.1, 0.5, 1, 1)
PHASE_COLOURS = {
    "red": (1, 0, 0, 1),
    "green": (0, 0.8, 0, 1),
    "yellow": (1, 0.9, 0, 1),
    "purple": (0.6, 0, 1, 1),
    "white": (1, 1, 1, 1),
    "black": (0, 0, 0, 1),
}
"""The colours of the groups of feet that lift together, in the order in which they lift."""
SHADE = (0, 0, 0, 0.5)
KEYS = "Arrows: go and turn. A, D: sideways. Space: stop"

_LEVEL = (1, 1, 0)
"""A vector times this loses its z, and a command its turn."""


def walk_view(walk: Walk) -> View:
    """The view of a task's first robot."""
    # `walk.robot` stays in its resting pose, with its base at the origin. The simulation is `walk.engine`.
    tallness = walk.stance.base_above_ground + _top_of(walk.robot)
    size = max(SIZE_IN_HEIGHTS * walk.height, SIZE_IN_SPANS * max(walk.robot.longest_span, tallness))
    position = walk.engine.qpos[0, walk.base.position]
    # On steps, the camera rises with the robot. On a floor it stays level, so that a fall shows.
    ground = position[Z] - walk.stance.base_above_ground if walk.land else walk.roughness / 2
    centre = np.array([position[X], position[Y], ground + AIM_HEIGHT * size])

    marks = _command_arrow(walk, _above_robot(walk), size)
    marks += [_spot_under(walk, foot, size) for foot in walk.feet[0]]

    motion = np.array([walk.velocity[0, X], walk.velocity[0, Y], walk.spin[0, Z]])
    lines = [_caption("Command:", walk.command[0]), _caption("Doing:", motion)]
    return View(size=size, centre=centre, marks=marks, captions=lines, keys=KEYS)


def anatomy_view(walk: Walk) -> View:
    """The view of a robot that has just been reset, with an arrow forwards and a colour under each foot."""
    view = walk_view(walk)
    forwards = np.array([view.size, 0, 0])
    marks = [_arrow(_above_robot(walk), forwards, view.size)]

    groups = []
    for phase, colour in zip(np.unique(walk.phases), cycle(PHASE_COLOURS)):
        feet = np.flatnonzero(walk.phases == phase)
        marks += [_spot_under(walk, walk.feet[0, foot], view.size, PHASE_COLOURS[colour]) for foot in feet]
        names = ", ".join(walk.foot_names[foot] for foot in feet)
        groups.append(f"{colour} at {phase:.2g}: {names}")

    origin_of = walk.settings.origin_of
    of_feet = f"Feet ({origin_of('feet')}) and phases ({origin_of('phases')}): {'; '.join(groups)}"
    of_wheels = f"Wheels: {describe_wheels(walk)}"
    texts = [f"Arrow: forward, {describe_facing(walk)}", of_wheels if walk.stance.wheels else of_feet]
    return room_for_captions(view._replace(marks=marks, captions=captions(walk, texts)))


def _arrow(start: Array, span: Array, size: float) -> Mark:
    """A blue arrow from `start` along the [3] vector `span`, in a view of this size."""
    radius = size / 50
    return Mark(start, radii=(radius, radius, radius), colour=BLUE, tip=start + span)


def _above_robot(walk: Walk) -> Array:
    """Where an arrow over the first robot begins, [3]."""
    rise = _top_of(walk.robot) + ARROW_CLEARANCE * walk.height
    return walk.engine.qpos[0, walk.base.position] + np.array([0, 0, rise])


def _top_of(robot: Robot) -> float:
    """How high above its base a resting robot ends, going by the box around each shape."""
    shapes = robot.model.geom_bodyid >= BASE
    middles, half_sides = np.hsplit(robot.model.geom_aabb[shapes], 2)
    ups = robot.data.geom_xmat[shapes].reshape(-1, 3, 3)[:, Z]
    tops = robot.data.geom_xpos[shapes, Z] + np.vecdot(ups, middles) + np.vecdot(np.abs(ups), half_sides)
    return float(tops.max(initial=0))


def _command_arrow(walk: Walk, start: Array, size: float) -> list[Mark]:
    """An arrow along the commanded velocity, as long as the view at top speed, or none if that velocity is 0."""
    in_base_frame = walk.command[0] * _LEVEL * size / walk.top_speed
    in_world = rotated(in_base_frame, walk.engine.qpos[0, walk.base.orientation])
    if not in_world.any():
        return []
    return [_arrow(start, in_world * _LEVEL, size)]


def _spot_under(walk: Walk, foot: Array, size: float, colour: tuple[float, float, float, float] = SHADE) -> Mark:
    """A spot on the ground, which shows whether a foot is in the air. True shadows would double a frame's time."""
    place = np.append(foot[[X, Y]], walk.level_under(foot[None]))
    radius = size / 20
    thickness = size / 300
    return Mark(place, radii=(radius, radius, thickness), colour=colour)


def _caption(heading: str, motion: Array) -> str:
    forwards, left, turn = motion
    return f"{heading} {forwards:+.2f} m/s forwards, {left:+.2f} left, {turn:+.2f} rad/s"
