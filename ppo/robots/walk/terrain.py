"""The ground that `ENV_KWARGS.terrain` asks for, and where on it each robot starts."""

import os
from typing import NamedTuple

import mujoco
import numpy as np

from ppo.base import Array, InputError, did_you_mean, expanded
from ppo.robots.anatomy.stance import Stance
from ppo.robots.files.scenery import read_scenery
from ppo.robots.geometry.solids import Solid
from ppo.robots.geometry.vectors import Z
from ppo.robots.scenes import Ground
from ppo.robots.scenes.landscapes import BUILDERS, Kind, Scale, landscape
from ppo.robots.scenes.overhead import boxes_around, without_overhead
from ppo.robots.scenes.relief import Relief
from ppo.robots.walk.settings import WalkSettings

# These are shares of the hips' height.
STEP_HEIGHT = 0.38
BIPED_STEP_HEIGHT = 0.12
WHEELS_STEP_HEIGHT = 0.1
HIGHEST_STEP = 1.0
"""A higher one was meant in centimetres."""
ROOM_ON_A_LANDING = 1.6
"""A landing is this much longer than the feet are apart."""
CELL = 1 / 16
"""The side of a cell in the map of heights."""

CHANCE_TO_FACE_ANYWHERE = 0.25
ASKEW = 0.4
"""The other robots start facing the steps, to within this many radians."""


class Starts(NamedTuple):
    """Where some robots begin."""

    places: Array
    """[robots, 2]."""
    headings: Array
    """The radians from x, to the left, [robots]."""

    @property
    def orientations(self) -> Array:
        """Their quaternions, [robots, 4]."""
        halves = self.headings / 2
        return np.column_stack([np.cos(halves), np.zeros((len(halves), 2)), np.sin(halves)])


class Terrain:
    """Any ground but a plain floor: kinds that are built to a robot's size, or the fixed shapes of a file."""

    def __init__(self, settings: WalkSettings, stance: Stance) -> None:
        _check_settings(settings, stance)
        self.step_height = highest_step(settings, stance)
        feet_apart = float(np.ptp(stance.soles, axis=0).max())
        self.scale = Scale(stance.hip_height, landing=feet_apart + ROOM_ON_A_LANDING * stance.hip_height)
        self.kinds = _kinds_among(settings.terrain)
        """It is empty for a file."""
        self.left_out = 0
        """The number of a file's shapes that are overhead."""
        cell = CELL * stance.hip_height
        if self.kinds:
            solids, self._landings = landscape(self.kinds, self.scale, self.step_height)
            self.ground = Ground(solids=solids)
        else:
            self.ground = _on_a_floor(read_scenery(expanded(settings.terrain[0])), cell)
            shapes = len(self.ground.solids)
            self.ground = without_overhead(self.ground, stance.hip_height)
            self.left_out = shapes - len(self.ground.solids)
        self.relief = Relief(self.ground, cell)

    def starts(self, levels: Array, rng: np.random.Generator) -> Starts:
        """A start for a robot on each of these levels. In a file's ground all start at the origin, facing along x."""
        count = len(levels)
        if not self.kinds:
            return Starts(np.zeros((count, 2)), np.zeros(count))
        places = self._landings[rng.integers(len(self.kinds), size=count), levels, rng.integers(2, size=count)]
        towards_steps = np.pi * rng.integers(2, size=count) + rng.uniform(-ASKEW, ASKEW, count)
        faces_anywhere = rng.random(count) < CHANCE_TO_FACE_ANYWHERE
        return Starts(places, np.where(faces_anywhere, rng.uniform(-np.pi, np.pi, count), towards_steps))


def terrain_of(settings: WalkSettings, stance: Stance) -> Terrain | None:
    """The settings' terrain, or None for a plain floor."""
    return None if settings.is_flat else Terrain(settings, stance)


def highest_step(settings: WalkSettings, stance: Stance) -> float:
    """The metres of the highest step that a robot is to climb."""
    share = WHEELS_STEP_HEIGHT if stance.wheels else BIPED_STEP_HEIGHT if stance.is_biped else STEP_HEIGHT
    return settings.step_height or share * stance.hip_height


def _check_settings(settings: WalkSettings, stance: Stance) -> None:
    if settings.roughness:
        raise InputError("ENV_KWARGS has both terrain and roughness. Leave one out.")
    if settings.engine != "mujoco":
        raise InputError("ENV_KWARGS.terrain is built only in MuJoCo. Leave out the engine, or set terrain to flat.")
    highest = HIGHEST_STEP * stance.hip_height
    if settings.step_height and settings.step_height > highest:
        raise InputError(
            f"ENV_KWARGS.step_height is {settings.step_height:g}, and the hips are {stance.hip_height:.2g} m up. "
            f"Give at most {highest:.2g}, in metres."
        )


def _kinds_among(names: list[str]) -> list[Kind]:
    """The kinds that the setting names, or none if it names a file. Anything else is refused."""
    unknown = [name for name in names if name not in BUILDERS]
    if not unknown:
        return [kind for kind in BUILDERS if kind in names]
    if not os.path.isfile(expanded(unknown[0])):
        hint = did_you_mean(unknown[0], list(BUILDERS))
        raise InputError(
            f'ENV_KWARGS.terrain: "{unknown[0]}" is no file, and none of {", ".join(BUILDERS)}.{hint} Correct it.'
        )
    if len(names) > 1:
        raise InputError(f"ENV_KWARGS.terrain lists the file {unknown[0]} beside other ground. Give a file alone.")
    return []


def _on_a_floor(solids: list[Solid], cell: float) -> Ground:
    """A file's shapes, with its highest plane as the floor.

    A file with none gets one: below its shapes if the robot starts on one that is not overhead, and otherwise at 0.
    """
    levels = [float(solid.position[Z]) for solid in solids if solid.kind == mujoco.mjtGeom.mjGEOM_PLANE]
    others = [solid for solid in solids if solid.kind != mujoco.mjtGeom.mjGEOM_PLANE]
    if levels:
        return Ground(level=max(levels), solids=others)

    boxes = boxes_around(Ground(solids=others))
    is_underfoot = ((boxes[:, 0] <= cell) & (boxes[:, 1, :] >= [0, 0, -np.inf])).all(axis=1)
    return Ground(level=float(boxes[:, 0, Z].min()) if is_underfoot.any() else 0.0, solids=others)
