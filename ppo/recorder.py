"""All that happens around the algorithm in one call of `Agent.train`: logs, evaluation, plots and saving.

After every iteration it notes the run's whole state. Whatever then goes wrong, be it an
interrupt, a diverging update or a broken environment, the run returns to that state and saves it.
"""

import errno
import math
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from ppo.acting.collectors import Collector, start_collector
from ppo.acting.ray_workers import check_cluster
from ppo.arrays import State
from ppo.commands import command
from ppo.envs.source import Env
from ppo.errors import RunError
from ppo.evaluation import chooser, describe, play, summarise
from ppo.extras import check_installed
from ppo.history import RECENT_EPISODES
from ppo.interrupts import Interrupts
from ppo.memory import Memory
from ppo.reporting.console import Console, Status
from ppo.reporting.curves import Curve, as_image, draw
from ppo.resuming import Home
from ppo.run_state import RunState
from ppo.seeds import Stream, derive
from ppo.storage.locking import claim, lock
from ppo.storage.writer import RunWriter

SAVE_SECONDS = 20.0
PLOT_SECONDS = 20.0
MAX_SAVING_SHARE = 0.015
_CHECKED_BY_LEARNER = ("init_from", "pretrain_from", "actor_body", "critic_body")


class Recorder:
    def __init__(self, run: RunState, home: Home | None, console: Console) -> None:
        self._run, self._home, self._console = run, home, console
        self._config = run.plan.config
        self._writer: RunWriter | None = None
        self._eval_env: Env | None = None
        self._stack = ExitStack()
        self._interrupts = Interrupts()
        self._whole: tuple[State, State | None, tuple[int, int]] | None = None
        self._saved_iterations = run.counters.iterations if home and home.is_started else 0
        self._next_save = self._next_plot = -math.inf
        self._started = time.monotonic() - run.counters.seconds

    @contextmanager
    def session(self) -> Iterator[Collector]:
        with self._interrupts, self._stack:
            try:
                self._open()
                plan, episodes = self._run.plan, self._run.tracker.ongoing
                with closing(start_collector(plan.task, plan.config, episodes, self.notify)) as collector:
                    self._note_whole_state()
                    self._run.pace.restart()
                    try:
                        yield collector
                        self._finish()
                    except BaseException as error:
                        self._interrupts.stopping()
                        self._console.end_status()
                        self._fall_back(error)
                        self._interrupts.check()  # Native code may have turned an interrupt into another error.
                        raise
            except KeyboardInterrupt:
                self.notify(f"Interrupted. {self._way_back()}".strip())
                raise
            except (RunError, OSError) as error:
                if isinstance(error, OSError) and not _is_full_disk(error):
                    raise
                cause = _full_disk(error) if isinstance(error, OSError) else str(error)
                if self._writer:
                    self._writer.add_note(f"error: {cause}")
                raise RunError(f"{cause} {self._way_back()}".strip()) from None

    def record(self, memory: Memory, figures: Mapping[str, float], collecting: float, updating: float) -> None:
        """End an iteration. `figures` are cells of the loss log; the last two arguments are seconds."""
        run, config = self._run, self._config
        ended = run.add(memory, figures["actor loss"], figures["critic_loss"])
        counters = run.counters
        counters.seconds = time.monotonic() - self._started
        score, success_rate = run.history.scores.recent(RECENT_EPISODES), run.history.success_rate()
        if self._writer:
            self._writer.add_episodes(counters.episodes - len(ended), ended)
            row = {"steps": counters.steps, "seconds": round(counters.seconds, 3), "score": score}
            row |= {"collect_seconds": round(collecting, 5), "update_seconds": round(updating, 5)}
            lag = float(memory.lags[~memory.is_dropped].mean())
            row |= {"policy_lag": lag, "queue_depth": memory.queue_depth, "dropped": memory.dropped}
            self._writer.add_row("loss", counters.iterations - 1, {**figures, **row, "success_rate": success_rate})
        is_best = False
        if config.eval_every and (counters.iterations % config.eval_every == 0 or run.is_finished):
            is_best = self._evaluate()
        self._note_whole_state()

        is_due = config.save_every and counters.iterations % config.save_every == 0
        if is_best or is_due or time.monotonic() >= self._next_save:
            self._save()
        if not run.is_finished and (
            counters.iterations % config.plot_interval == 0 or time.monotonic() >= self._next_plot
        ):
            self._plot()
        run.pace.add(len(memory))
        self._console.show_status(Status(counters.steps, config.planned_steps, score, success_rate, run.pace.rate))
        self._interrupts.check()

    def notify(self, text: str, detail: str = "") -> None:
        """A line for the user. The run's log gets the `detail` too."""
        self._console.warn(text)
        if self._writer:
            self._writer.add_note(f"{text}\n{detail}".strip())

    def _open(self) -> None:
        run, home = self._run, self._home
        if self._config.ray_address:
            check_installed("ray", "ray")
            check_cluster(self._config.ray_address)
        if self._config.pretrain_from and not run.counters.iterations:
            self._console.say(f"Fitting the networks to {self._config.pretrain_from}")
        if self._config.device != "auto" or any(getattr(self._config, name) for name in _CHECKED_BY_LEARNER):
            _ = run.learner  # What only TensorFlow can find wrong is then refused before a folder is made.
        if home:
            if home.is_started:
                held = lock(home.folder.path)
            else:
                home.folder, held = claim(home.folder, may_rename=not run.plan.is_named)
                run.plan = replace(run.plan, config=self._config.changed({"exp_name": home.folder.path.name}))
            self._stack.enter_context(held)
            self._writer = self._stack.enter_context(closing(RunWriter(home.folder, run.plan.config, self.notify)))
            if not home.is_started:
                home.folder.write_record(run.plan.config, run.plan.env_from_python, home.changes)
            self._writer.open(home.position, run.counters.iterations, run.counters.steps)
            if home.is_started:  # Only now, so that what was set aside keeps its own params.
                home.folder.write_record(run.plan.config, run.plan.env_from_python, home.changes)
            if home.position:
                run.history.set_state(self._writer.read_history())
            home.is_started = True
        history = run.history
        self._curves = [Curve(series) for series in (history.scores, history.actor_losses, history.critic_losses)]
        self._console.say(run.plan.announcement(run.counters.steps, home.folder.path if home else None))
        for note in run.plan.notes:
            self.notify(note)

    def _evaluate(self) -> bool:
        """Score the deterministic policy, on the same seeds each time. Returns whether it is the best yet."""
        run, config = self._run, self._config
        self._eval_env = self._eval_env or self._stack.enter_context(run.plan.source.make())
        policy = run.learner.policy()
        seeds = [derive(run.plan.task.seed, Stream.EVALUATION, index) for index in range(config.eval_episodes)]
        results = summarise([play(self._eval_env, policy.spaces, chooser(policy, seed), seed) for seed in seeds])
        self._console.say(f"Evaluation at {run.counters.steps:,} steps: {describe(results)}")
        if self._writer:
            row = {
                "steps": run.counters.steps,
                "seconds": round(run.counters.seconds, 3),
                "iteration": run.counters.iterations,
            }
            figures = {"mean": results["mean"], "std": results["std"], "success_rate": results["success_rate"]}
            self._writer.add_row("eval", run.counters.evaluations, row | figures)
        run.counters.evaluations += 1
        if run.best and results["mean"] < run.best["mean"]:
            return False
        run.best = {"iteration": run.counters.iterations, "mean": results["mean"], "policy": policy.get_state()}
        return True

    def _note_whole_state(self) -> None:
        position = self._writer.get_state() if self._writer else None
        self._whole = (self._run.get_state(), position, self._run.history.lengths())
        if self._home:
            self._home.position = position

    def _fall_back(self, error: BaseException) -> None:
        assert self._whole
        state, position, lengths = self._whole
        self._run.set_state(state)
        self._run.history.keep(*lengths)
        if self._home:
            self._home.position = position
        if self._writer and self._run.counters.iterations and not _is_full_disk(error):
            self._writer.set_state(position)
            self._save()

    def _save(self) -> None:
        if not self._writer:
            return
        began, run = time.monotonic(), self._run
        policy = run.learner.policy().get_state()
        self._writer.save_checkpoint(run.get_state() | {"policy": policy})
        self._saved_iterations = run.counters.iterations
        self._writer.save_policies(policy, run.best)
        for name, network in run.learner.networks.items():
            with tempfile.TemporaryDirectory() as scratch:  # HDF5 does not fail cleanly on a full disk.
                network.save_weights(path := Path(scratch) / f"{name}.weights.h5")
                self._writer.save_file(path.name, path.read_bytes())
        self._next_save = began + max(SAVE_SECONDS, (time.monotonic() - began) / MAX_SAVING_SHARE)

    def _plot(self) -> None:
        if self._writer or self._console.shows_plots:
            png = as_image(draw({"": self._curves}, f"{self._config.env_id}: {self._run.plan.config.exp_name}"))
            self._console.show_plot(png)
            if self._writer:
                self._writer.save_file("progress.png", png)
        self._next_plot = time.monotonic() + PLOT_SECONDS

    def _finish(self) -> None:
        run, config = self._run, self._config
        self._save()
        self._plot()
        self._console.end_status()
        reason = (
            f": the last {config.plot_interval} scores average above SCORE_THRESHOLD"
            if run.has_reached_threshold
            else ""
        )
        self._console.say(f"Finished {run.counters.steps:,} steps in {run.counters.seconds:,.0f} s{reason}.")
        if self._home and not run.plan.env_from_python:
            self._console.say(f"Watch it with: {command('evaluate', self._home.folder.path)}")
        else:
            self._console.say("Watch it with: agent.test()")

    def _way_back(self) -> str:
        if not self._home or not self._home.is_started:
            return ""
        saved = f"Iteration {self._saved_iterations} is saved. " if self._saved_iterations else ""
        if self._run.plan.env_from_python:
            return f"{saved}Continue with: Agent.resume({str(self._home.folder.path)!r}, env).train()"
        return f"{saved}Continue with: {command('train', self._home.folder.path, '--resume')}"


def _is_full_disk(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _full_disk(error: OSError) -> str:
    place = f", writing {error.filename}" if error.filename else ""
    return f"the disk is full ({error.strerror}){place}. Free some space."
