"""Keep the logs of episodes and of iterations: in the run's history, as CSV, and for TensorBoard.

To add a column, add an entry to the dict `row` in `Logs.on_iteration`, or to what `Update.finish` returns. `COLUMNS`
need not change: the log gains the column at its end, also in a run that was started without it.
"""

from collections.abc import Mapping

from ppo.run.listeners.listener import Listener
from ppo.run.run import Record, Run
from ppo.storage.logs import Cell
from ppo.storage.writer import RunWriter

COLUMNS = {
    "loss": (
        "actor loss",
        "critic_loss",
        "steps",
        "seconds",
        "entropy",
        "approx_kl",
        "clip_fraction",
        "explained_variance",
        "actor_lr",
        "critic_lr",
        "clip",
        "entropy_loss_coef",
        "epochs",
        "score",
        "success_rate",
        "collect_seconds",
        "update_seconds",
        "policy_lag",
        "queue_depth",
        "dropped",
        "episode_length",
    ),
    "score": ("scores", "steps", "length", "success"),
    "eval": ("steps", "seconds", "mean", "std", "success_rate", "iteration"),
    "task": ("steps",),
}
"""The columns that each new log starts with. Their order is part of the format."""


class Logs(Listener):
    """Writes a row of the score log for each episode, and one of the loss log for each iteration."""

    def on_iteration(self, record: Record) -> None:
        """Log what the `record` says of this iteration: the episodes that ended, and the update's figures."""
        counters = self.run.counters
        if self.writer:
            episodes = [
                {"scores": score, "steps": steps, "length": length, "success": _without_point(success)}
                for steps, (score, length, success) in record.ended
            ]
            self.writer.logs["score"].append(counters.episodes - len(episodes), episodes)

        rollout = record.rollout
        row = {
            **record.figures,
            **self.run.history.recent()._asdict(),
            # How many updates old the policy that acted was, on average over the environments that were learned from.
            "policy_lag": float(rollout.lags[~rollout.is_dropped].mean()),
            "queue_depth": rollout.queue_depth,
            "dropped": rollout.dropped,
            "seconds": round(counters.seconds, 3),
        }
        add_row(self.run, self.writer, "loss", counters.iterations - 1, row)


def add_row(run: Run, writer: RunWriter | None, log: str, index: int, row: Mapping[str, Cell]) -> None:
    """Add row number `index` to the "loss", "task" or "eval" log: in the history, in its CSV and for TensorBoard."""
    steps = run.counters.steps
    run.history.tables[log].add(steps, row)
    if writer:
        writer.logs[log].append(index, [{**row, "steps": steps}])
        if row:
            writer.events.add(steps, tagged(log, row))


def tagged(log: str, row: Mapping[str, Cell]) -> dict[str, Cell]:
    """A log's row, under the names that TensorBoard and the trackers get, such as "train/actor_loss"."""
    if log == "loss":
        return {f"train/{name.replace(' ', '_')}": cell for name, cell in row.items()}
    return {f"{log}/{name}": cell for name, cell in row.items()}


def _without_point(number: float | None) -> Cell:
    """A whole number as an int, so that it is written as 1, not 1.0."""
    return int(number) if number is not None and number.is_integer() else number
