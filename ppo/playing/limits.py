"""Where a played episode is cut, so that a good policy does not play for ever."""

from collections.abc import Sequence

from ppo.base import Episode
from ppo.envs import RealBatch
from ppo.playing.player import Player

FALLBACK_TIME_LIMIT = 10_000
"""The steps allowed in an environment that states no time limit, unless training saw a longer episode end."""


def step_limit(batch: RealBatch, player: Player, max_steps: int | None = None) -> int:
    """The most steps that this player may take in one episode of the batch."""
    limit = batch.time_limit or max(FALLBACK_TIME_LIMIT, player.longest_episode)
    return min(limit, max_steps) if max_steps else limit


def cut_short_note(
    episodes: Sequence[Episode], batch: RealBatch, player: Player, has_flags: bool = False
) -> str | None:
    """A warning, if `FALLBACK_TIME_LIMIT` cut any of these episodes.

    `has_flags` says that the user is on the command line, so that the remedy can name a flag.
    """
    limit = step_limit(batch, player)
    is_fallback = not batch.time_limit and limit == FALLBACK_TIME_LIMIT
    if not is_fallback or all(episode.length < limit for episode in episodes):
        return None
    remedy = "--max-episode-steps allows more" if has_flags else batch.time_limit_remedy
    return f"Warning: the environment states no time limit, so episodes were cut short at {limit:,} steps. {remedy}."
