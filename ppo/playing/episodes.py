"""The loop that plays whole episodes. Evaluating, watching, collecting, checking and exporting all go through it.

A batch steps several rows together. A world is one simulation: it fills one row, or a row for each of its agents. A
frame is one observation as arrays.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ppo.base import Array, Episode, ReturnError
from ppo.base.global_generators import CallersGenerators
from ppo.envs import RealBatch, RowError, Step, blame, info_of_row, seed_globals, successes_in
from ppo.playing.choosers import AllAtOnce, Chooser, RowByRow
from ppo.playing.limits import step_limit
from ppo.playing.player import Player, Turn
from ppo.policy import Policy


class Outcome(NamedTuple):
    """What came of one row's action."""

    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: Mapping[Any, Any]


class Recorder(Protocol):
    """Follows every step that counts towards a score. `rows` are the numbers of the rows that take one."""

    def before_step(self, batch: RealBatch, actions: Any, rows: Array) -> None: ...

    def after_step(self, step: Step, rows: Array, is_ended: Array) -> None: ...

    def after_round(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Onlookers:
    """Functions to call while an episode is played."""

    on_frame: Callable[[], None] | None = None
    """Called before every step, to draw it or to wait until it is due."""
    on_turn: Callable[[Turn], object] | None = None
    """Gets each choice of the first row, before it is taken."""
    on_outcome: Callable[[Outcome], object] | None = None
    """Gets what came of that choice."""
    recorders: Sequence[Recorder] = ()


NOBODY = Onlookers()


def play(
    batch: RealBatch, player: Player, seed: int, onlookers: Onlookers = NOBODY, max_steps: int | None = None
) -> list[Episode]:
    """Play the first world's episode from `seed`. Returns an `Episode` for each of its agents, which is usually one.

    Any other worlds of the batch play too, but do not count.
    """
    chooser = RowByRow(batch, player, seed, onlookers.on_turn)
    return _play(batch, chooser, seed, worlds=1, limit=step_limit(batch, player, max_steps), onlookers=onlookers)


def play_round(
    batch: RealBatch,
    player: Player,
    seed: int,
    worlds: int,
    onlookers: Onlookers = NOBODY,
    max_steps: int | None = None,
) -> list[Episode]:
    """Score a player on one episode in each of the batch's first `worlds`, all at once.

    A world's later episodes never count, since they would favour the short ones. The seed also fixes the global
    generators for this round, in case the task or a rule draws from those.
    """
    with CallersGenerators():
        seed_globals(seed)
        if batch.worlds == 1:
            return play(batch, player, seed, onlookers, max_steps)
        is_policy = isinstance(player.policy, Policy)
        chooser = AllAtOnce(batch, player, seed) if is_policy else RowByRow(batch, player, seed, on_turn=None)
        limit = step_limit(batch, player, max_steps)
        return _play(batch, chooser, seed, worlds=worlds, limit=limit, onlookers=onlookers)


def scores_by_world(batch: RealBatch, episodes: Sequence[Episode]) -> list[float]:
    """One score for each world of a round, so that two subjects' can be paired. A world's agents give their mean."""
    scores = [episode.score for episode in episodes]
    return [float(np.mean(scores))] if batch.rows_per_world > 1 else scores


def _play(
    batch: RealBatch, chooser: Chooser, seed: int, worlds: int, limit: int, onlookers: Onlookers
) -> list[Episode]:
    """Step the batch until each of its first `worlds` has no row left playing, or for `limit` steps."""
    tally = _Tally(batch, worlds)
    steps = 0
    try:
        frames = batch.start(range(seed, seed + batch.size))
        batch.spaces.check_finite(frames)
        is_start = np.ones(batch.size, bool)
        while True:
            actions = chooser.actions(frames, is_start)
            if onlookers.on_frame:
                onlookers.on_frame()
            has_acted = batch.is_playing.copy()
            counted = (has_acted & tally.counts).nonzero()[0]
            for recorder in onlookers.recorders:
                recorder.before_step(batch, actions, counted)
            steps += 1
            step = batch.step(actions)
            batch.spaces.check_finite(step.frames, step.rewards)
            if onlookers.on_outcome and has_acted[0]:
                onlookers.on_outcome(_first_rows_outcome(batch, step))

            is_ended = step.terminated | step.truncated
            # At the limit, every episode that is still going counts as ended.
            is_last = has_acted if steps == limit else is_ended
            for recorder in onlookers.recorders:
                recorder.after_step(step, counted, is_last)
            tally.add(step, has_acted, is_last)
            if tally.is_complete or steps == limit:
                for recorder in onlookers.recorders:
                    recorder.after_round()
                return tally.episodes()

            frames = step.frames
            is_start = is_ended | ~has_acted  # A row that was resetting or absent starts anew when it next plays.
            ended = is_ended.nonzero()[0]
            if len(ended):  # Play goes on, and the batch steps only as a whole.
                frames[ended] = batch.reset(ended, seeds=[seed] * len(ended))
                batch.spaces.check_finite(frames)
    except (ReturnError, RowError) as error:
        moment = f"step {steps}" if steps else "the reset"
        place = f"at {moment} of the episode with seed {seed}"
        raise blame(batch.source.name, place, error, batch.source.kwargs) from None


def _first_rows_outcome(batch: RealBatch, step: Step) -> Outcome:
    return Outcome(
        observation=batch.last_seen(0).observation,
        reward=float(step.rewards[0]),
        terminated=bool(step.terminated[0]),
        truncated=bool(step.truncated[0]),
        info=info_of_row(step.infos, 0),
    )


class _Tally:
    """Adds up the episodes of a batch's first few worlds. A world stops counting once none of its rows is playing."""

    def __init__(self, batch: RealBatch, worlds: int) -> None:
        self.is_complete = False
        """Whether all those worlds have stopped counting."""
        self._batch = batch
        self.counts = np.arange(batch.size) < worlds * batch.rows_per_world
        """Whether each row's episodes count."""
        self._scores = np.zeros(batch.size)
        self._lengths = np.zeros(batch.size, int)
        self._ended: list[tuple[int, Episode]] = []
        """Each episode that has ended, with its row."""

    def add(self, step: Step, has_acted: Array, is_ended: Array) -> None:
        """Count the batch's last step. The flags say which rows took part in it, and whose episodes end with it."""
        self._scores += step.rewards
        self._lengths += has_acted
        rows = (is_ended & self.counts).nonzero()[0]
        if not len(rows):
            return

        for row, success in zip(rows.tolist(), successes_in(step.infos, rows).tolist(), strict=True):
            reported = None if math.isnan(success) else success
            episode = Episode(float(self._scores[row]), int(self._lengths[row]), reported)
            self._ended.append((row, episode))
        self._scores[rows] = 0  # An agent may join its world again.
        self._lengths[rows] = 0

        world_goes_on = self._batch.is_playing.reshape(self._batch.worlds, -1).any(axis=1)
        self.counts &= np.repeat(world_goes_on, self._batch.rows_per_world)
        self.is_complete = not self.counts.any()

    def episodes(self) -> list[Episode]:
        """The episodes that have ended, in the order of their rows."""
        return [episode for _, episode in sorted(self._ended, key=lambda pair: pair[0])]
