"""One call of `Agent.train`: start the collector and the listeners, and end safely whatever happens.

After an interrupt, a diverging update or a broken environment, the run returns to its last whole iteration and saves.
"""

import errno
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from ppo.acting.collectors import start_collector
from ppo.acting.ray_workers import check_cluster
from ppo.base import Interrupts, RunError, command
from ppo.memory import Rollout
from ppo.reporting.console import Console
from ppo.run.home import Home
from ppo.run.listeners import COLUMNS, LISTENERS, Record
from ppo.run.run import Run


class Session:
    def __init__(self, run: Run, home: Home | None, console: Console) -> None:
        self._run, self._home, self._console = run, home, console
        self._interrupts, self._started = Interrupts(), time.monotonic() - run.counters.seconds
        run.saved_iterations = run.counters.iterations if home and home.is_started else 0

    def collect(self) -> Rollout:
        run, self._began = self._run, time.perf_counter()
        rollout = self._collector.collect(run.learner.policy(), run.next_rollout_length, run.counters.iterations)
        self._collected = time.perf_counter()
        return rollout

    def record(self, rollout: Rollout, figures: dict[str, float]) -> None:
        """End an iteration: count it, and tell each listener."""
        figures["collect_seconds"] = round(self._collected - self._began, 5)
        figures["update_seconds"] = round(time.perf_counter() - self._collected, 5)
        record = Record(rollout, self._run.add(rollout, figures["actor loss"], figures["critic_loss"]), figures)
        self._run.counters.seconds = time.monotonic() - self._started
        for listener in self._listeners:
            listener.on_iteration(record)
        self._interrupts.check()

    @contextmanager
    def opened(self) -> Iterator["Session"]:
        with self._interrupts, ExitStack() as stack, self._explaining():
            run, console = self._run, self._console
            if run.plan.config.ray_address:
                check_cluster(run.plan.config.ray_address)
            run.prepare(console.say)
            writer = self._home.open(run, COLUMNS, console, stack) if self._home else None
            console.say(run.plan.announcement(run.counters.steps, writer.folder.path if writer else None))
            for note in run.plan.notes:
                console.warn(note)
            self._collector = start_collector(run.plan.task, run.plan.config, run.tracker.ongoing, console.warn)
            with closing(self._collector):
                listeners = (closing(make(run, self._home, writer, console)) for make in LISTENERS)
                self._listeners = list(map(stack.enter_context, listeners))
                try:
                    yield self
                    for listener in self._listeners:
                        listener.on_finish()
                except BaseException as error:
                    self._interrupts.stopping()
                    for listener in self._listeners:
                        listener.on_failure(can_write=not _is_full_disk(error))
                    self._interrupts.check()  # Native code may have turned an interrupt into another error.
                    raise

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Add to an early ending how to go on from it."""
        try:
            yield
        except KeyboardInterrupt:
            self._console.warn(f"Interrupted. {self._way_back()}".strip())
            raise
        except RunError as error:
            error.args = (self._with_way_back(str(error)),)
            raise
        except OSError as error:
            if not _is_full_disk(error):
                raise
            place = f", writing {error.filename}" if error.filename else ""
            raise RunError(
                self._with_way_back(f"the disk is full ({error.strerror}){place}. Free some space.")
            ) from None

    def _with_way_back(self, cause: str) -> str:
        if self._console.log:
            self._console.log(f"error: {cause}")
        return (cause + " " * (not cause.endswith("\n")) + self._way_back()).strip()

    def _way_back(self) -> str:
        if not self._home or not self._home.is_started:
            return ""
        saved = f"Iteration {self._run.saved_iterations} is saved. " if self._run.saved_iterations else ""
        if self._run.plan.env_from_python:
            return f"{saved}Continue with: Agent.resume({str(self._home.folder.path)!r}, env).train()"
        return f"{saved}Continue with: {command('train', self._home.folder.path, '--resume')}"


def _is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
