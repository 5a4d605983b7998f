"""Keep task_logs.csv: the curriculum's values, and the mean of each number in the environments' `info`."""

from ppo.envs.info_numbers import is_named
from ppo.run.listeners.listener import Listener, Record
from ppo.run.listeners.logs import add_row
from ppo.storage.logs import Cell

MAX_NAMES = 256


class TaskLogs(Listener):
    def on_iteration(self, record: Record) -> None:
        known, info = self.run.history.tables["task"].columns, record.rollout.info
        row: dict[str, Cell] = {f"curriculum/{name}": value for name, value in self.run.curriculum.logged().items()}
        is_taken = {"steps", *row}.__contains__
        totals = {f"info/{name}" if is_taken(name) or not name else name: info[name].sum(axis=1) for name in info}
        # Where there is no room for all, those that came most often are the likeliest to matter.
        new = sorted((name for name in totals if name not in known), key=lambda name: (-totals[name][1], name))
        if left_out := new[max(MAX_NAMES - len(known.keys() - row.keys()), 0) :]:
            self.warn_once(
                "too many names",
                f'Warning: task_logs.csv takes {MAX_NAMES} names from info, so "{left_out[0]}" and any further ones '
                "are left out. List those that you want in LOG_INFO.",
            )
        row |= {name: float(totals[name][0] / totals[name][1]) for name in sorted(totals.keys() - set(left_out))}
        add_row(self.run, self.writer, "task", self.run.counters.iterations - 1, row)

    def on_finish(self) -> None:
        known = [name.removeprefix("info/") for name in self.run.history.tables["task"].columns]
        known += self.run.history.tables["task"].columns
        wanted = self.config.log_info if isinstance(self.config.log_info, tuple) else ()
        if unseen := [one for one in wanted if not any(is_named(name, one) for name in known)]:
            self.console.warn(f"Warning: LOG_INFO names {', '.join(unseen)}, which no info has held as a number.")
