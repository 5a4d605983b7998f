"""Where the runners run: in this process, or in workers that keep in step with the learner or run ahead."""

from ppo.acting.episodes import EpisodeTracker
from ppo.acting.pool import Notify, Pool, report_fresh_starts
from ppo.acting.run_ahead import RunAhead
from ppo.acting.runner import Runner
from ppo.acting.task import Task
from ppo.config import Config

Collector = Runner | Pool | RunAhead
"""Each has the `collect`, `reach` and `close` of a `Runner`, for all of a run's environments."""


def start_collector(task: Task, config: Config, tracker: EpisodeTracker, notify: Notify) -> Collector:
    """A collector whose environments go on with the tracker's episodes.

    `notify` gets a line for the user if some cannot be taken up exactly, or a worker is replaced.
    """
    if config.num_workers:
        pool = Pool(task, config, tracker, notify)
        if config.queue_size:  # It is set only with MAX_POLICY_LAG.
            return RunAhead(pool, config.max_policy_lag, config.queue_size)
        return pool
    runner = Runner(task, range(config.num_envs))
    try:
        # The journal lists the changes to repeat on new environments. The caller's own object is not new, and must not
        # get the same method calls twice.
        journal = tracker.journal.for_object() if task.source.is_lent else tracker.journal
        report_fresh_starts(runner.start(tracker.ongoing, journal), notify)
    except BaseException:
        runner.close()
        raise
    return runner
