"""The signs that a run is not learning, read from its loss log. `docs/curves.md` describes each.

A sign is a function that returns a warning, or None if all is well. Checkpoints record by the function's name which
signs were already shown. The limits lie well outside the healthy ranges, since a warning that good runs set off would
soon be ignored.
"""

import math
from collections.abc import Callable, Collection, Iterator
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from ppo.config import Config, Schedule
from ppo.spaces import Spaces
from ppo.storage import Table

# The numbers of iterations over which a figure is judged.
FEW = 3
SHORT_WINDOW = 5
WINDOW = 10
LONG_WINDOW = 20

COURSE_POINTS = 200
"""A curve's whole course is judged on at most this many of its points, so that a long run is as quick to check."""
NO_LOSS = 1e-15
"""A critic's loss under this is only rounding."""
STALLED_RISE = 0.1
"""A score has stalled if it has risen by no more than this share of its first value."""
REAL_RISE = 0.5
"""A score has really risen if it has gained this share of its first value, and also `REAL_RISE_IN_NOISES`."""
REAL_RISE_IN_NOISES = 10
"""How many times the usual change from one point to the next a score must gain, for its rise not to be chance."""


class Fall(NamedTuple):
    """How far a score has come down from its peak."""

    peak: float
    now: float
    """The best of the last `SHORT_WINDOW` scores."""
    share_lost: float
    """The share of the rise from the first score to the peak that has been lost again."""


class Curves:
    """A run's loss log so far, with the questions that several signs ask of it."""

    def __init__(self, table: Table, config: Config, spaces: Spaces) -> None:
        self._columns = table.columns
        self.config = config
        self.spaces = spaces
        self.iterations = len(table.steps)
        self.progress = table.steps[-1] / config.planned_steps
        """The share of the run that is done."""

    def last(self, name: str, count: int) -> list[float]:
        """The last `count` values of a column, or an empty list if it does not have that many."""
        values = self._values(name)
        return values[-count:] if len(values) >= count else []

    def latest(self, name: str, default: float) -> float:
        """The last value of a column, or `default` if it has none."""
        values = self._values(name)
        return values[-1] if values else default

    def recent_median(self, name: str, count: int) -> float:
        """The median of a column's last `count` values, or 0 if it does not have that many."""
        values = self.last(name, count)
        return median(values) if values else 0

    def course(self, name: str) -> list[float]:
        """A column from the start to now, evenly thinned, or an empty list if it has under `WINDOW` values."""
        values = self._values(name)
        if len(values) < WINDOW:
            return []
        stride = len(values) // COURSE_POINTS + 1
        first = (len(values) - 1) % stride  # So that the latest value is among those taken.
        return values[first::stride]

    def had_equal_rewards(self, within: int) -> bool:
        """Whether, in one of the last `within` iterations, all the run's rewards so far were still the same.

        The log has no column for that. But with `SCALE_REWARDS` the critic is exact until a reward differs, so a loss
        of 0 shows it. With a `VALUE_LOSS_COEF` of 0 the loss is always 0, and shows nothing.
        """
        losses = self.last("critic_loss", min(within, self.iterations))
        if not losses or not self.config.value_loss_coef:
            return False
        return min(losses) < NO_LOSS

    @property
    def has_stalled(self) -> bool:
        """Whether the score has hardly risen. Never true under a curriculum, which keeps the score down on purpose."""
        scores = self.course("score")
        if not scores or self.config.curriculum:
            return False
        first_tenth = scores[: max(len(scores) // 10, FEW)]
        start = fmean(first_tenth)
        now = fmean(scores[-FEW:])
        return now - start <= STALLED_RISE * abs(start)

    def fall(self) -> Fall | None:
        """How far the score has fallen from its peak. None if it never really rose, or that cannot be told."""
        scores = self.course("score")
        if len(scores) < LONG_WINDOW or self.config.curriculum:
            return None
        start = fmean(scores[:FEW])
        # A peak must have been held for a few points, so that one lucky score does not count.
        peak = max(min(scores[first : first + FEW]) for first in range(len(scores) - FEW + 1))
        rise = peak - start
        noise = float(np.median(np.abs(np.diff(scores))))
        if rise > max(REAL_RISE * abs(start), REAL_RISE_IN_NOISES * noise):
            now = max(self.last("score", SHORT_WINDOW))
            return Fall(peak=peak, now=now, share_lost=(peak - now) / rise)
        return None

    def _values(self, name: str) -> list[float]:
        return self._columns[name].values if name in self._columns else []


def signs_in(table: Table, config: Config, spaces: Spaces, known: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the name and the warning of each sign that the loss log `table` shows now, and that is not `known` yet."""
    curves = Curves(table, config, spaces)
    for sign in SIGNS:
        if sign.__name__ in known:
            continue
        warning = sign(curves)
        if warning:
            yield sign.__name__, warning


LARGE_KL = 0.3
"""Too large for the usual update. A healthy KL is 0.005 to 0.05."""
HUGE_KL = 3
"""Too large even for a single update."""
USUAL_ACTION_WIDTH = 6
"""The most numbers in an action that those limits hold for. The KL is a sum over them, so wider ones get more."""


def large_updates(curves: Curves) -> str | None:
    """Warn if the updates move the policy too far: most of the last few, or the latest by a great deal."""
    allowance = max(curves.spaces.actions.width / USUAL_ACTION_WIDTH, 1)
    latest_kl = curves.latest("approx_kl", default=0)

    # One rare sample can make the mean huge. So, once under way, a single update counts only if it moved most samples.
    has_just_begun = curves.iterations <= WINDOW
    moved_most_samples = curves.latest("clip_fraction", default=1) > 0.5
    if latest_kl > HUGE_KL * allowance and (has_just_begun or moved_most_samples):
        kl = latest_kl
    else:
        kl = curves.recent_median("approx_kl", SHORT_WINDOW)

    if kl > LARGE_KL * allowance:
        return f"approx_kl is {kl:.3g}, so each update throws the policy far off. Lower ACTOR_LR, or set TARGET_KL."
    return None


LARGE_CLIP_FRACTION = 0.65
"""Too many samples clipped. A healthy share is 0.05 to 0.3."""


def much_clipping(curves: Curves) -> str | None:
    """Warn if most samples are clipped, and so give no gradient."""
    clip_fraction = curves.recent_median("clip_fraction", WINDOW)
    if curves.config.loss == "clipped" and clip_fraction > LARGE_CLIP_FRACTION:
        return f"clip_fraction is {clip_fraction:.2f}, so most samples teach nothing. Lower ACTOR_LR, or raise CLIP."
    return None


TINY_KL = 1e-4
"""Too small for the largest update of a whole run."""
HINDERING_CLIP_FRACTION = 0.1
"""If tiny updates have this share of their samples clipped, it is the clip that holds them back."""


def small_updates(curves: Curves) -> str | None:
    """Warn if no update has moved the policy. All of the run counts, as one that has finished learning hardly moves.

    It judges only PPO's clipped loss, over several epochs. `approx_kl` is measured before each gradient step, so a
    single epoch shows little of how far the policy moved.
    """
    if curves.config.loss != "clipped" or curves.config.num_train_epochs <= 1:
        return None
    has_one_score = len(set(curves.course("score"))) == 1
    if has_one_score or curves.had_equal_rewards(within=1):  # It has had nothing to learn.
        return None
    largest_kl = max(curves.course("approx_kl"), default=math.inf)
    if largest_kl >= TINY_KL:
        return None
    is_held_back_by_clip = curves.recent_median("clip_fraction", WINDOW) > HINDERING_CLIP_FRACTION
    key = "CLIP" if is_held_back_by_clip else "ACTOR_LR"
    return f"approx_kl has never passed {largest_kl:.1g}, so the policy hardly changes. Raise {key}."


TINY_STD = 0.03
"""A standard deviation with which continuous actions no longer explore."""
UNIT_GAUSSIAN_ENTROPY = 1.42
"""The entropy of a Gaussian is this, plus the log of its standard deviation."""
TINY_ENTROPY_SHARE = 0.02
"""The share of their largest entropy with which discrete actions no longer explore."""


def lost_exploration(curves: Curves) -> str | None:
    """Warn if the policy has become all but deterministic before the score has risen."""
    entropies = curves.last("entropy", FEW)
    if not entropies or not curves.has_stalled:
        return None
    actions = curves.spaces.actions
    if actions.has_box:
        # A head is the distribution of one part of the action. The logged entropy is a sum over all their numbers.
        gaussians = sum(head.size for head in actions.heads if head.kind == "gaussian")
        is_lost = max(entropies) / gaussians < UNIT_GAUSSIAN_ENTROPY + math.log(TINY_STD)
        is_scheduled = isinstance(curves.config.log_std, Schedule)
        remedy = "Raise LOG_STD" if is_scheduled else "Give LOG_STD a schedule, or raise ENTROPY_LOSS_COEF"
    else:
        is_lost = max(entropies) < TINY_ENTROPY_SHARE * _largest_discrete_entropy(curves)
        remedy = "Raise ENTROPY_LOSS_COEF, or lower ACTOR_LR"
    if is_lost:
        return f"entropy is down to {entropies[-1]:.2g} and the score has not risen, so nothing new is tried. {remedy}."
    return None


def _largest_discrete_entropy(curves: Curves) -> float:
    """The entropy of choosing among all allowed actions evenly. With masks, the run's first entropy stands for it."""
    if curves.spaces.has_masks:
        return curves.course("entropy")[0]
    entropy = 0.0
    for head in curves.spaces.actions.heads:
        if head.kind == "categorical":
            entropy += math.log(head.size)
        else:  # A MultiBinary: `size` separate choices between 0 and 1.
            entropy += head.size * math.log(2)
    return entropy


LARGE_LOSS = 20
"""Too large for the critic's usual loss. With SCALE_REWARDS, predicting the returns' mean gives a loss of about 1."""
HUGE_LOSS = 1000
"""Too large even for one iteration, in the same unit. No change in the rewards explains it."""
LOSS_GROWTH = 20
"""Without SCALE_REWARDS the loss has no unit, so it must also have grown to this many times its least."""
GOOD_FIT = 0.5
"""The explained variance from which a critic is doing its job, whatever its loss."""


def growing_critic_loss(curves: Curves) -> str | None:
    """Warn if the critic's loss is huge once, or stays large while the critic fits the returns badly."""
    config = curves.config
    latest_loss = curves.latest("critic_loss", default=0)
    # The logged loss includes the factor VALUE_LOSS_COEF, and the limits do not.
    if config.scale_rewards and latest_loss > HUGE_LOSS * config.value_loss_coef:
        # Huge steps kill its units. It then predicts a constant, so its loss soon looks healthy again.
        return f"critic_loss has reached {latest_loss:.3g}, so the critic is not settling. Lower CRITIC_LR."

    if not config.value_loss_coef or curves.iterations < WINDOW:
        return None
    usual_loss = curves.recent_median("critic_loss", SHORT_WINDOW)
    is_large = usual_loss / config.value_loss_coef > LARGE_LOSS
    fits_badly = curves.recent_median("explained_variance", SHORT_WINDOW) < GOOD_FIT
    if not (is_large and fits_badly):
        return None
    if not config.scale_rewards:  # Such a loss also grows in a healthy run, as the score rises.
        has_grown = usual_loss > LOSS_GROWTH * min(curves.course("critic_loss"))
        if not (has_grown and curves.has_stalled):
            return None
    return f"critic_loss has grown to {usual_loss:.3g}, so the critic is not settling. Lower CRITIC_LR."


NO_FIT = 0.05
"""The explained variance under which a critic does no better than a constant."""
TIME_TO_FIT = 0.3
"""The share of a run that the critic is given to do better than that."""


def blind_critic(curves: Curves) -> str | None:
    """Warn if the critic explains nothing of the returns for a long time, and the score has not risen."""
    fits = curves.last("explained_variance", LONG_WINDOW)
    if not fits or curves.progress < TIME_TO_FIT:
        return None
    if curves.had_equal_rewards(within=LONG_WINDOW):  # There was no variance to explain.
        return None
    if max(fits) < NO_FIT and curves.has_stalled:
        return (
            f"explained_variance stays at {median(fits):.2f} and the score has not risen, so the critic predicts "
            "nothing. Lower GAMMA, or add what the observation lacks (see FRAME_STACK, CRITIC_ONLY)."
        )
    return None


def equal_rewards(curves: Curves) -> str | None:
    """Warn if half of the run is over, and no reward has differed from any other."""
    is_half_over = curves.progress >= 0.5
    if is_half_over and curves.iterations >= WINDOW and curves.had_equal_rewards(within=1):
        return (
            "every step so far has paid the same reward, so there is nothing to learn from. Reward progress towards "
            "the goal, or start from an easier task with CURRICULUM."
        )
    return None


COLLAPSE_SHARE = 0.7
"""A score has collapsed once it has lost this share of its rise."""


def collapse(curves: Curves) -> str | None:
    """Warn if the score has risen, and then lost most of what it gained."""
    fall = curves.fall()
    if fall and fall.share_lost > COLLAPSE_SHARE:
        return (
            f"the score rose to {fall.peak:,.4g} and has collapsed to {fall.now:,.4g}. Lower ACTOR_LR, and let it fall "
            "to 0. The checkpoint named best has the best evaluation."
        )
    return None


LATE_PROGRESS = 0.75
"""Before this share of its run, a robot often falls more for a while, on its way to a faster gait."""
SETBACK_SHARE = 0.25
"""The share of its rise that the score must have lost, for the falls to matter."""
SHORTER_EPISODES = 0.6
"""Episodes have shrunk if their length is under this many times that at the best score."""
RICHER_STEPS = 1.15
"""A step earns clearly more if its reward is over this many times that at the best score."""


def more_falls(curves: Curves) -> str | None:
    """Warn if a robot has traded its balance for speed: a step earns more, but episodes are shorter and score less."""
    if curves.progress < LATE_PROGRESS or not curves.spaces.actions.has_box:
        return None
    score_drop = curves.fall()
    has_setback = score_drop is not None and score_drop.share_lost > SETBACK_SHARE
    scores = np.array(curves.course("score"))
    lengths = np.array(curves.course("episode_length"))
    # The two columns can be divided point by point only if they are equally long.
    if not has_setback or len(scores) != len(lengths):
        return None

    step_rewards = scores / lengths
    peak = int(scores.argmax())
    is_shorter = lengths[-1] < SHORTER_EPISODES * lengths[peak]
    earns_more = step_rewards[peak] > 0 and step_rewards[-1] > RICHER_STEPS * step_rewards[peak]
    if is_shorter and earns_more:
        return (
            f"each step earns more than before, but episodes have shrunk from {lengths[peak]:,.0f} steps to "
            f"{lengths[-1]:,.0f}, and the score with them. Raise GAMMA, so that an early end costs more."
        )
    return None


NEARLY_LONGEST = 0.9
"""Episodes last if they have this share of their greatest length, and have also grown by `LENGTH_GROWTH`."""
LENGTH_GROWTH = 5
"""How many times as long as the first episodes, which were played at random, the lasting ones must be."""
NO_RICHER_STEPS = 1.1
"""A step earns no more than at the start if its reward is under this many times what it was."""
CONSTANT_REWARD_RANGE = 0.02
"""If the reward of a step has varied by no more than this share, staying alive is the whole task."""


def standing_still(curves: Curves) -> str | None:
    """Warn if episodes have grown long, but a step earns no more than it did at random: the bonus for staying alive."""
    actions = curves.spaces.actions
    could_be_a_robot = actions.has_box and actions.outputs > 1
    is_half_over = curves.progress >= 0.5
    if not could_be_a_robot or not is_half_over or curves.config.curriculum:
        return None
    scores = np.array(curves.course("score"))
    lengths = np.array(curves.course("episode_length"))
    if len(scores) != len(lengths) or len(scores) < LONG_WINDOW:
        return None

    step_rewards = scores / lengths
    last_third = slice(-math.ceil(len(scores) / 3), None)
    lasting_length = max(NEARLY_LONGEST * lengths.max(), LENGTH_GROWTH * lengths[0])
    episodes_last = lengths[last_third].min() > lasting_length
    earns_no_more = 0 < step_rewards[last_third].max() < NO_RICHER_STEPS * step_rewards[0]
    rewards_vary = np.ptp(step_rewards) > CONSTANT_REWARD_RANGE * step_rewards[0]
    if episodes_last and earns_no_more and rewards_vary:
        return (
            f"the score stays near {scores[-1]:,.0f}: episodes last, but a step earns no more than at the start. "
            "If it stands still for an alive bonus, keep LOG_STD high for longer."
        )
    return None


SIGNS: tuple[Callable[[Curves], str | None], ...] = (
    large_updates,
    much_clipping,
    small_updates,
    lost_exploration,
    growing_critic_loss,
    blind_critic,
    equal_rewards,
    collapse,
    more_falls,
    standing_still,
)
"""All the signs, in the order in which they are looked for."""
