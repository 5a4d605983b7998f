"""Where the runners run: in this process, or in workers."""

import queue
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ppo.acting.episodes import Ongoing
from ppo.acting.policy import Policy
from ppo.acting.runner import Runner, Task
from ppo.acting.worker import Request, Setup, Worker
from ppo.config import Config
from ppo.errors import RunError
from ppo.memory import Memory

Notify = Callable[[str], None]


class Collector(Protocol):
    def collect(self, policy: Policy, steps: int, rollout: int) -> Memory:
        """`steps` steps of every environment."""

    def close(self) -> None: ...


def start_collector(task: Task, config: Config, episodes: Sequence[Ongoing], notify: Notify) -> Collector:
    """A collector whose environments go on with these episodes."""
    if config.num_workers:
        return Workers(task, config, episodes, notify)
    runner = Runner(task, range(len(episodes)))
    try:
        _report_fresh_starts(runner.start(episodes), notify)
    except BaseException:
        runner.close()
        raise
    return runner


class Workers:
    """Each worker process runs an equal share of the environments."""

    def __init__(self, task: Task, config: Config, episodes: Sequence[Ongoing], notify: Notify) -> None:
        self._notify = notify
        self._replies: queue.SimpleQueue[tuple[Worker, str, Any]] = queue.SimpleQueue()
        shares = [share.tolist() for share in np.array_split(range(len(episodes)), config.num_workers)]
        self._workers = [self._start(Setup(task, ids, [episodes[i] for i in ids])) for ids in shares]

    def collect(self, policy: Policy, steps: int, rollout: int) -> Memory:
        for worker in self._workers:
            worker.send(Request(policy, steps, rollout))
        parts: dict[Worker, Memory] = {}
        reasons: set[str] = set()
        while len(parts) < len(self._workers):
            worker, kind, content = self._replies.get()
            if kind == "rollout":
                parts[worker] = content
            elif kind == "started":
                reasons |= content
            elif kind == "fault":
                raise RunError(content)
            elif kind == "crash":
                raise RunError(f"a worker crashed.\n{content}")
        _report_fresh_starts(reasons, self._notify)
        return Memory.joined([parts[worker] for worker in self._workers])

    def close(self) -> None:
        for worker in self._workers:
            worker.ask_to_stop()
        for worker in self._workers:
            worker.stop()

    def _start(self, setup: Setup) -> Worker:
        return Worker(setup, lambda *reply: self._replies.put(reply))


def _report_fresh_starts(reasons: set[str], notify: Notify) -> None:
    if reasons:
        notify(f"Starting fresh episodes, because {' and '.join(sorted(reasons))}.")
