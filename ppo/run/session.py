"""One call of `Agent.train`: start the collector and the listeners, and end safely whatever happens.

After an interrupt, a diverging update or a broken environment, the run returns to its last whole iteration and saves.
"""

import errno
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from ppo.acting.collectors import start_collector
from ppo.acting.ray_workers import check_cluster
from ppo.base import Interrupts, RunError, resume_command
from ppo.base.closed_output import forgiving_closed_output
from ppo.base.global_generators import CallersGenerators
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.reporting.console import Console
from ppo.run.envs import Envs
from ppo.run.home import Home
from ppo.run.listeners import COLUMNS, LISTENERS, Record
from ppo.run.run import Run


class Session:
    def __init__(
        self, run: Run, home: Home | None, console: Console, envs: Envs, callback: Callable[[], Any] | None
    ) -> None:
        self._run, self._home, self._console, self._envs, self._callback = run, home, console, envs, callback
        self._generators = CallersGenerators()
        self._interrupts, self._started = Interrupts(), time.monotonic() - run.counters.seconds
        run.saved_iterations, run.save_failure = run.counters.iterations if home and home.is_started else 0, ""

    def collect(self) -> Rollout:
        run, self._began = self._run, time.perf_counter()
        request = run.learner.policy(), run.next_rollout_length, run.counters.iterations, run.next_attributes()
        rollout = self._collector.collect(*request)
        self._collected = time.perf_counter()
        return rollout

    def record(self, rollout: Rollout, figures: dict[str, float]) -> None:
        """End an iteration: count it, and tell each listener."""
        figures["collect_seconds"] = round(self._collected - self._began, 5)
        figures["update_seconds"] = round(time.perf_counter() - self._collected, 5)
        with _explaining_disk_errors():
            with self._interrupts.held():
                if self._home:
                    self._home.check_in_place()
                    self._home.commit(self._run)
                record = Record(rollout, self._run.add(rollout), figures)
                self._run.counters.is_callback_due = bool(self._callback and self._run.tracker.journal.is_used)
                self._run.counters.seconds = time.monotonic() - self._started
                for listener in self._listeners:
                    listener.on_iteration(record)
            for listener in self._listeners:
                listener.after_iteration()
        self._interrupts.check()

    def ask_callback(self) -> bool:
        """Whether it wants the run to stop."""
        answer = None
        if self._callback:
            with self._generators.lent():
                answer = self._callback()
        if self._run.counters.is_callback_due:
            self._on_callback()
        return bool(answer)

    @contextmanager
    def opened(self) -> Iterator["Session"]:
        with self._generators, forgiving_closed_output(), self._interrupts, ExitStack() as stack, self._explaining():
            with _explaining_disk_errors():
                self._start(stack)
            try:
                with _explaining_disk_errors():
                    for listener in self._listeners if self._run.counters.is_evaluation_due else ():
                        listener.after_iteration()
                if self._run.counters.is_callback_due:  # The run was ended before the callback could do its part.
                    self.ask_callback()
                yield self
                with _explaining_disk_errors():
                    for listener in self._listeners:
                        listener.on_finish()
            except BaseException:
                self._interrupts.stopping()
                for listener in self._listeners:
                    listener.on_failure()
                self._interrupts.check()  # Native code may have turned an interrupt into another error.
                raise

    def _start(self, stack: ExitStack) -> None:
        run, console = self._run, self._console
        if run.plan.config.ray_address:
            check_cluster(run.plan.config.ray_address)
        run.prepare(console.say)
        writer = self._home.open(run, COLUMNS, console, stack) if self._home else None
        done = run.counters.iterations
        console.say(run.plan.announcement(run.counters.steps, writer.folder.path if writer else None, done))
        for note in run.plan.notes:
            console.warn(note)
        run.follow_curriculum()
        if run.plan.batching.may_use_all_cores:
            # BLAS's idle threads would spin on the cores that its physics needs.
            stack.enter_context(threadpool_limits(1, "blas"))
        self._collecting = stack.enter_context(ExitStack())
        self._start_collector()
        self._listeners = [stack.enter_context(closing(make(run, self._home, writer, console))) for make in LISTENERS]
        stack.enter_context(self._envs.reached_by(self._reach, self._on_callback))

    def _start_collector(self) -> None:
        run = self._run
        self._collecting.close()
        self._collector = start_collector(run.task, run.plan.config, run.tracker, self._console.warn)
        self._collecting.callback(self._collector.close)

    def _reach(self, change: Change) -> list[Any] | Exception:
        if not self._run.tracker.journal.is_used:
            if self._run.use_real_environments():
                self._console.warn("agent.envs needs the real environments, so fresh episodes start on those.")
                self._start_collector()
            self._on_callback()
        return self._collector.reach(change)

    def _on_callback(self) -> None:
        with _explaining_disk_errors(), self._interrupts.held():
            self._run.counters.is_callback_due = False
            for listener in self._listeners:
                listener.on_callback()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Add to an early ending how to go on from it."""
        try:
            yield
        except KeyboardInterrupt:
            self._interrupts.stopping()
            self._console.warn(f"Interrupted. {self._way_back()}".strip())
            raise
        except RunError as error:
            error.args = (self._with_way_back(str(error)),)
            raise
        except Exception as error:
            if not isinstance(error, MemoryError) and type(error).__name__ != "ResourceExhaustedError":
                raise
            raise RunError(self._with_way_back("out of memory. Lower EPISODE_STEPS or MINIBATCH_SIZE.")) from None

    def _with_way_back(self, cause: str) -> str:
        if self._console.log:
            self._console.log(f"error: {cause}")
        is_undone = self._home and self._home.is_tentative and self._home.brings_changes
        way_back = "The run is as it was, without this resume's changes." if is_undone else self._way_back()
        return (cause + " " * (not cause.endswith("\n")) + way_back).strip()

    def _way_back(self) -> str:
        if not self._home or not self._home.is_started:
            return ""
        saved = f"Iteration {self._run.saved_iterations} is saved. " if self._run.saved_iterations else ""
        if self._run.save_failure and self._run.saved_iterations < self._run.counters.iterations:
            saved = f"Iteration {self._run.counters.iterations} could not be saved: {self._run.save_failure}. {saved}"
        return f"{saved}Continue with: {resume_command(self._home.folder.path, self._run.plan.env_from_python)}"


@contextmanager
def _explaining_disk_errors() -> Iterator[None]:
    """Around our own writing only. An error of the user's callback stays as it is."""
    try:
        yield
    except RunError:
        raise
    except OSError as error:
        place = f", writing {error.filename}" if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise RunError(f"the disk is full ({error.strerror}){place}. Free some space.") from None
        raise RunError(f"{error.strerror or error}{place}.") from None
