"""Warn when a simulation blows up, and stop the run if too many do to learn the task from the rest.

A simulation blows up when its physics goes unstable, and its speeds become huge or NaN.
"""

import sys

from ppo.base import Array, RunError

FEW_BLOW_UPS = 10
HOPELESS_SHARE = 0.25
"""More than a few blow-ups stop the run at once, if they are over this share of all steps."""
SPARE_BLOW_UPS = 1000
STEPS_A_BLOW_UP = 1000
"""Beyond the spare ones, a run stops if more than one step in this many blows up."""
REMEDY = "Lower ENV_KWARGS.stiffness, or raise ENV_KWARGS.armature"


class BlowUpCounter:
    """A count of a batch's steps, and of those in which a simulation blew up."""

    def __init__(self) -> None:
        self._steps = 0
        self._blow_ups = 0

    def count(self, is_broken: Array) -> None:
        """Count one step of each simulation. `is_broken` says which of them blew up in it."""
        self._steps += len(is_broken)
        if not is_broken.any():
            return
        if self._blow_ups == 0:
            print(f"Warning: the simulation blew up, which ended an episode. {REMEDY}.", file=sys.stderr)
        self._blow_ups += int(is_broken.sum())

        is_hopeless = self._blow_ups > max(FEW_BLOW_UPS, HOPELESS_SHARE * self._steps)
        is_frequent = self._blow_ups > SPARE_BLOW_UPS + self._steps / STEPS_A_BLOW_UP
        if is_hopeless or is_frequent:
            raise RunError(f"the simulation keeps blowing up. {REMEDY}")
