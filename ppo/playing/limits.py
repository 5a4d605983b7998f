"""Where a played episode is cut, so that a good policy does not play for ever."""

from collections.abc import Sequence
from typing import Any

from ppo.base import Episode
from ppo.envs import EnvSource, time_limit_of
from ppo.envs.group import is_team, size_of

FALLBACK_TIME_LIMIT = 10_000
"""For an environment that states no time limit, and whose episodes training did not see end any later."""


def step_limit(source: EnvSource, env: Any, policy: object) -> int:
    contract = getattr(policy, "contract", None)
    longest = contract.longest_episode if contract else 0
    return source.cut_at or time_limit_of(env) or max(FALLBACK_TIME_LIMIT, longest)


def cut_short_note(
    episodes: Sequence[Episode], source: EnvSource, env: Any, policy: object, has_flags: bool = False
) -> str | None:
    """A warning, if the fallback has cut any of them. `has_flags` says that `ppo evaluate` is what played them."""
    limit = step_limit(source, env, policy)
    is_stated = source.cut_at or time_limit_of(env) or limit != FALLBACK_TIME_LIMIT
    if is_stated or all(episode.length < limit for episode in episodes):
        return None
    if has_flags:
        way = "--max-episode-steps allows more"
    elif size_of(env) and not is_team(env):
        way = "Give the vector an attribute max_episode_steps"
    else:
        way = "Set MAX_EPISODE_STEPS"
    return f"Warning: the environment states no time limit, so episodes were cut short at {limit:,} steps. {way}."
