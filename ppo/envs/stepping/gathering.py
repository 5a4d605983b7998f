"""Turn what `reset` and `step` return for single rows into the arrays of a batch.

A row is one environment, or one agent. A frame is one row's observation as arrays: flat numbers, images and the action
mask.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ppo.base import Array
from ppo.envs.adapting.returns import Result
from ppo.envs.stepping.batch import Step
from ppo.spaces import MASK_KEY, Spaces


def first_frames(starts: Sequence[tuple[Any, Any]], spaces: Spaces) -> Array:
    """The frames for several pairs of an episode's first observation and its info."""
    observations = [observation for observation, _ in starts]
    masks = [info.get(MASK_KEY) for _, info in starts] if spaces.actions.has_choices else ()
    return spaces.frames(observations, masks)


def gathered(results: Sequence[Result], spaces: Spaces) -> Step:
    """Several rows' results as one `Step`."""
    observations, rewards, terminated, truncated, infos = zip(*results, strict=True)
    masks = [_next_mask(result) for result in results] if spaces.actions.has_choices else ()
    return Step(
        spaces.frames(observations, masks),
        np.array(rewards, float).reshape(len(results)),
        np.array(terminated, bool),
        np.array(truncated, bool),
        infos,
    )


def _next_mask(result: Result) -> Any:
    """The mask on the next action. It is None at an episode's end, where the environment's may allow no action."""
    _, _, terminated, truncated, info = result
    return None if terminated or truncated else info.get(MASK_KEY)
