"""Where an arm can take an object from its table, and where it can hold one, with a pose for each place.

The places are a grid around the shoulder: bearings by distances by heights. All the poses are reached from one by
small steps, so that the way from any to any other keeps the gripper pointing down.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppo.base import Array, InputError
from ppo.robots.anatomy.arm import Arm
from ppo.robots.geometry.vectors import X, Y, Z, lengths, squares
from ppo.robots.lift.kinematics import TURN_WEIGHT, Chain, joint_moves, without_rolling

# Distances and heights are in reaches, and the heights are above that of the object on the table.
BEARINGS = np.linspace(-0.92 * np.pi, 0.92 * np.pi, 21)
"""From that of the home pose. The gap behind keeps the two ways round apart."""
DISTANCES = np.linspace(0.15, 1.05, 19)
HEIGHTS = np.array([0, 0.12, 0.24, 0.36])
STEEPEST_TILTS = np.array([0.4, 0.5, 0.9, 0.9])
"""The most radians by which the gripper may point away from straight down, at each height."""
HOME_DISTANCE = 0.55
HOME_HEIGHT = 0.2
NEAR_ENOUGH = 0.005
"""A pose counts if it brings the hand within this share of the reach of its place."""
CLEAR_OF_LIMITS = 0.15
"""The radians that a pose keeps from each limit, so that there is room to correct it."""

HOME_TRIES = 256
SEARCH_STEPS = 30
LARGEST_STEP = 0.3
"""The most radians that a joint turns in one step of a search, since the slopes hold only nearby."""
DOWN = np.array([0.0, 0, -1])


class Atlas(NamedTuple):
    """Places for the hand, [places, 3], each with a pose, [places, chain], and the way that the fingers then point."""

    places: Array
    poses: Array
    pointing: Array

    def nearest(self, points: Array) -> Array:
        """The number of the place that is nearest to each point. A point's own square is the same for every place."""
        return (squares(self.places) - 2 * points @ self.places.T).argmin(axis=1)


class Workspace(NamedTuple):
    """An atlas, and the cells of its grid that have a pose at every corner. A cell is its first corner's [3] index."""

    atlas: Atlas
    on_table: Array
    in_air: Array
    grid: Array
    """The place of every corner, with or without a pose, [bearings, distances, heights, 3]."""

    def poses_on_table(self, count: int, rng: np.random.Generator) -> Array:
        """Random places and quaternions for the object, [count, 7]: spread evenly over the table, and turned anyhow."""
        places = self._places_in(self.on_table, rng.random((count, 3)) * (1, 1, 0), rng)
        half_turns = rng.uniform(0, np.pi, count)
        return np.column_stack([places, np.cos(half_turns), np.zeros((count, 2)), np.sin(half_turns)])

    def places_in_air(self, count: int, rng: np.random.Generator) -> Array:
        """Random targets, [count, 3]."""
        return self._places_in(self.in_air, rng.random((count, 3)), rng)

    def _places_in(self, cells: Array, shares: Array, rng: np.random.Generator) -> Array:
        areas = DISTANCES[cells[:, 1]]
        chosen = rng.choice(cells, size=len(shares), p=areas / areas.sum())
        places = np.zeros_like(shares)
        for corner in np.ndindex(2, 2, 2):
            weights = np.where(corner, shares, 1 - shares).prod(axis=1)
            places += weights[:, None] * self.grid[tuple((chosen + corner).T)]
        return places


class Survey:
    """The search for an arm's poses. `ranges` are its [2, chain] limits, and `rest` is the object's height at rest."""

    def __init__(self, chain: Chain, arm: Arm, *, ranges: Array, radians: Array, rest: float) -> None:
        self._chain = chain
        self._arm = arm
        self._rest = rest
        margin = np.minimum(CLEAR_OF_LIMITS * radians, np.ptp(ranges, axis=0) / 4)
        self._ranges = ranges + np.array([margin, -margin])
        self.home = self._find_home()
        """A pose with the gripper pointing down over the table, and each joint far from its limits."""

    def workspace(self, are_free: Callable[[Array], Array]) -> Workspace:
        """The grid's poses, among those in which the arm touches nothing. `are_free` says so of [poses, chain]."""
        to_home = self._chain.hands_at(self.home[None]).place[0] - self._arm.shoulder
        start = np.array([np.arctan2(to_home[Y], to_home[X]), HOME_DISTANCE, HOME_HEIGHT])
        ends = np.stack(np.meshgrid(start[0] + BEARINGS, DISTANCES, HEIGHTS, indexing="ij"), axis=-1)
        shape = ends.shape[:-1]
        ends = ends.reshape(-1, 3)

        poses = np.tile(self.home, (len(ends), 1))
        for share in np.linspace(0, 1, SEARCH_STEPS):
            poses = self._step(poses, self._place_of(start + share * (ends - start)), TURN_WEIGHT)
        places = self._place_of(ends)
        poses = self._settle(poses, places)

        hands = self._chain.hands_at(poses)
        is_there = lengths(hands.place - places) < NEAR_ENOUGH * self._arm.reach
        is_steep = hands.pointing.reshape(*shape, 3) @ DOWN > np.cos(STEEPEST_TILTS)
        is_kept = is_there & is_steep.ravel()
        is_kept[is_kept] = are_free(poses[is_kept])

        cells = _whole_cells(is_kept.reshape(shape))
        on_table = cells[cells[:, 2] == 0]
        in_air = cells[cells[:, 2] > 0]
        if not (len(on_table) and len(in_air)):
            raise _cannot_point_down()
        atlas = Atlas(places[is_kept], poses[is_kept], hands.pointing[is_kept])
        return Workspace(atlas, on_table, in_air, grid=places.reshape(*shape, 3))

    def _find_home(self) -> Array:
        """The least awkward of many poses that are each searched for from a random one."""
        rng = np.random.default_rng(0)
        low, high = self._ranges
        poses = rng.uniform(low, high, (HOME_TRIES, len(low)))
        to_hands = self._chain.hands_at(poses).place - self._arm.shoulder
        bearings = np.arctan2(to_hands[:, Y], to_hands[:, X])
        places = self._place_of(np.column_stack(np.broadcast_arrays(bearings, HOME_DISTANCE, HOME_HEIGHT)))
        for _ in range(SEARCH_STEPS):
            poses = self._step(poses, places, TURN_WEIGHT)
        poses = self._settle(poses, places)

        # Each then goes as near to the middle of the ranges as it can, while it keeps its distance and its height.
        middle = (low + high) / 2
        for _ in range(SEARCH_STEPS):
            poses += 0.2 * (middle - poses)
            to_hands = self._chain.hands_at(poses).place - self._arm.shoulder
            bearings = np.arctan2(to_hands[:, Y], to_hands[:, X])
            places = self._place_of(np.column_stack(np.broadcast_arrays(bearings, HOME_DISTANCE, HOME_HEIGHT)))
            poses = self._step(poses, places, TURN_WEIGHT)
        poses = self._settle(poses, places)

        hands = self._chain.hands_at(poses)
        tilts = np.arccos((hands.pointing @ DOWN).clip(-1, 1))
        is_fit = (lengths(hands.place - places) < NEAR_ENOUGH * self._arm.reach) & (tilts < STEEPEST_TILTS.max())
        if not is_fit.any():
            raise _cannot_point_down()
        awkwardness = squares((poses - middle) / (high - low)) + tilts - hands.elbow / self._arm.reach
        return poses[np.where(is_fit, awkwardness, np.inf).argmin()]

    def _place_of(self, around: Array) -> Array:
        """Places in the world, [places, 3], from their bearings, distances and heights."""
        bearings, distances, heights = around.T
        reach = self._arm.reach
        places = self._arm.shoulder + reach * distances[:, None] * np.column_stack(
            [np.cos(bearings), np.sin(bearings), np.zeros(len(around))]
        )
        places[:, Z] = self._rest + reach * heights
        return places

    def _settle(self, poses: Array, places: Array) -> Array:
        """End a search. Where the gripper cannot point straight down at its place, it gives that up for the place."""
        for turn_weight in np.linspace(TURN_WEIGHT, 0, SEARCH_STEPS // 2) ** 2 / TURN_WEIGHT:
            poses = self._step(poses, places, turn_weight)
        return poses

    def _step(self, poses: Array, places: Array, turn_weight: float) -> Array:
        hands = self._chain.hands_at(poses)
        spins = without_rolling(hands)
        turn = np.cross(hands.pointing, DOWN)
        low, high = self._ranges
        is_free = np.ones((*poses.shape, 1), bool)
        for _ in range(2):  # The second time, the others make up for a joint that is against its limit.
            moves = joint_moves(
                hands.motions * is_free,
                spins * is_free,
                move=places - hands.place,
                turn=turn,
                reach=self._arm.reach,
                turn_weight=turn_weight,
            )
            is_free[((poses <= low) & (moves < 0)) | ((poses >= high) & (moves > 0))] = False
        moves /= np.maximum(np.abs(moves).max(axis=1, keepdims=True) / LARGEST_STEP, 1)
        return np.clip(poses + moves, *self._ranges)


def _whole_cells(is_kept: Array) -> Array:
    """The index of the first corner of each cell whose eight corners are all kept, [cells, 3]."""
    windows = np.lib.stride_tricks.sliding_window_view(is_kept, (2, 2, 2))
    return np.argwhere(windows.all(axis=(3, 4, 5)))


def _cannot_point_down() -> InputError:
    return InputError(
        "the arm cannot point its fingers down at its table without touching anything. "
        "Check its joints' limits and its collision shapes, and that z is up."
    )
