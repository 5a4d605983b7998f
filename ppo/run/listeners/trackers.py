"""Send the params, the logs and a final video to the `TRACKERS`, without ever waiting for one while the run trains."""

import json
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ppo.base import InputError, RunError
from ppo.base.processes import Process, started, stop_all
from ppo.envs import EnvSource
from ppo.playing import Viewing, watch
from ppo.policy import Policy
from ppo.reporting.trackers import TRACKERS
from ppo.run.listeners.listener import Listener, Record
from ppo.run.listeners.logs import tagged
from ppo.storage import write_whole

FILE, VERSION = "trackers.json", 1
PATIENCE_SECONDS, HURRY_SECONDS, FILMING_SECONDS = 60.0, 5.0, 600.0
"""How long a silent tracker is waited for at a run's end, and after a failure; and how long the video may take."""


class Trackers(Listener):
    def on_start(self) -> None:
        self._children: dict[str, Process] = {}
        self._busy, self._heard, self._heard_at = set(self.config.trackers), threading.Condition(), 0.0
        self._has_failed, self._evaluations = True, self.run.counters.evaluations
        self._scratch = tempfile.TemporaryDirectory() if self.config.trackers else None
        with suppress(OSError, ValueError, LookupError, TypeError):
            if self.writer and self.config.trackers:
                self.run.tracked |= json.loads((self.writer.folder.path / FILE).read_bytes())["ids"]
        about = self.config.task_name, self.config.exp_name, self.config.as_params()
        for name in self.config.trackers:
            self._children[name] = Process(TRACKERS[name], partial(self._hear, name))
            self._children[name].send("open", self.run.tracked.get(name), *about)

    def on_iteration(self, record: Record) -> None:
        self._send_rows("loss", "task")

    def after_iteration(self) -> None:
        if self._evaluations < (done := self.run.counters.evaluations):
            self._evaluations = done
            self._send_rows("eval")

    def on_finish(self) -> None:
        self._has_failed, source = False, self.run.plan.evaluation_source
        if self._busy and self._scratch and source.lent is None:
            video = Path(self._scratch.name, "final.mp4")
            try:
                with started(partial(_film, self.run.learner.policy().snapshot(), source, video), None) as child:
                    child.answer(FILMING_SECONDS)
                self._send("add_video", video)
            except (InputError, RunError) as error:
                self.console.say(f"The trackers get no video: {str(error).removeprefix('--video: ')}")

    def close(self) -> None:
        try:
            self._send("finish", self._has_failed)
            patience, self._heard_at = HURRY_SECONDS if self._has_failed else PATIENCE_SECONDS, time.monotonic()
            with self._heard:
                while self._busy and (left := self._heard_at + patience - time.monotonic()) > 0:
                    self._heard.wait(left)
            for name in sorted(self._busy):
                self.console.warn(f"Warning: {name} did not answer in {patience:g} s, and may lack the latest numbers.")
        finally:
            self._busy.clear()
            stop_all(list(self._children.values()))
            if self._scratch:
                self._scratch.cleanup()

    def _send_rows(self, *logs: str) -> None:
        if self._busy:
            rows = (tagged(log, self.run.history.tables[log].latest()) for log in logs)
            numbers = {name: cell for row in rows for name, cell in row.items() if cell is not None}
            self._send("log", self.run.counters.steps, numbers)

    def _send(self, method: str, *arguments: Any) -> None:
        for name in list(self._busy):
            self._children[name].send(method, *arguments)

    def _hear(self, name: str, reply: tuple[Any, str, Any]) -> None:
        """In a thread of the child's handle."""
        _, kind, content = reply
        with self._heard:
            self._heard_at = time.monotonic()
            if kind == "open":
                if self.run.tracked.get(name, content) != content:
                    self.console.say(f"{name} no longer has this run, so a new one is started there.")
                self.run.tracked[name] = content
                with suppress(OSError):
                    if self.writer:
                        record = {"format version": VERSION, "ids": self.run.tracked}
                        write_whole(self.writer.folder.path / FILE, json.dumps(record).encode())
            elif kind in ("crash", "fault") and name in self._busy:
                cause = str(content).strip().splitlines()[-1]
                self.console.warn(f"Warning: {name} failed, and training goes on without it: {cause}", str(content))
            if kind in ("crash", "fault", "finish"):
                self._busy.discard(name)
            self._heard.notify()


def _film(policy: Any, source: EnvSource, video: Path) -> None:
    watch(Policy.from_snapshot(policy), source, Viewing(episodes=1, video=video), None, lambda _: None)
