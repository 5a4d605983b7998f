"""The signs that a run is not learning, read from its loss log. `docs/curves.md` describes each.

The limits lie well outside the healthy ranges, since a warning that good runs set off would soon be ignored.
"""

import math
from collections.abc import Callable, Collection, Iterator
from statistics import fmean, median

import numpy as np

from ppo.config import Config, Schedule
from ppo.spaces import Spaces
from ppo.storage import Table

WINDOW = 10
"""Iterations over which a figure is judged."""
SAMPLES = 200
"""A curve's whole course is judged on about this many of its points."""
NO_LOSS = 1e-15
"""A critic's loss under this is only rounding."""
HUGE_LOSS = 1000
"""In units of the returns' variance. No change in the rewards explains a critic's loss above this."""


class Curves:
    def __init__(self, table: Table, config: Config, spaces: Spaces) -> None:
        self._columns, self.config, self.spaces = table.columns, config, spaces
        self.iterations, self.progress = len(table.steps), table.steps[-1] / config.planned_steps

    def last(self, name: str, count: int = WINDOW) -> list[float]:
        """Empty unless there are that many."""
        values = self._columns[name].values if name in self._columns else []
        return values[-count:] if len(values) >= count else []

    def course(self, name: str) -> list[float]:
        """From the start to now, evenly thinned. Empty under `WINDOW` values."""
        values = self._columns[name].values if self.last(name) else []
        return values[:: -(len(values) // SAMPLES + 1)][::-1]

    def had_equal_rewards(self, within: int) -> bool:
        """Whether, in one of the last `within` iterations, no reward had differed yet. The critic is then exact."""
        losses = self.last("critic_loss", min(within, self.iterations))
        return bool(losses and self.config.value_loss_coef and min(losses) < NO_LOSS)

    @property
    def has_stalled(self) -> bool:
        """The score has not risen. A curriculum keeps it down on purpose, so there that cannot be told."""
        scores = self.course("score")
        if not scores or self.config.curriculum:
            return False
        start = fmean(scores[: max(len(scores) // 10, 3)])
        return fmean(scores[-3:]) - start <= 0.1 * abs(start)


def signs_in(table: Table, config: Config, spaces: Spaces, known: Collection[str]) -> Iterator[tuple[str, str]]:
    """The name and the message of each sign that shows now, and is not `known` yet."""
    curves = Curves(table, config, spaces)
    for sign in SIGNS:
        if sign.__name__ not in known and (text := sign(curves)):
            yield sign.__name__, text


def large_updates(curves: Curves) -> str | None:
    latest, usual = curves.last("approx_kl", 1), curves.last("approx_kl", 5)
    size = max(curves.spaces.actions.width / 6, 1)  # The KL is a sum over an action's parts.
    # One rare sample can make the mean huge. So, once under way, a single update counts only if it moved most samples.
    counts = curves.iterations <= WINDOW or max(curves.last("clip_fraction", 1), default=1) > 0.5
    kl = latest[0] if counts and latest and latest[0] > 3 * size else median(usual or [0])
    if kl > 0.3 * size:
        return f"approx_kl is {kl:.3g}, so each update throws the policy far off. Lower ACTOR_LR, or set TARGET_KL."
    return None


def much_clipping(curves: Curves) -> str | None:
    if curves.config.loss == "clipped" and (share := median(curves.last("clip_fraction") or [0])) > 0.65:
        return f"clip_fraction is {share:.2f}, so most samples teach nothing. Lower ACTOR_LR, or raise CLIP."
    return None


def small_updates(curves: Curves) -> str | None:
    """From the start on. A policy that has finished learning hardly moves either."""
    kls = curves.course("approx_kl")
    if curves.had_equal_rewards(within=1) or len(set(curves.course("score"))) == 1:  # It has had nothing to learn.
        return None
    if curves.config.loss == "clipped" and kls and max(kls) < 1e-4 and curves.config.num_train_epochs > 1:
        key = "CLIP" if median(curves.last("clip_fraction") or [0]) > 0.1 else "ACTOR_LR"
        return f"approx_kl has never passed {max(kls):.1g}, so the policy hardly changes. Raise {key}."
    return None


def lost_exploration(curves: Curves) -> str | None:
    entropies, heads = curves.last("entropy", 3), curves.spaces.actions.heads
    if not entropies or not curves.has_stalled:
        return None
    if not curves.spaces.actions.has_box:
        most = sum(math.log(size) if kind == "categorical" else size * math.log(2) for kind, size in heads)
        start = curves.course("entropy")[0] if curves.spaces.has_masks else most
        is_lost, remedy = max(entropies) < 0.02 * start, "Raise ENTROPY_LOSS_COEF, or lower ACTOR_LR"
    else:  # A Gaussian's entropy is the log of its deviation, plus 1.42.
        is_lost = max(entropies) / sum(size for kind, size in heads if kind == "gaussian") < 1.42 + math.log(0.03)
        is_scheduled = isinstance(curves.config.log_std, Schedule)
        remedy = "Raise LOG_STD" if is_scheduled else "Give LOG_STD a schedule, or raise ENTROPY_LOSS_COEF"
    text = f"entropy is down to {entropies[-1]:.2g} and the score has not risen, so nothing new is tried. {remedy}."
    return text if is_lost else None


def growing_critic_loss(curves: Curves) -> str | None:
    """In units of the returns' spread, predicting their mean alone would give a loss of about 1.

    Without SCALE_REWARDS it has no such unit, and grows as a rising score does.
    """
    losses, config = curves.last("critic_loss", 5), curves.config
    latest = max(curves.last("critic_loss", 1), default=0)
    if config.scale_rewards and latest > HUGE_LOSS * config.value_loss_coef:
        # Huge steps kill its units. It then predicts a constant, so its loss soon looks healthy again.
        return f"critic_loss has reached {latest:.3g}, so the critic is not settling. Lower CRITIC_LR."
    if not (losses and config.value_loss_coef and curves.iterations >= WINDOW):
        return None
    fit, is_large = curves.last("explained_variance", 5), median(losses) / config.value_loss_coef > 20
    has_grown = median(losses) > 20 * min(curves.course("critic_loss"))
    if is_large and (config.scale_rewards or (has_grown and curves.has_stalled)) and median(fit or [0]) < 0.5:
        return f"critic_loss has grown to {median(losses):.3g}, so the critic is not settling. Lower CRITIC_LR."
    return None


def blind_critic(curves: Curves) -> str | None:
    fits = curves.last("explained_variance", 2 * WINDOW)
    if curves.had_equal_rewards(within=2 * WINDOW):
        return None
    if fits and curves.progress >= 0.3 and max(fits) < 0.05 and curves.has_stalled:
        return (
            f"explained_variance stays at {median(fits):.2f} and the score has not risen, so the critic predicts "
            "nothing. Lower GAMMA, or add what the observation lacks (see FRAME_STACK, CRITIC_ONLY)."
        )
    return None


def equal_rewards(curves: Curves) -> str | None:
    if curves.progress >= 0.5 and curves.iterations >= WINDOW and curves.had_equal_rewards(within=1):
        return (
            "every step so far has paid the same reward, so there is nothing to learn from. Reward progress towards "
            "the goal, or start from an easier task with CURRICULUM."
        )
    return None


def collapse(curves: Curves) -> str | None:
    if (fall := _fall(curves)) and fall[2] > 0.7:
        return (
            f"the score rose to {fall[0]:,.4g} and has collapsed to {fall[1]:,.4g}. Lower ACTOR_LR, and let it fall "
            "to 0. The checkpoint named best has the best evaluation."
        )
    return None


def more_falls(curves: Curves) -> str | None:
    scores, lengths, fall = np.array(curves.course("score")), np.array(curves.course("episode_length")), _fall(curves)
    is_late = curves.progress >= 0.75  # Earlier, a robot often passes through this on its way to a faster gait.
    if not (is_late and fall and fall[2] > 0.25 and len(scores) == len(lengths) and curves.spaces.actions.has_box):
        return None
    rates, peak = scores / lengths, int(scores.argmax())
    if lengths[-1] < 0.6 * lengths[peak] and rates[-1] > 1.15 * rates[peak] > 0:
        return (
            f"each step earns more than before, but episodes have shrunk from {lengths[peak]:,.0f} steps to "
            f"{lengths[-1]:,.0f}, and the score with them. Raise GAMMA, so that an early end costs more."
        )
    return None


def standing_still(curves: Curves) -> str | None:
    """Episodes have grown long, but a step earns no more than it did at random: the bonus for staying alive."""
    scores, lengths = np.array(curves.course("score")), np.array(curves.course("episode_length"))
    if not (curves.progress >= 0.5 and curves.spaces.actions.has_box and len(scores) == len(lengths) >= 2 * WINDOW):
        return None
    rates, late = scores / lengths, slice(-len(scores) // 3, None)
    is_long = lengths[late].min() > max(0.9 * lengths.max(), 5 * lengths[0])
    # Where every step pays just the same, staying alive is the whole task.
    is_bonus = 0 < rates[late].max() < 1.1 * rates[0] and np.ptp(rates) > 0.02 * rates[0]
    if is_long and is_bonus and curves.spaces.actions.outputs > 1 and not curves.config.curriculum:
        return (
            f"the score stays near {scores[-1]:,.0f}: episodes last, but a step earns no more than at the start. "
            "If it stands still for an alive bonus, keep LOG_STD high for longer."
        )
    return None


def _fall(curves: Curves) -> tuple[float, float, float] | None:
    """The peak score, the best of the latest, and the share of its rise that it has lost. None if it never rose."""
    scores = curves.course("score")
    if len(scores) < 2 * WINDOW or curves.config.curriculum:
        return None
    start, peak = fmean(scores[:3]), max(map(min, zip(scores, scores[1:], scores[2:], strict=False)))
    now, noise = max(curves.last("score", 5)), float(np.median(np.abs(np.diff(scores))))
    return (peak, now, (peak - now) / (peak - start)) if peak - start > max(0.5 * abs(start), 10 * noise) else None


SIGNS: tuple[Callable[[Curves], str | None], ...] = (
    *(large_updates, much_clipping, small_updates, lost_exploration, growing_critic_loss, blind_critic),
    *(equal_rewards, collapse, more_falls, standing_still),
)
