"""Draw runs' curves from their CSV logs alone."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ppo.base import InputError
from ppo.reporting.curves import Curve, as_image, draw
from ppo.storage import RunFolder, Series, read_log, write_whole

_PANELS = (
    ("score_logs.csv", "scores", "Episodes"),
    ("loss_logs.csv", "actor loss", "Iterations"),
    ("loss_logs.csv", "critic_loss", "Iterations"),
)


def plot_runs(runs: Sequence[Path], out: Path) -> None:
    check_image_path(out)
    folders = [RunFolder.find(run, "loss_logs.csv").path.resolve() for run in runs]
    curves: dict[str, list[Curve]] = {label: [] for label in labels_of(folders).values()}
    x_labels = []
    for name, column, unit in _PANELS:
        logs = {folder: read_log(RunFolder.find(folder, name).path / name, [column], ["steps"]) for folder in folders}
        has_steps = all("steps" in log for log in logs.values())  # Other trainers' logs may have none.
        x_labels.append("Steps" if has_steps else unit)
        for own, log in zip(curves.values(), logs.values(), strict=True):
            series = Series()
            series.extend(log["steps"] if has_steps else np.arange(len(log[column])), log[column].tolist())
            own.append(Curve(series))
    common = Path(os.path.commonpath(folders))
    title = f"{common.parent.name}: {common.name}" if len(curves) == 1 else common.name
    write_figure(draw(curves, title, x_labels), out)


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
