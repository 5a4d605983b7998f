"""How each robot moves between a terrain's levels in training: up when it succeeds, and down when it does not."""

from typing import ClassVar

import numpy as np

from ppo.base import Array
from ppo.robots.scenes.landscapes import EASIER_LEVELS, LEVELS

GOOD_ERROR = 0.35
BAD_ERROR = 0.6
"""A robot goes up if it missed under that share of the way that it was asked to go, and down if over this one."""
LEAST_WAY = 3
"""An episode that asked for fewer hips' heights than this never left its landing, and shows nothing."""


def level_changes(*, has_fallen: Array, asked: Array, missed: Array) -> Array:
    """1, 0 or -1 for each episode, from the ways that it was `asked` to go and `missed`, in hips' heights."""
    has_tried = asked > LEAST_WAY
    goes_down = has_fallen | (has_tried & (missed > BAD_ERROR * asked))
    goes_up = has_tried & (missed < GOOD_ERROR * asked)
    return np.where(goes_down, -1, goes_up.astype(int))


class Ladder:
    """The level of a terrain that each of a batch's robots is on. Outside training, each episode is on a hard one."""

    remembered: ClassVar[tuple[str, ...]] = ("levels", "changes", "asked", "is_earned")

    def __init__(self, robots: int) -> None:
        self.levels = np.zeros(robots, int)
        """The level that each robot's episode began on."""
        self.changes = np.zeros(robots, int)
        """How each would change if its episode ended now."""
        self.asked = np.zeros(robots)
        """The hips' heights that each episode has asked for so far."""
        self.is_earned = np.zeros(robots, bool)

    def begin_training(self) -> None:
        """Put every robot on the easiest level, from which it has to earn the others."""
        self.is_earned[:] = True
        self.levels[:] = 0
        self.changes[:] = 0

    def judge(self, *, has_fallen: Array, asked: Array, missed: Array) -> None:
        """Count a step that `asked` for so many hips' heights. `missed` are those of the whole episode."""
        self.asked += asked
        self.changes = level_changes(has_fallen=has_fallen, asked=self.asked, missed=missed)

    def next_levels(self, rows: Array, rng: np.random.Generator) -> Array:
        """Begin an episode in these rows. A robot that has passed the last level goes to any, so none is forgotten."""
        earned = self.levels[rows] + self.changes[rows]
        if self.is_earned.any():
            self.levels[rows] = np.where(earned < LEVELS, np.maximum(earned, 0), rng.integers(LEVELS, size=len(rows)))
        else:
            self.levels[rows] = rng.integers(EASIER_LEVELS, LEVELS, size=len(rows))
        self.changes[rows] = 0
        self.asked[rows] = 0
        return self.levels[rows]
