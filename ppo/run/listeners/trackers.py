"""Send the params, the logs and a final video to the `TRACKERS`, without ever waiting for one while the run trains.

A tracker is a service that keeps a run's curves, such as Weights & Biases.
"""

import json
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import InputError, RunError, Snapshot
from ppo.base.processes import Process, started, stop_all
from ppo.envs import EnvSource
from ppo.playing import Viewing, watch
from ppo.policy import Policy
from ppo.reporting.trackers import TRACKERS
from ppo.run.listeners.evaluations import Evaluations
from ppo.run.listeners.listener import Listener
from ppo.run.listeners.logs import tagged
from ppo.run.run import Record, Run
from ppo.storage import write_whole

FILE = "trackers.json"
VERSION = 1
PATIENCE_SECONDS = 60.0
"""How long a silent tracker is waited for at a run's end."""
HURRY_SECONDS = 5.0
"""How long it is waited for after a failure."""
FILMING_SECONDS = 600.0
"""How long the final video may take."""


class Trackers(Listener):
    """Runs each tracker in a child process. The run's id with each is kept in `FILE`, for a resume to go on there."""

    def __init__(self, run: Run, evaluations: Evaluations) -> None:
        super().__init__(run)
        self._evaluations = evaluations
        self._ids: dict[str, str] = {}
        """The run's id with each tracker."""
        self._heard = threading.Condition()
        """Notified of each reply from a tracker. Replies come in other threads."""

    def on_start(self) -> None:
        """Start each tracker's process, and have it open this run: the one with the stored id, or a new one."""
        config = self.config
        self._children: dict[str, Process] = {}
        self._working = set(config.trackers)
        """The trackers that have neither finished nor failed."""
        self._last_heard = 0.0
        self._has_finished = False
        self._evaluations_sent = self._evaluations.count
        self._scratch = tempfile.TemporaryDirectory() if config.trackers else None
        if self.writer and config.trackers:
            with suppress(OSError, ValueError, LookupError, TypeError):  # Without that file, new runs are started.
                self._ids |= json.loads((self.writer.folder.path / FILE).read_bytes())["ids"]
        for name in config.trackers:
            child = Process(TRACKERS[name], partial(self._hear, name))
            self._children[name] = child
            child.send("open", self._ids.get(name), config.task_name, config.exp_name, config.as_params())

    def on_iteration(self, record: Record) -> None:
        self._send_latest_rows("loss", "task")

    def after_iteration(self) -> None:
        if self._evaluations_sent < self._evaluations.count:
            self._evaluations_sent = self._evaluations.count
            self._send_latest_rows("eval")

    def on_finish(self) -> None:
        """Film an episode in a child process, and send the video to the trackers.

        A lent environment, the caller's own object, cannot be made again in that process, so it is not filmed.
        """
        self._has_finished = True
        source = self.run.plan.evaluation_source
        if not self._working or not self._scratch or source.is_lent:
            return
        video = Path(self._scratch.name, "final.mp4")
        try:
            with started(partial(_film, self.run.learner.policy().snapshot(), source, video), None) as child:
                child.answer(FILMING_SECONDS)
            self._send("add_video", video)
        except (InputError, RunError) as error:
            self.console.say(f"The trackers get no video: {str(error).removeprefix('--video: ')}")

    def close(self) -> None:
        """Tell the trackers how the run ended, wait a while for them to finish, and end their processes."""
        try:
            has_failed = not self._has_finished
            self._send("finish", has_failed)
            patience = HURRY_SECONDS if has_failed else PATIENCE_SECONDS
            self._wait_for_all(patience)
            for name in sorted(self._working):
                self.console.warn(f"Warning: {name} did not answer in {patience:g} s, and may lack the latest numbers.")
        finally:
            self._working.clear()
            stop_all(list(self._children.values()))
            if self._scratch:
                self._scratch.cleanup()

    def _wait_for_all(self, patience: float) -> None:
        """Wait until every tracker has finished or failed, or none has replied for this many seconds."""
        with self._heard:
            self._last_heard = time.monotonic()
            while self._working:
                seconds_left = self._last_heard + patience - time.monotonic()
                if seconds_left <= 0:
                    return
                self._heard.wait(seconds_left)

    def _send_latest_rows(self, *logs: str) -> None:
        if not self._working:
            return
        numbers: dict[str, object] = {}
        for log in logs:
            row = tagged(log, self.run.history.tables[log].latest())
            numbers |= {name: cell for name, cell in row.items() if cell is not None}
        self._send("log", self.run.counters.steps, numbers)

    def _send(self, method: str, *arguments: Any) -> None:
        for name in list(self._working):  # A copy, since a reply may take one out meanwhile.
            self._children[name].send(method, *arguments)

    def _hear(self, name: str, reply: tuple[Any, str, Any]) -> None:
        """Take in a tracker's reply, in another thread. Its kind is the method that was called, or a failure."""
        _, kind, content = reply
        has_failed = kind in ("crash", "fault")
        with self._heard:
            self._last_heard = time.monotonic()
            if kind == "open":
                self._keep_id(name, content)
            elif has_failed and name in self._working:
                cause = str(content).strip().splitlines()[-1]
                self.console.warn(f"Warning: {name} failed, and training goes on without it: {cause}", str(content))
            if has_failed or kind == "finish":
                self._working.discard(name)
            self._heard.notify()

    def _keep_id(self, name: str, run_id: str) -> None:
        """Note the run's id with the tracker `name`, also in `FILE`."""
        if self._ids.get(name, run_id) != run_id:
            self.console.say(f"{name} no longer has this run, so a new one is started there.")
        self._ids[name] = run_id
        if self.writer:
            record = {"format version": VERSION, "ids": self._ids}
            with suppress(OSError):
                write_whole(self.writer.folder.path / FILE, json.dumps(record).encode())


def _film(policy: Snapshot, source: EnvSource, video: Path) -> None:
    """In a child process: play one episode into this file."""
    watch(Policy.from_snapshot(policy), source, Viewing(episodes=1, video=video), run=None, say=lambda _: None)
