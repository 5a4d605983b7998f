"""How slow a task is, and what follows from that: how long an action is held, and how far the returns look ahead.

Where a step changes little, one step's noise has next to no effect, and 100 steps are no time at all. The quantities
here are in octaves: 0 leaves things as they are, 1 doubles them, and 2 makes them four times as long.
"""

import math

import numpy as np

from ppo.base import Array, Snapshot
from ppo.memory import Rollout
from ppo.spaces import numbers_of

WANTED_CHANGE = 0.25
"""How far a typical observation should move while an action is held, in its own standard deviations."""
MOST_SLOWNESS = 2.0
"""An action is held for at most four steps, because the saved policy acts at every step."""
LEAST_SHARE = 0.05
"""The least weight of the newest rollout in the slowness."""
SWITCH_MARGIN = 0.7
"""How far the slowness must be from the hold's octave to change it. A change drops the rollouts that are reused."""
FEWEST_CHOICES_IN_EPISODE = 32
FEWEST_CHOICES_IN_ROLLOUT = 8
"""A hold must leave an episode, and each row of a rollout, this many choices of an action."""
LAST_PROGRESS_WITH_HOLD = {4: 0.8, 2: 0.9}
"""The share of the run after which each hold is given up, so that training ends as the policy will be used."""
WHITE_REWARD_CHANGE = 1.3
"""Where the reward changes by more of its deviations than this with each new action, no action is held: its effect
shows at once. Rewards that are independent from step to step change by 1.41."""

QUICK_CHANGE = 0.55
"""Where observations move further than this in a step, an action's effect shows at once, and GAE's trace is cut."""
MOST_QUICKNESS = 1.0
"""GAE's trace is at most halved."""

WANTED_CLARITY = 0.5
"""The rewards' spread over the advantages' at which the horizon stops growing. A longer one adds noise to those."""
REACH_RATE = 0.05
"""The most octaves by which the horizon moves in an update."""
MOST_STRETCH = math.log2(10)
"""The horizon grows at most tenfold, as from a `GAMMA` of 0.99 to one of 0.999."""
STEPS_WITHOUT_STRETCH = 2
"""The longest deadline that needs no longer horizon. A `GAMMA` of 0.99 discounts by 2% over it."""
MOST_STRETCH_FOR_DEADLINE = 100.0
"""A deadline bounds the returns by itself, so `GAMMA` may go from 0.99 to 0.9999."""


def step_change(rollout: Rollout, inverse_stds: Array) -> float | None:
    """How far an observed number moves in one step, in standard deviations: the median of those that move at all.

    `inverse_stds` is [size], and 0 for numbers that are to be left out. Returns None if nothing moves.
    """
    numbers = numbers_of(rollout.states)
    goes_on = rollout.is_real[:-1] & ~rollout.dones[:-1]
    if not goes_on.any():
        return None
    changes = (numbers[1:] - numbers[:-1])[goes_on] * inverse_stds
    sizes = np.sqrt(np.mean(np.square(changes), axis=0))
    moving = sizes[sizes > 0]
    return float(np.median(moving)) if len(moving) else None


def reward_change(rollout: Rollout) -> float:
    """How far the reward moves in a step with a new action, in its standard deviations. Endings are left out."""
    goes_on = rollout.is_real & ~rollout.dones
    before_new_action = slice(rollout.hold - 1, None, rollout.hold)
    is_pair = (goes_on[:-1] & goes_on[1:])[before_new_action]
    changes = np.diff(rollout.rewards, axis=0)[before_new_action][is_pair]
    if not changes.any():
        return 0.0
    return float(np.sqrt(np.mean(np.square(changes))) / rollout.rewards[goes_on].std())


class TimeScale:
    """Follows a task's pace from its rollouts."""

    def __init__(self) -> None:
        self._slowness = 0.0
        """The octaves between one step and the time in which observations move by `WANTED_CHANGE`."""
        self.quickness = 0.0
        """The octaves by which observations move further in a step than `QUICK_CHANGE`."""
        self._hold_octave = 0
        self._reward_change = 0.0
        """The running mean of `reward_change`."""
        self._reach = 0.0
        """Further octaves of horizon, for a task that is so predictable that looking ahead costs little."""

    def horizon_stretch(self, deadline: int = 0) -> float:
        """How many times further than `GAMMA` says the returns are to look, for episodes with this `deadline`."""
        by_pace = 2 ** min(self._slowness + self._reach, MOST_STRETCH)
        by_deadline = min(deadline / STEPS_WITHOUT_STRETCH, MOST_STRETCH_FOR_DEADLINE)
        return max(by_pace, by_deadline)

    @property
    def trace_stretch(self) -> float:
        """How many times longer than `LAMBDA` says GAE's trace is to be."""
        return self.horizon_stretch() / 2**self.quickness

    def hold(self, progress: float, steps: int) -> int:
        """For how many steps to hold each action, in a rollout of `steps` that comes at this share of the run."""
        if self._reward_change > WHITE_REWARD_CHANGE:
            return 1
        hold = 2**self._hold_octave
        while hold > 1:
            fits = steps % hold == 0 and steps // hold >= FEWEST_CHOICES_IN_ROLLOUT
            if fits and progress < LAST_PROGRESS_WITH_HOLD[hold]:
                break
            hold //= 2
        return hold

    def follow_pace(self, rollout: Rollout, inverse_stds: Array, share: float) -> None:
        """Measure the slowness on a rollout, which has this `share` of the running statistics."""
        change = step_change(rollout, inverse_stds)
        wanted_hold = WANTED_CHANGE / change if change else 1.0
        endings = np.count_nonzero(rollout.dones)
        if endings:
            episode_length = len(rollout) / endings
            wanted_hold = min(wanted_hold, episode_length / FEWEST_CHOICES_IN_EPISODE)
        slowness = float(np.clip(math.log2(wanted_hold), 0, MOST_SLOWNESS))
        quickness = float(np.clip(math.log2(change / QUICK_CHANGE), 0, MOST_QUICKNESS)) if change else 0.0
        weight = max(share, LEAST_SHARE)
        self._slowness += weight * (slowness - self._slowness)
        self.quickness += weight * (quickness - self.quickness)
        if abs(self._slowness - self._hold_octave) > SWITCH_MARGIN:
            self._hold_octave = round(self._slowness)

    def follow_reward_change(self, change: float, share: float) -> None:
        """Take in the `reward_change` of a rollout, which has this `share` of the running statistics."""
        self._reward_change += max(share, LEAST_SHARE) * (change - self._reward_change)

    def follow_clarity(self, clarity: float) -> None:
        """Move the horizon by an update's `clarity`: the spread of its rewards over that of its advantages."""
        octaves_to_spare = math.log2(np.clip(clarity / WANTED_CLARITY, 0.5, 2))
        reach = self._reach + REACH_RATE * octaves_to_spare
        self._reach = float(np.clip(reach, 0, MOST_STRETCH - self._slowness))

    def snapshot(self) -> Snapshot:
        return {
            "slowness": self._slowness,
            "quickness": self.quickness,
            "hold_octave": self._hold_octave,
            "reward_change": self._reward_change,
            "reach": self._reach,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._slowness = float(snapshot["slowness"])
        self.quickness = float(snapshot["quickness"])
        self._hold_octave = int(snapshot["hold_octave"])
        self._reward_change = float(snapshot["reward_change"])
        self._reach = float(snapshot["reach"])
