"""`ppo plot`: draw runs' curves from their CSV logs alone."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ppo.base import Array, InputError
from ppo.reporting.curves import PANELS, Curve, Panels, panels_of
from ppo.reporting.figures import as_image, draw
from ppo.storage import RunFolder, Series, read_log, read_whole_log, write_whole

Log = dict[str, Array]
"""The columns of one CSV log, by name. Each is [rows], with NaN for an empty cell."""

RunLogs = dict[str, Log]
"""One run's logs, under "score" and "loss" and, where it has them, "eval" and "task"."""

_REQUIRED_COLUMNS = {"score": ["scores"], "loss": ["actor loss", "critic_loss"]}
"""The logs that every run has, each with the columns that it cannot lack."""

_ROW_UNITS = {"score": "Episodes", "loss": "Iterations"}
"""What the rows of each of those logs count."""


def plot_runs(runs: Sequence[Path], out: Path) -> None:
    """Draw the curves of all the `runs` in one figure, and write it to the image file `out`."""
    check_image_path(out)
    folders = [RunFolder.find(run, "loss_logs.csv").path.resolve() for run in runs]
    logs_by_run = {label: _read_logs(folder) for folder, label in _labels(folders).items()}

    # Other trainers' logs may have no steps. That log is then drawn against its row numbers, for every run.
    drawn_by_row = []
    for log_name in _ROW_UNITS:
        if any("steps" not in logs[log_name] for logs in logs_by_run.values()):
            drawn_by_row.append(log_name)

    panels_by_run = {label: _panels(logs, drawn_by_row) for label, logs in logs_by_run.items()}
    x_labels = {panel: _ROW_UNITS[log_name] for panel, (log_name, _) in PANELS.items() if log_name in drawn_by_row}
    common = Path(os.path.commonpath(folders))
    title = f"{common.parent.name}: {common.name}" if len(panels_by_run) == 1 else common.name
    write_figure(draw(panels_by_run, title, x_labels), out)


def panels_of_run(folder: Path) -> Panels:
    """The curves in the logs of one of ppo's own runs."""
    return _panels(_read_logs(folder), drawn_by_row=())


def check_image_path(out: Path) -> None:
    """Raise `InputError` unless a figure can be written to `out`."""
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--out {out}: the name must end in .png, .svg or .pdf.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a file in a folder that exists.")


def write_figure(figure: Figure, out: Path) -> None:
    """Write the figure in the format that the suffix of `out` names."""
    image_format = out.suffix.lower().removeprefix(".")
    write_whole(out, as_image(figure, image_format))


def _labels(folders: Sequence[Path]) -> dict[Path, str]:
    """A label for each folder: the part of its path that tells it from the others."""
    common = os.path.commonpath([folder.parent for folder in folders])
    return {folder: folder.relative_to(common).as_posix() for folder in folders}


def _read_logs(folder: Path) -> RunLogs:
    """Read the columns that can be drawn, from each log in a run's folder."""
    optional_columns = ["steps"] + [column for _, column in PANELS.values()]
    logs = {}
    for log_name, required_columns in _REQUIRED_COLUMNS.items():
        file_name = f"{log_name}_logs.csv"
        # `find` is called for its error, which explains a missing log.
        path = RunFolder.find(folder, file_name).path / file_name
        logs[log_name] = read_log(path, required_columns, optional_columns)

    # Evaluations share the scores' panel, so they can be drawn only if the scores have steps too.
    eval_path = folder / "eval_logs.csv"
    if eval_path.exists() and "steps" in logs["score"]:
        logs["eval"] = read_log(eval_path, ["steps", "mean"], ["baseline"])

    task_path = folder / "task_logs.csv"
    if task_path.exists():
        logs["task"] = read_whole_log(task_path)
    return logs


def _panels(logs: RunLogs, drawn_by_row: Sequence[str]) -> Panels:
    """One run's curves, sorted into panels. `drawn_by_row` names the logs whose x axis is the row number."""
    curves = {name: _curves(log, is_by_row=name in drawn_by_row) for name, log in logs.items()}
    return panels_of(curves)


def _curves(log: Log, is_by_row: bool) -> dict[str, Curve]:
    """A curve through the filled cells of each column, against the log's steps or its row numbers."""
    curves = {}
    for name, column in log.items():
        if name == "steps":
            continue
        filled_rows = np.flatnonzero(~np.isnan(column))
        x = filled_rows if is_by_row else log["steps"][filled_rows]
        series = Series()
        series.extend(x, column[filled_rows].tolist())
        curves[name] = Curve(series)
    return curves
