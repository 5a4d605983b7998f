"""Run checks that others have written: the task's own, and Gymnasium's. Both are meant for a child process.

A source is the recipe for a task's environments.
"""

import re
import traceback
import warnings
from contextlib import closing
from typing import Any

import gymnasium
from gymnasium.utils.env_checker import check_env

from ppo.base import accepts
from ppo.envs.adapting.group import Kind, shape_of
from ppo.envs.checking.wrapping import opened_up
from ppo.envs.finding.hooks import Hooks
from ppo.envs.making.in_process import make_here
from ppo.envs.source import EnvSource

_NOT_NEWS = re.compile(
    "infinity|symmetric and normalized|not having a spec|not within the observation space|dtype|casting|precision"
    "|(not |non-?)deterministic|^Deterministic|not equivalent|`seed` function"
    "|random number generator|super\\(\\).reset|unconventional shape|minimum and maximum"
    "|maximum and minimum|share an object|upper and lower bounds are not in|expecting a numpy array|should be an int",
    re.IGNORECASE,
)
"""What Gymnasium's checker says of things that ppo handles, or that `ppo check` reports itself, with a remedy."""
_COLOUR_OR_PREFIX = re.compile(r"\x1b\[\d+m|WARN: ")


def own_check(source: EnvSource, is_drawn: bool) -> dict[str, Any]:
    """What the task's own method `ppo_check` returns, or an empty dict if it has none.

    With `is_drawn`, the environment is made in the render mode "rgb_array", so that the check can take a picture.
    """
    render_mode = "rgb_array" if is_drawn else None
    with closing(make_here(source, render_mode)) as env, opened_up(env) as layers:
        check = Hooks.of(layers).check
        return check() if check else {}


def gymnasium_says(source: EnvSource) -> list[str] | None:
    """The complaints of Gymnasium's own checker. None for an environment that does not have Gymnasium's API."""
    with closing(make_here(source)) as env, warnings.catch_warnings(record=True) as caught:
        core = env.unwrapped
        is_single = shape_of(env).kind is Kind.SINGLE
        if not (is_single and isinstance(core, gymnasium.Env) and accepts(core.reset, "seed")):
            return None
        warnings.simplefilter("always")
        complaints = []
        try:
            env.reset(seed=0)
            check_env(core, skip_render_check=True, skip_close_check=True)
        except Exception as error:
            # The checker ignores action masks, so the environment's own exceptions prove nothing here.
            raised_in = traceback.extract_tb(error.__traceback__)[-1].filename
            if "checker" in raised_in:
                complaints.append(str(error))
        for warning in caught:
            if "gymnasium" in warning.filename and "checker" in warning.filename:
                complaints.append(str(warning.message))
    lines = [" ".join(_COLOUR_OR_PREFIX.sub("", complaint).split()) for complaint in complaints]
    return [line for line in dict.fromkeys(lines) if line and not _NOT_NEWS.search(line)]
