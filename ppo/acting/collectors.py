"""Where the runners run: in this process, or in workers that keep in step with the learner or run ahead."""

from collections.abc import Sequence

from ppo.acting.episodes import Ongoing
from ppo.acting.pool import Notify, Pool, report_fresh_starts
from ppo.acting.run_ahead import RunAhead
from ppo.acting.runner import Runner, Task
from ppo.config import Config

Collector = Runner | Pool | RunAhead
"""Each has `collect(policy, steps, number)`, which plays `steps` steps in every environment, and `close()`."""


def start_collector(task: Task, config: Config, episodes: Sequence[Ongoing], notify: Notify) -> Collector:
    """A collector whose environments go on with these episodes."""
    if config.num_workers:
        pool = Pool(task, config, episodes, notify)
        return RunAhead(pool, config.max_policy_lag, config.queue_size) if config.queue_size else pool
    runner = Runner(task, range(len(episodes)))
    try:
        report_fresh_starts(runner.start(episodes), notify)
    except BaseException:
        runner.close()
        raise
    return runner
