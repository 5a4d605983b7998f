"""Each task as the vector that `gymnasium.make_vec` gives. It tells the trainer what a single robot does."""

from collections.abc import Mapping
from typing import Any

from ppo.robots import describing
from ppo.robots.reach import Reach
from ppo.robots.recipes import reach_params, walk_params, with_full_paths
from ppo.robots.walk import Walk

_OF_THE_VECTOR = ("num_envs", "max_episode_steps", "is_drawn")


def _settings(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in kwargs.items() if name not in _OF_THE_VECTOR}


class Walkers(Walk):
    ppo_kwargs = staticmethod(with_full_paths)

    @staticmethod
    def ppo_params(kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return walk_params(_settings(kwargs))

    def ppo_controller(self) -> dict[str, Any]:
        return describing.controller(self)


class Arms(Reach):
    ppo_kwargs = staticmethod(with_full_paths)

    @staticmethod
    def ppo_params(kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return reach_params(_settings(kwargs))

    def ppo_controller(self) -> dict[str, Any]:
        return describing.controller(self)
