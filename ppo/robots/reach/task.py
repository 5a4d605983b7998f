"""A batch of arms: their targets, and the arrays that their terms read.

A term is a function that gives one reward or observation. Each array has a row for each arm, and `rows` are the numbers
of some arms. `target` is the place for the hand, while `targets` are the angles that the motors pull towards.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.robots.anatomy.arm import are_fair_targets
from ppo.robots.geometry.vectors import lengths
from ppo.robots.reach.atlas import always_colliding, draw_atlas
from ppo.robots.reach.settings import ReachSettings
from ppo.robots.reach.terms import TERMS
from ppo.robots.task import Report
from ppo.robots.task.arm import ArmTask
from ppo.robots.task.settings import three_numbers

MOST_DRAWS = 1000
"""An arm that collides, or has its hand out of place, in this many random poses in a row is refused."""


class Reach(ArmTask):
    """A batch of arms, each of which brings its hand to a target. `kwargs` are the `ReachSettings`."""

    usual_terms = TERMS
    settings_class = ReachSettings
    settings: ReachSettings
    remembered = ("target",)

    def prepare(self) -> None:
        """Make the array of targets, and the atlas."""
        super().prepare()
        self.tolerance = self.settings.tolerance
        self.ranges = self.arm.ranges.clip(*self.target_limits)
        """The lowest and highest angles of the poses that targets are drawn from, [2, joints]."""
        self.target = np.zeros((self.num_envs, 3))
        """Where each hand should go."""
        self.atlas = draw_atlas(self.scene, self.arm, hand_site=self._hand_site, ranges=self.ranges, levers=self.levers)

    def place(self, rows: Array, options: Mapping[str, Any]) -> None:
        """Give these arms random targets or the option "target"."""
        engine = self.engine
        start = engine.qpos[rows]  # A copy, to put back, since drawing targets moves the arms.
        target = three_numbers(options, "target")
        if target is None:
            self.move_anywhere(rows)
            self.target[rows] = engine.sites[rows, self._hand_site]
        else:
            self.target[rows] = target
        engine.qpos[rows] = start

    def sense(self, restarted: Array) -> None:
        """Measure how far each hand is from its target."""
        super().sense(restarted)
        self.distance = lengths(self.target - self.hand)
        self.way = self.atlas.poses_for(self.target) - self.angles
        """How far each joint is from the atlas's pose for the target."""

    def report(self) -> Report:
        """Report the distances, and whether each is within the tolerance."""
        return Report({"distance": self.distance}, is_success=self.distance < self.tolerance)

    def move_anywhere(self, rows: Array) -> None:
        """Put these arms in random poses in which they touch nothing, and their hands are at fair targets."""
        low, high = self.ranges
        waiting = rows
        for _ in range(MOST_DRAWS):
            angles = self.np_random.uniform(low, high, (len(waiting), len(self.joints)))
            self.scene.robot.angles.write(self.engine.qpos, waiting, angles)
            self.obey_ties(waiting)
            is_free = ~self.engine.overlaps(waiting)
            places = self.engine.sites[waiting, self._hand_site]
            is_fair = are_fair_targets(places, shoulder=self.arm.shoulder, floor=self.floor, reach=self.reach)
            waiting = waiting[~(is_free & is_fair)]
            if len(waiting) == 0:
                return
        raise always_colliding()
