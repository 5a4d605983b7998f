"""Slopes, stairs and blocks, sized by a robot. They are the same each time.

Each kind has a band of the world to itself, and gets harder along x, level by level. Stairs and slopes are ridges that
run along y: up, a landing, down, and a landing on the floor. So a robot meets no wall, whichever way it goes.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from ppo.base import Array
from ppo.robots.geometry.solids import Solid

Kind = Literal["flat", "slopes", "stairs", "blocks"]

LEVELS = 10
EASIEST_SHARE = 0.25
EASIER_LEVELS = 6
"""After these, each level has steps of the whole height."""

# These lengths are in hips' heights.
HALF_BAND = 60
"""From the middle of a band to its edge, which is farther than a robot gets in an episode."""
TREADS = (0.8, 1.25)
BLOCK_SIDES = (1.5, 4.0)
FIELD = 16
"""The side of the square that one level's blocks lie in."""

STEPS_IN_A_FLIGHT = 7
BLOCKS_IN_A_FIELD = 14
LOWEST_BLOCK = 0.4
"""As a share of its level's step."""


class Scale(NamedTuple):
    """The lengths of a robot that its ground is built to, in metres."""

    hip_height: float
    landing: float
    """The length of level ground on which it can start."""


class Stretch(NamedTuple):
    """One level of one kind, which begins with a landing around x = 0."""

    solids: list[Solid]
    length: float
    """Along x, to the middle of the next landing on the floor."""
    top_landing: float
    """The x of the middle of its other landing, or 0 if it has none."""

    def moved(self, x: float, y: float) -> list[Solid]:
        """Its solids, with the first landing at this place."""
        return [solid._replace(position=solid.position + np.array([x, y, 0])) for solid in self.solids]


class Landscape(NamedTuple):
    """All the levels of some kinds."""

    solids: list[Solid]
    landings: Array
    """The x and y of two places to start from in each, [kinds, levels, 2, 2]."""


def landscape(kinds: list[Kind], scale: Scale, step_height: float) -> Landscape:
    """A band of each kind, whose hardest levels have this `step_height`."""
    solids = []
    landings = np.zeros((len(kinds), LEVELS, 2, 2))
    for band, kind in enumerate(kinds):
        rng = np.random.default_rng(0)
        x = 0.0
        y = band * 3 * HALF_BAND * scale.hip_height
        for level in range(LEVELS):
            share = float(np.interp(level, (0, EASIER_LEVELS), (EASIEST_SHARE, 1)))
            stretch = BUILDERS[kind](scale, share * step_height, rng)
            solids += stretch.moved(x, y)
            landings[band, level] = [[x, y], [x + stretch.top_landing, y]]
            x += stretch.length
    return Landscape(solids, landings)


def _flat(scale: Scale, step: float, rng: np.random.Generator) -> Stretch:
    return Stretch([], length=0, top_landing=0)


def _stairs(scale: Scale, step: float, rng: np.random.Generator) -> Stretch:
    """A flight up and a flight down, each with treads of its own."""
    tread_up, tread_down = scale.hip_height * rng.uniform(*TREADS, 2)
    foot = scale.landing / 2
    far_foot = foot + (STEPS_IN_A_FLIGHT - 1) * (tread_up + tread_down) + scale.landing
    solids = []
    for number in range(STEPS_IN_A_FLIGHT):
        solids.append(_ridge(scale, foot + number * tread_up, far_foot - number * tread_down, (number + 1) * step))
    return Stretch(solids, length=far_foot + scale.landing / 2, top_landing=solids[-1].position[0])


def _slopes(scale: Scale, step: float, rng: np.random.Generator) -> Stretch:
    """A ramp up and a ramp down, which rise by one step in each hips' height."""
    run = STEPS_IN_A_FLIGHT * scale.hip_height
    rise = STEPS_IN_A_FLIGHT * step
    top = scale.landing / 2 + run
    plateau = _ridge(scale, top, top + scale.landing, rise)
    up = _ramp(scale, middle=top - run / 2, run=run, rise=rise)
    down = _ramp(scale, middle=top + scale.landing + run / 2, run=run, rise=-rise)
    return Stretch([up, plateau, down], length=2 * (run + scale.landing), top_landing=plateau.position[0])


def _blocks(scale: Scale, step: float, rng: np.random.Generator) -> Stretch:
    """Slabs that lie anyhow on the floor, clear of the landings."""
    field = FIELD * scale.hip_height
    margin = scale.landing / 2 + max(BLOCK_SIDES) * scale.hip_height / np.sqrt(2)
    solids = []
    for _ in range(BLOCKS_IN_A_FIELD):
        height = step * rng.uniform(LOWEST_BLOCK, 1)
        sides = scale.hip_height * rng.uniform(*BLOCK_SIDES, 2)
        x, y = field * rng.random(2) + [margin, -field / 2]
        half_turn = rng.uniform(0, np.pi / 2)
        orientation = np.array([np.cos(half_turn), 0, 0, np.sin(half_turn)])
        # Half of it is under the floor, so that a foot which sinks in is pushed up and not through.
        solids.append(Solid(np.append(sides / 2, height), np.array([x, y, 0]), orientation))
    return Stretch(solids, length=field + 2 * margin, top_landing=0)


def _ridge(scale: Scale, start: float, end: float, height: float) -> Solid:
    """A box across the band, from one x to another. It reaches as far below the floor as above."""
    size = np.array([(end - start) / 2, HALF_BAND * scale.hip_height, height])
    return Solid(size, position=np.array([(start + end) / 2, 0, 0]))


def _ramp(scale: Scale, *, middle: float, run: float, rise: float) -> Solid:
    """A tilted box across the band, whose top has its lower end on the floor."""
    angle = np.arctan2(rise, run)
    half_thickness = scale.hip_height / 2
    normal = np.array([-np.sin(angle), 0, np.cos(angle)])
    return Solid(
        size=np.array([np.hypot(run, rise) / 2, HALF_BAND * scale.hip_height, half_thickness]),
        position=np.array([middle, 0, abs(rise) / 2]) - half_thickness * normal,
        orientation=np.array([np.cos(angle / 2), 0, -np.sin(angle / 2), 0]),
    )


BUILDERS: dict[Kind, Callable[[Scale, float, np.random.Generator], Stretch]] = {
    "flat": _flat,
    "slopes": _slopes,
    "stairs": _stairs,
    "blocks": _blocks,
}
"""What builds one level of each kind, from the robot's scale and the height of a step."""
