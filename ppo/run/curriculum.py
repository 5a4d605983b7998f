"""Where each attribute of the `CURRICULUM` stands."""

import copy
from collections.abc import Sequence
from numbers import Real
from typing import Any

from ppo.base import Episode, Snapshot, success_rate
from ppo.config import Config, Levels, Schedule
from ppo.storage import RECENT_EPISODES

MIN_EPISODES = 20
"""A level is judged on at least this many episodes, and on at least as many as there are environments."""


class Curriculum:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._steps = 0
        self._iterations = 0
        self._levels = {name: course for name, course in config.curriculum.items() if isinstance(course, Levels)}
        self._places = {name: _place(0, since=None) for name in self._levels}

    def values(self) -> dict[str, Any]:
        return {
            name: course.levels[self.level(name)]
            if isinstance(course, Levels)
            else self._config.at(course, self._steps, self._iterations)
            for name, course in self._config.curriculum.items()
        }

    def first_values(self) -> dict[str, Any]:
        """These need no resolved params."""
        starts = {name: getattr(course, "start", course) for name, course in self._config.curriculum.items()}
        return starts | {name: course.levels[0] for name, course in self._levels.items()}

    def logged(self) -> dict[str, Any]:
        """A level that is not a number is logged as its place in the list."""
        return {name: one * 1 if isinstance(one, Real) else self.level(name) for name, one in self.values().items()}

    def level(self, name: str) -> int:
        return min(self._places[name]["level"], len(self._levels[name].levels) - 1)

    def unfinished(self) -> dict[str, Levels]:
        return {name: course for name, course in self._levels.items() if self.level(name) < len(course.levels) - 1}

    def has_been_final_since(self, steps: float) -> bool:
        if any((place["since"] or 0) > steps for place in self._places.values()) or self.unfinished():
            return False
        schedules = (course for course in self._config.curriculum.values() if isinstance(course, Schedule))
        last_step = self._config.last_step(self._steps, self._iterations)
        return all(course.at(int(steps), last_step) == course.end for course in schedules)

    def is_judged_blind(self, name: str) -> bool:
        """Whether it waits for a success rate, and enough episodes have ended without reporting one."""
        results = self._places[name]["results"]
        return len(results) >= RECENT_EPISODES and success_rate(results) is None

    def advance(self, steps: int, ended: Sequence[tuple[int, Episode]]) -> list[str]:
        """Move on to the run's `steps`, given the episodes that have just ended. Returns those that rose a level."""
        config = self._config
        risen = []
        self._steps = steps
        self._iterations += 1
        for name, course in self.unfinished().items():
            place, mark = self._places[name], course.success if course.score is None else course.score
            # Only an episode that began at this level was played at it.
            own = [
                one
                for end, one in ended
                if place["since"] is None or end - one.length * config.num_envs > place["since"]
            ]
            results = place["results"] + [one.success if course.score is None else one.score for one in own]
            place["results"] = results = results[-max(RECENT_EPISODES, config.num_envs, len(own)) :]
            mean = success_rate(results)
            if len(results) >= max(MIN_EPISODES, config.num_envs) and mean is not None and mean >= (mark or 0):
                self._places[name] = _place(
                    self.level(name) + 1, steps + config.max_policy_lag * config.iteration_steps
                )
                risen.append(name)
        return risen

    def snapshot(self) -> Snapshot:
        return {
            name: place | {"by_score": self._levels[name].score is not None} for name, place in self._places.items()
        }

    def restore(self, snapshot: Snapshot, steps: int, iterations: int = 0) -> None:
        """The params may have changed since."""
        self._steps = steps
        self._iterations = iterations
        for name, course in self._levels.items():
            place = copy.copy(snapshot.get(name, _place(0, steps or None)))
            is_alike = place.pop("by_score", None) == (course.score is not None)
            self._places[name] = place if is_alike else place | {"results": []}


def _place(level: int, since: int | None) -> Snapshot:
    return {"level": level, "since": since, "results": []}
