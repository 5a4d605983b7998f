"""One call of `Agent.train`: start the collector and the listeners, and end safely whatever happens.

After an interrupt, a diverging update or a broken environment, the run returns to its last whole iteration and saves.

The collector plays the policy to make rollouts. Listeners follow each iteration, to log, evaluate and save. The home is
the run's folder, if it has one.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from ppo.acting.collectors import start_collector
from ppo.acting.ray_workers import check_cluster
from ppo.base import Interrupts, RunError
from ppo.base.closed_output import forgiving_closed_output
from ppo.base.global_generators import CallersGenerators
from ppo.envs import Change
from ppo.memory import Rollout
from ppo.reporting.console import Console
from ppo.run.envs import Envs
from ppo.run.home import Home
from ppo.run.listeners import COLUMNS, Listeners, Outlets
from ppo.run.planning.announcement import announcement
from ppo.run.run import Run
from ppo.run.way_back import explaining_disk_errors, is_out_of_memory, way_back, with_way_back


class Session:
    """Holds what is open while a run trains. Its methods are for use within `opened`."""

    def __init__(
        self,
        run: Run,
        listeners: Listeners,
        home: Home | None,
        console: Console,
        envs: Envs,
        callback: Callable[[], object] | None,
    ) -> None:
        """`callback` is the user's. It follows each iteration, and a true result stops the run."""
        self._run = run
        self._listeners = listeners
        self._home = home
        self._console = console
        self._envs = envs
        self._callback = callback
        self._generators = CallersGenerators()
        self._interrupts = Interrupts()
        self._clock_zero = time.monotonic() - run.counters.seconds
        """When the run would have started, had it never been stopped."""
        listeners.saves.expect_checkpoint(run.counters.iterations if home and home.is_started else 0)

    def collect(self) -> Rollout:
        """Play the present policy for one iteration's steps."""
        self._collecting_began = time.perf_counter()
        rollout = self._collector.collect(*self._run.next_request())
        self._collecting_ended = time.perf_counter()
        return rollout

    def record(self, rollout: Rollout, figures: dict[str, float]) -> None:
        """End an iteration: count it, and tell each listener. `figures` are those of the update on this rollout."""
        run = self._run
        figures["collect_seconds"] = round(self._collecting_ended - self._collecting_began, 5)
        figures["update_seconds"] = round(time.perf_counter() - self._collecting_ended, 5)
        with explaining_disk_errors():
            with self._interrupts.held():
                if self._home:
                    self._home.check_in_place()
                    self._home.commit(run.plan)
                record = run.end_iteration(rollout, figures)
                # This is saved, so that a resume repeats a callback that uses `agent.envs` and was cut off.
                run.counters.is_callback_due = bool(self._callback and run.tracker.journal.is_used)
                run.counters.seconds = time.monotonic() - self._clock_zero
                for listener in self._listeners:
                    listener.on_iteration(record)
            for listener in self._listeners:
                listener.after_iteration()
        self._interrupts.check()

    def ask_callback(self) -> bool:
        """Call the user's callback, if there is one. Returns whether it wants the run to stop."""
        answer = None
        if self._callback:
            with self._generators.lent():  # Its draws from the global generators then do not change training's.
                answer = self._callback()
        if self._run.counters.is_callback_due:
            self._after_callback()
        return bool(answer)

    @contextmanager
    def opened(self) -> Iterator["Session"]:
        """Start everything, and when the block ends, tell the listeners how, and close it all.

        Meanwhile the caller's global random generators are set aside, a closed stdout is no error, and interrupts can
        be held back.
        """
        with self._generators, forgiving_closed_output(), self._interrupts, ExitStack() as stack, self._explaining():
            with explaining_disk_errors():
                self._start(stack)
            try:
                self._catch_up()
                yield self
                with explaining_disk_errors():
                    for listener in self._listeners:
                        listener.on_finish()
            except BaseException:
                self._interrupts.hold_from_now()
                for listener in self._listeners:
                    listener.on_failure()
                self._interrupts.check()  # Native code may have turned an interrupt into another error.
                raise

    def _start(self, stack: ExitStack) -> None:
        """Open the folder, announce the run, and start the collector and the listeners. The `stack` closes them."""
        run = self._run
        console = self._console
        if run.plan.config.ray_address:
            check_cluster(run.plan.config.ray_address)
        run.prepare(console.say)

        writer = None
        if self._home:
            is_evaluation_due = self._listeners.evaluations.is_due
            writer = self._home.open(run, COLUMNS, console, stack, is_evaluation_due)
        folder = writer.folder.path if writer else None
        console.say(announcement(run.plan, run.counters.steps, run.counters.iterations, folder))
        for note in run.plan.notes:
            console.warn(note)

        run.follow_curriculum()
        if run.plan.batching.may_use_all_cores:  # BLAS's idle threads would spin on the cores that its physics needs.
            stack.enter_context(threadpool_limits(1, "blas"))
        self._collector_closer = stack.enter_context(ExitStack())
        self._start_collector()

        outlets = Outlets(console=console, home=self._home, writer=writer)
        for listener in self._listeners:
            listener.open(outlets)
            stack.callback(listener.close)
        stack.enter_context(self._envs.reached_by(self._reach, self._after_callback))

    def _catch_up(self) -> None:
        """Do the evaluation and the callback of the last iteration, if the run was ended before they were done."""
        if self._listeners.evaluations.is_due:
            with explaining_disk_errors():
                for listener in self._listeners:
                    listener.after_iteration()
        if self._run.counters.is_callback_due:
            self.ask_callback()

    def _start_collector(self) -> None:
        """Start a collector, in place of any that is running."""
        run = self._run
        self._collector_closer.close()
        self._collector = start_collector(run.task, run.plan.config, run.tracker, self._console.warn)
        self._collector_closer.callback(self._collector.close)

    def _reach(self, change: Change) -> list[Any] | Exception:
        """Carry out a call of `agent.envs` on the copies that are training. Returns each one's result, or the error.

        At the first call, the run gives up any twin: ppo's own batched version of the task, which has no attributes.
        """
        is_first_use = not self._run.tracker.journal.is_used
        if is_first_use:
            had_twin = self._run.use_real_environments()
            if had_twin:
                self._console.warn("agent.envs needs the real environments, so fresh episodes start on those.")
                self._start_collector()
            self._after_callback()  # So that the checkpoint records the first use, even if that only reads.
        return self._collector.reach(change)

    def _after_callback(self) -> None:
        """Tell the listeners that the callback has changed the environments, or has returned."""
        with explaining_disk_errors(), self._interrupts.held():
            self._run.counters.is_callback_due = False
            for listener in self._listeners:
                listener.on_callback()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """Add to an interrupt or an error how to go on from it."""
        try:
            yield
        except KeyboardInterrupt:
            self._interrupts.hold_from_now()
            self._console.warn(f"Interrupted. {way_back(self._run, self._home, self._listeners.saves)}".strip())
            raise
        except RunError as error:
            error.args = (self._final_message(str(error)),)
            raise
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            raise RunError(self._final_message("out of memory. Lower EPISODE_STEPS or MINIBATCH_SIZE.")) from None

    def _final_message(self, cause: str) -> str:
        """Write an error's cause into the run's log, and return it with what is saved and how to go on."""
        if self._console.log:
            self._console.log(f"error: {cause}")
        return with_way_back(cause, self._run, self._home, self._listeners.saves)
