"""`agent.envs`: all the copies that a run trains on, wherever they are.

A copy is one environment. A change reads, sets or calls an attribute of every copy. The journal lists the changes, so
that they can be made again on new copies, as after a resume.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from ppo.acting.collectors import start_collector
from ppo.acting.runner import Runner
from ppo.base import InputError
from ppo.base.global_generators import CallersGenerators
from ppo.base.storable import storable
from ppo.envs import Change
from ppo.reporting.console import Console
from ppo.run.run import Run

Reach = Callable[[Change], list[Any] | Exception]
"""Carries out a change on every copy. Returns a result for each, or the error."""


class Envs:
    """The three methods of Gymnasium's vectors. What they change is kept in the run's journal."""

    def __init__(self, run: Run, console: Console) -> None:
        self._run = run
        self._console = console
        self._reach: Reach = self._reach_while_idle
        self._after_change: Callable[[], None] | None = None

    @contextmanager
    def reached_by(self, reach: Reach, after_change: Callable[[], None]) -> Iterator[None]:
        """Within this block a `Session` has the copies. Calls go to its `reach`, and it is told of each change."""
        self._reach = reach
        self._after_change = after_change
        try:
            yield
        finally:
            self._reach = self._reach_while_idle
            self._after_change = None

    @property
    def num_envs(self) -> int:
        return self._run.plan.config.num_envs

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The value of this attribute in each copy."""
        return self._do(Change("get", name))

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute. A list or tuple has a value for each copy, and anything else goes to them all."""
        if not isinstance(values, list | tuple):
            self._do(Change("set", name, values))
        elif len(values) == self.num_envs:
            self._do(Change("set each", name, values))
        else:
            raise InputError(
                f"set_attr got {len(values)} values for {self.num_envs} environments. "
                "To give each the whole list, pass [values] * agent.envs.num_envs."
            )

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Call this method of each copy, and return the results."""
        return self._do(Change("call", name, (arguments, keywords)))

    def _do(self, change: Change) -> tuple[Any, ...]:
        """Carry out a change on every copy, note it in the journal, and return each copy's result."""
        storable(change.value)  # It raises for a value that a checkpoint could not hold.
        change = copy.deepcopy(change)
        with CallersGenerators():
            answer = self._reach(change)
        if isinstance(answer, Exception):
            raise answer
        if change.kind != "get":
            self._run.tracker.journal.add(change, is_started=self._run.counters.iterations > 0)
            if self._after_change:
                self._after_change()
        return tuple(answer)

    def _reach_while_idle(self, change: Change) -> list[Any] | Exception:
        """Between calls of `train` there are no copies, so some are made for the purpose."""
        run = self._run
        run.use_real_environments()
        if run.plan.source.is_lent:  # The caller's own object may be hardware, so it is not reset.
            with closing(Runner(run.task, range(self.num_envs))) as runner:
                # The earlier changes, without the calls that the object has had already.
                for _, earlier in run.tracker.journal.for_object().entries:
                    runner.reach(earlier)
                return runner.reach(change)
        with closing(start_collector(run.task, run.plan.config, run.tracker, self._console.warn)) as collector:
            return collector.reach(change)
