"""Draw runs' curves from their CSV logs alone."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ppo.base import Array, InputError
from ppo.reporting.curves import PANELS, Curve, as_image, draw, panels_of
from ppo.storage import RunFolder, Series, read_log, read_whole_log, write_whole


def plot_runs(runs: Sequence[Path], out: Path) -> None:
    check_image_path(out)
    folders = [RunFolder.find(run, "loss_logs.csv").path.resolve() for run in runs]
    logs = {label: _read(folder) for folder, label in labels_of(folders).items()}
    # Other trainers' logs may have no steps.
    units = {"score": "Episodes", "loss": "Iterations"}
    units = {log: unit for log, unit in units.items() if not all("steps" in own[log] for own in logs.values())}
    panels = {
        label: panels_of({log: _curves(columns, log in units) for log, columns in own.items()})
        for label, own in logs.items()
    }
    common = Path(os.path.commonpath(folders))
    title = f"{common.parent.name}: {common.name}" if len(panels) == 1 else common.name
    write_figure(draw(panels, title, {name: units[log] for name, (log, _) in PANELS.items() if log in units}), out)


def _read(folder: Path) -> dict[str, dict[str, Array]]:
    optional = ["steps", *(column for _, column in PANELS.values())]
    logs = {
        log: read_log(RunFolder.find(folder, f"{log}_logs.csv").path / f"{log}_logs.csv", required, optional)
        for log, required in (("score", ["scores"]), ("loss", ["actor loss", "critic_loss"]))
    }
    if (path := folder / "eval_logs.csv").exists() and "steps" in logs["score"]:
        logs["eval"] = read_log(path, ["steps", "mean"])
    return logs | ({"task": read_whole_log(path)} if (path := folder / "task_logs.csv").exists() else {})


def _curves(columns: dict[str, Array], by_row: bool) -> dict[str, Curve]:
    curves = {}
    for name in (name for name in columns if name != "steps"):
        series, rows = Series(), np.flatnonzero(~np.isnan(columns[name]))
        series.extend(rows if by_row else columns["steps"][rows], columns[name][rows].tolist())
        curves[name] = Curve(series)
    return curves


def write_figure(figure: Figure, out: Path) -> None:
    write_whole(out, as_image(figure, out.suffix.lower()[1:]))


def labels_of(folders: Sequence[Path]) -> dict[Path, str]:
    """The part of each path that tells it from the others."""
    common = os.path.commonpath([folder.parent for folder in folders])
    return {folder: folder.relative_to(common).as_posix() for folder in folders}


def check_image_path(out: Path) -> None:
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--out {out}: the name must end in .png, .svg or .pdf.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a file in a folder that exists.")
