"""Play a few steps of a user's own task, to find at once the mistakes that would otherwise show late or never."""

from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from ppo.base import InputError
from ppo.robots.task.base import Task
from ppo.robots.task.terms import one_number_each

ROBOTS = 2
EPISODE_STEPS = 4
"""Episodes are this short, so that the few steps hold a reset."""


def try_out(make: Callable[..., Task], kwargs: Mapping[str, Any]) -> None:
    """Refuse a task whose report is not a number for each robot, or that does not go on from its saved state."""
    with (
        closing(make(ROBOTS, EPISODE_STEPS, **kwargs)) as first,
        closing(make(ROBOTS, EPISODE_STEPS, **kwargs)) as second,
    ):
        _check_remembered_names(first)
        first.reset(seed=0)
        second.reset(seed=1)
        actions = np.random.default_rng(0).uniform(-1, 1, (2 * EPISODE_STEPS, *first.action.shape))
        first.step(actions[0])
        report = first.report()
        for name, values in (report.numbers | {"is_success": report.is_success}).items():
            one_number_each(f"{name}, in the Report", values, ROBOTS)

        second.load_state_dict(first.state_dict())
        for action in actions[1:]:
            observations, rewards, *_ = first.step(action)
            other_observations, other_rewards, *_ = second.step(action)
            pairs = [(rewards, other_rewards), *zip(observations.values(), other_observations.values(), strict=True)]
            if not all(np.array_equal(one, other, equal_nan=True) for one, other in pairs):
                raise InputError(
                    f"the task {type(first).__name__} does not go on from its saved state as it would have. "
                    "List in `remembered` each array that lasts from one step to the next, such as a goal, "
                    "and draw only from self.np_random."
                )


def _check_remembered_names(task: Task) -> None:
    for name in task.remembered:
        if not isinstance(getattr(task, name, None), np.ndarray):
            raise InputError(f'`remembered` lists "{name}", which is no array of the task. Make it in prepare.')
