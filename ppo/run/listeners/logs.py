"""Keep the logs of episodes and of iterations: in the run's history, as CSV, and for TensorBoard.

To add a column, add an entry to the dict `row` in `Logs.on_iteration`, or to what `Update.finish` returns. `COLUMNS`
need not change: the log gains the column at its end, also in a run that was started without it.
"""

from ppo.run.listeners.listener import Listener, Record
from ppo.run.run import Run
from ppo.storage.logs import Cell
from ppo.storage.writer import RunWriter

COLUMNS = {
    "loss": (
        *("actor loss", "critic_loss", "steps", "seconds", "entropy", "approx_kl", "clip_fraction"),
        *("explained_variance", "actor_lr", "critic_lr", "clip", "entropy_loss_coef", "epochs"),
        *("score", "success_rate", "collect_seconds", "update_seconds", "policy_lag", "queue_depth", "dropped"),
        "episode_length",
    ),
    "score": ("scores", "steps", "length", "success"),
    "eval": ("steps", "seconds", "mean", "std", "success_rate", "iteration"),
    "task": ("steps",),
}
"""Those that a new log starts with. Their order is part of the format."""


class Logs(Listener):
    def on_iteration(self, record: Record) -> None:
        counters, history, rollout = self.run.counters, self.run.history, record.rollout
        if self.writer:
            episodes = [
                {"scores": score, "steps": steps, "length": length, "success": _whole(success)}
                for steps, (score, length, success) in record.ended
            ]
            self.writer.logs["score"].append(counters.episodes - len(episodes), episodes)
        row = record.figures | history.recent()._asdict()
        row |= {"policy_lag": float(rollout.lags[~rollout.is_dropped].mean())}
        row |= {"queue_depth": rollout.queue_depth, "dropped": rollout.dropped, "seconds": round(counters.seconds, 3)}
        add_row(self.run, self.writer, "loss", counters.iterations - 1, row)


def add_row(run: Run, writer: RunWriter | None, log: str, index: int, row: dict[str, Cell]) -> None:
    run.history.tables[log].add(run.counters.steps, row)
    if writer:
        writer.logs[log].append(index, [row | {"steps": run.counters.steps}])
        if row:
            writer.events.add(run.counters.steps, tagged(log, row))


def tagged(log: str, row: dict[str, Cell]) -> dict[str, Cell]:
    """Under the names that TensorBoard and the trackers get."""
    if log == "loss":
        return {f"train/{name.replace(' ', '_')}": cell for name, cell in row.items()}
    return {f"{log}/{name}": cell for name, cell in row.items()}


def _whole(number: float | None) -> Cell:
    """Written as 1, not 1.0."""
    return int(number) if number is not None and number.is_integer() else number
