"""Where a played episode is cut, so that a good policy does not play for ever."""

from collections.abc import Sequence

from ppo.base import Episode
from ppo.envs import RealBatch
from ppo.playing.controller import Controller
from ppo.policy import Policy

FALLBACK_TIME_LIMIT = 10_000
"""The steps allowed in an environment that states no time limit, unless training saw a longer episode end."""


def step_limit(batch: RealBatch, policy: Policy | Controller | None) -> int:
    """The most steps that this policy may play in one episode of the batch."""
    if batch.time_limit:
        return batch.time_limit
    # The contract is what the policy recorded of its task in training.
    if isinstance(policy, Policy) and policy.contract:
        return max(FALLBACK_TIME_LIMIT, policy.contract.longest_episode)
    return FALLBACK_TIME_LIMIT


def cut_short_note(
    episodes: Sequence[Episode], batch: RealBatch, policy: Policy, has_flags: bool = False
) -> str | None:
    """A warning, if `FALLBACK_TIME_LIMIT` cut any of these episodes.

    `has_flags` says that the user is on the command line, so that the remedy can name a flag.
    """
    limit = step_limit(batch, policy)
    is_fallback = not batch.time_limit and limit == FALLBACK_TIME_LIMIT
    if not is_fallback or all(episode.length < limit for episode in episodes):
        return None
    remedy = "--max-episode-steps allows more" if has_flags else batch.time_limit_remedy
    return f"Warning: the environment states no time limit, so episodes were cut short at {limit:,} steps. {remedy}."
