"""Where the runners run: in this process, or in workers that keep in step with the learner or run ahead."""

from collections.abc import Sequence
from typing import Protocol

from ppo.acting.episodes import Ongoing
from ppo.acting.policy import Policy
from ppo.acting.pool import Notify, Pool, report_fresh_starts
from ppo.acting.run_ahead import RunAhead
from ppo.acting.runner import Runner, Task
from ppo.acting.worker import Request
from ppo.config import Config
from ppo.memory import Memory


class Collector(Protocol):
    def collect(self, policy: Policy, steps: int, rollout: int) -> Memory:
        """`steps` steps of every environment."""

    def close(self) -> None: ...


def start_collector(task: Task, config: Config, episodes: Sequence[Ongoing], notify: Notify) -> Collector:
    """A collector whose environments go on with these episodes."""
    if config.num_workers:
        pool = Pool(task, config, episodes, notify)
        return RunAhead(pool, config.max_policy_lag, config.queue_size) if config.queue_size else InStep(pool)
    runner = Runner(task, range(len(episodes)))
    try:
        report_fresh_starts(runner.start(episodes), notify)
    except BaseException:
        runner.close()
        raise
    return runner


class InStep:
    """Every worker plays the same policy, and the learner waits for them all."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def collect(self, policy: Policy, steps: int, rollout: int) -> Memory:
        indices = range(len(self._pool))
        for index in indices:
            self._pool.submit(index, Request(policy, steps, rollout))
        parts = dict(filter(None, (self._pool.next_rollout() for _ in indices)))
        return Memory.joined([parts[index] for index in indices])

    def close(self) -> None:
        self._pool.close()
