"""Where each attribute of the `CURRICULUM` stands. Its course is a schedule by steps, or levels that are earned.

An attribute is one of the environment's, such as its gravity. A level is earned when the mean score or the success rate
of recent episodes reaches the course's mark.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from ppo.base import Episode, Snapshot, success_rate
from ppo.config import Config, Levels, Schedule
from ppo.storage import RECENT_EPISODES

MIN_EPISODES = 20
"""A level is judged on at least this many episodes, and on at least as many as there are environments."""


@dataclass
class _Standing:
    """How far one attribute has got through its levels."""

    level: int = 0
    since: int | None = None
    """The run's steps when the environments took this level up. None if they started with it."""
    results: list[float | None] = field(default_factory=list)
    """The success, or else the score, of each of the latest episodes that were played at this level."""


class Curriculum:
    """The present value of each attribute, as training moves it on."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._steps = 0
        self._iterations = 0
        self._levels = {name: course for name, course in config.curriculum.items() if isinstance(course, Levels)}
        self._standings = {name: _Standing() for name in self._levels}

    def values(self) -> dict[str, Any]:
        """Each attribute's present value."""
        values = {}
        for name, course in self._config.curriculum.items():
            if isinstance(course, Levels):
                values[name] = course.levels[self.level(name)]
            else:
                values[name] = self._config.at(course, self._steps, self._iterations)
        return values

    def logged(self) -> dict[str, float]:
        """The present values as numbers. A level that is not a number is given as its place in the list."""
        numbers: dict[str, Any] = {}
        for name, value in self.values().items():
            if isinstance(value, bool):
                numbers[name] = int(value)
            else:
                numbers[name] = value if isinstance(value, Real) else self.level(name)
        return numbers

    def level(self, name: str) -> int:
        """The place of this attribute's present level in its list, which a resume may have shortened."""
        return min(self._standings[name].level, len(self._levels[name].levels) - 1)

    def unfinished(self) -> dict[str, Levels]:
        """The attributes that have levels yet to earn."""
        return {name: course for name, course in self._levels.items() if self.level(name) < len(course.levels) - 1}

    def has_been_final_since(self, steps: float) -> bool:
        """Whether every attribute had its final value already when the run had done this many steps."""
        has_risen_since = any((standing.since or 0) > steps for standing in self._standings.values())
        if has_risen_since or self.unfinished():
            return False
        schedules = [course for course in self._config.curriculum.values() if isinstance(course, Schedule)]
        last_step = self._config.last_step(self._steps, self._iterations)
        return all(schedule.at(int(steps), last_step) == schedule.end for schedule in schedules)

    def is_judged_blind(self, name: str) -> bool:
        """Whether this attribute waits for a success rate, and enough episodes have ended without reporting one."""
        results = self._standings[name].results
        return len(results) >= RECENT_EPISODES and success_rate(results) is None

    def advance(self, steps: int, ended: Sequence[tuple[int, Episode]]) -> list[str]:
        """Move on by an iteration, to the run's `steps`. Returns the attributes that have risen a level.

        `ended` are that iteration's episodes, each with the run's steps at its end.
        """
        self._steps = steps
        self._iterations += 1
        risen = []
        for name, course in self.unfinished().items():
            self._add_results(name, ended)
            if self._has_passed(course, self._standings[name].results):
                # Workers that run ahead go on at the old level for some iterations.
                lag_steps = self._config.max_policy_lag * self._config.iteration_steps
                self._standings[name] = _Standing(level=self.level(name) + 1, since=steps + lag_steps)
                risen.append(name)
        return risen

    def snapshot(self) -> Snapshot:
        """Each attribute's standing, and whether its results are scores."""
        snapshot = {}
        for name, standing in self._standings.items():
            snapshot[name] = {
                "level": standing.level,
                "since": standing.since,
                "results": list(standing.results),
                "by_score": self._levels[name].score is not None,
            }
        return snapshot

    def restore(self, snapshot: Snapshot, steps: int, iterations: int = 0) -> None:
        """Go back to a snapshot that was taken at these counts. The params may have changed since."""
        self._steps = steps
        self._iterations = iterations
        for name, course in self._levels.items():
            if name not in snapshot:  # A resume has added it.
                self._standings[name] = _Standing(since=steps or None)
                continue
            stored = snapshot[name]
            # Scores are of no use to a mark that is now a success rate, nor the other way round.
            is_judged_alike = stored.get("by_score") == (course.score is not None)
            results = list(stored["results"]) if is_judged_alike else []
            self._standings[name] = _Standing(stored["level"], stored["since"], results)

    def _add_results(self, name: str, ended: Sequence[tuple[int, Episode]]) -> None:
        """Note the results of those episodes that began at this attribute's present level."""
        standing = self._standings[name]
        num_envs = self._config.num_envs
        is_by_score = self._levels[name].score is not None
        new_results = []
        for steps_at_end, episode in ended:
            steps_at_start = steps_at_end - episode.length * num_envs  # The run's steps count all environments.
            if standing.since is None or steps_at_start > standing.since:
                new_results.append(episode.score if is_by_score else episode.success)
        window = max(RECENT_EPISODES, num_envs, len(new_results))
        standing.results = (standing.results + new_results)[-window:]

    def _has_passed(self, course: Levels, results: list[float | None]) -> bool:
        """Whether there are enough results, and their mean reaches the course's mark."""
        mark = course.success if course.score is None else course.score
        mean = success_rate(results)  # It is a plain mean, so it serves for scores too.
        is_enough = len(results) >= max(MIN_EPISODES, self._config.num_envs)
        return is_enough and mean is not None and mean >= (mark or 0)
