"""Write the CSV logs and TensorBoard's events.

To add a column, add an entry to the dict `row` in `Logs.on_iteration`, or to what `Update.finish` returns. `COLUMNS`
need not change: the log gains the column at its end, also in a run that was started without it.
"""

from ppo.run.listeners.listener import Listener, Record
from ppo.run.run import Counters
from ppo.storage import RECENT_EPISODES
from ppo.storage.logs import Cell
from ppo.storage.writer import RunWriter

COLUMNS = {
    "loss": (
        *("actor loss", "critic_loss", "steps", "seconds", "entropy", "approx_kl", "clip_fraction"),
        *("explained_variance", "actor_lr", "critic_lr", "clip", "entropy_loss_coef", "epochs"),
        *("score", "success_rate", "collect_seconds", "update_seconds", "policy_lag", "queue_depth", "dropped"),
    ),
    "score": ("scores", "steps", "length", "success"),
    "eval": ("steps", "seconds", "mean", "std", "success_rate", "iteration"),
}
"""Those that a new log starts with. Their order is part of the format."""


class Logs(Listener):
    def on_iteration(self, record: Record) -> None:
        if not self.writer:
            return
        counters, history, rollout = self.run.counters, self.run.history, record.rollout
        episodes = [
            {"scores": score, "steps": steps, "length": length, "success": _whole(success)}
            for steps, (score, length, success) in record.ended
        ]
        self.writer.logs["score"].append(counters.episodes - len(episodes), episodes)
        row = record.figures | {"score": history.scores.recent(RECENT_EPISODES), "success_rate": history.success_rate()}
        row |= {"policy_lag": float(rollout.lags[~rollout.is_dropped].mean())}
        row |= {"queue_depth": rollout.queue_depth, "dropped": rollout.dropped}
        add_row(self.writer, "loss", counters.iterations - 1, counters, row)


def add_row(writer: RunWriter, log: str, index: int, counters: Counters, row: dict[str, Cell]) -> None:
    """To a log and to TensorBoard, with the run's steps and seconds."""
    row, prefix = row | {"seconds": round(counters.seconds, 3)}, "train" if log == "loss" else log
    writer.logs[log].append(index, [row | {"steps": counters.steps}])
    writer.events.add(counters.steps, {f"{prefix}/{name.replace(' ', '_')}": cell for name, cell in row.items()})


def _whole(number: float | None) -> Cell:
    """Written as 1, not 1.0."""
    return int(number) if number is not None and number.is_integer() else number
