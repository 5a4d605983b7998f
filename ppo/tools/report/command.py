"""Gather what a run's page shows, and write it."""

import base64
import sys
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from ppo import __version__
from ppo.base import InputError, expanded
from ppo.reporting.curves import PANELS
from ppo.reporting.figures import MAX_TASK_PANELS, as_image, draw
from ppo.reporting.verdict import judgement
from ppo.storage import RunFolder, read_log, write_whole
from ppo.storage.verdict import Verdict, read_verdict
from ppo.tools.evaluate import Subject
from ppo.tools.plot import panels_of_run
from ppo.tools.report.params import params_of
from ppo.tools.report.showing import Note, Showing, show

PANEL_DPI = 170
"""Enough for a phone's screen, where a panel fills the width."""


class Rehearsal(NamedTuple):
    """A robot's rehearsal, as the page shows it."""

    is_fit: bool
    conclusion: str
    faults: list[dict[str, str]]
    table: list[list[str]]
    """The headings, and then a row for each trial."""


def write_report(run: Path, out: Path, changes: Mapping[str, Any], rehearsal_episodes: int) -> None:
    """Write the page of a run. Its episodes are played with these `changes` to the task's params."""
    out = expanded(out)
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the name must end in .html.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a file in a folder that exists.")
    folder = RunFolder.find(run)
    subject = Subject.find(folder.path, checkpoint=None)
    assert subject.run is not None
    steps, seconds = _effort(folder)
    params = params_of(subject.run)
    curves = _curves(folder)

    verdict = None if changes else _current_verdict(folder, steps)
    showing = _showing(subject, changes, steps, needs_verdict=verdict is None)
    verdict = verdict or showing.verdict
    rehearsal = _rehearsal(subject, rehearsal_episodes, showing.notes)
    for note in showing.notes:
        print(f"{note.text} {note.cause}".strip(), file=sys.stderr)

    page = _template().render(
        task=subject.run.config.task_name,
        name=folder.path.resolve().name,
        steps=steps,
        seconds=seconds,
        changed_keys=list(changes),
        judgement=judgement(verdict) if verdict else None,
        rehearsal=rehearsal,
        showing=showing,
        notes=[note.text for note in showing.notes],
        score_curve=curves.pop("Score", None),
        curves=curves,
        params=params,
        observation_space=subject.policy.observation_space,
        action_space=subject.policy.action_space,
        version=__version__,
    )
    write_whole(out, page.encode(errors="replace"))


def _template() -> jinja2.Template:
    """The page. Whatever is put into it is escaped."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))


def _effort(folder: RunFolder) -> tuple[int, float]:
    """The steps and the seconds that the run has trained for, or zeros if it has no log that says so."""
    path = folder.path / "loss_logs.csv"
    log = read_log(path, ["actor loss"], ["steps", "seconds"]) if path.exists() else {}
    if not len(log.get("steps", ())) or "seconds" not in log:
        return 0, 0.0
    return int(log["steps"][-1]), float(log["seconds"][-1])


def _current_verdict(folder: RunFolder, steps: int) -> Verdict | None:
    """The verdict from the run's end, unless the run has trained on since, or has gone back."""
    verdict = read_verdict(folder)
    return verdict if verdict and verdict.steps == steps else None


def _curves(folder: RunFolder) -> dict[str, bytes]:
    """A PNG of each panel, by its title. A phone could not show them in one figure."""
    if not all((folder.path / f"{log}_logs.csv").exists() for log in ("loss", "score")):
        return {}
    panels = panels_of_run(folder.path)
    task_titles = [title for title in panels if title not in PANELS][:MAX_TASK_PANELS]
    titles = task_titles + [title for title in PANELS if title in panels]
    return {title: as_image(draw({"": {title: panels[title]}}, title="", dpi=PANEL_DPI)) for title in titles}


def _showing(subject: Subject, changes: Mapping[str, Any], steps: int, needs_verdict: bool) -> Showing:
    """The episodes of the page. A run whose environment only its own script can make has none."""
    assert subject.run is not None
    is_made_in_python = subject.run.is_from_python or subject.run.had_evaluation_env
    try:
        showing = show(subject, changes, steps, needs_verdict)
    except InputError as error:
        if changes or not is_made_in_python:
            raise
        note = Note("No episodes are shown, since only the run's own script can make its environment.", str(error))
        return Showing({}, video=None, verdict=None, notes=[note])
    if subject.run.had_evaluation_env and not changes:
        showing.notes.append(Note("These episodes are of training's environment. The run was evaluated on another."))
    return showing


def _rehearsal(subject: Subject, episodes: int, notes: list[Note]) -> Rehearsal | None:
    """A robot's rehearsal, and None for any other task. If a robot can have none, a note says why."""
    if not (subject.policy.contract and subject.policy.contract.is_of_a_robot):
        return None
    # Imported late, because they load MuJoCo.
    from ppo.tools.hardware.command import rehearse
    from ppo.tools.hardware.report import conclusion, figure_columns

    try:
        report = rehearse(subject.path, episodes)
    except InputError as error:
        notes.append(Note("This robot could not be rehearsed.", str(error)))
        return None
    names = ["Trial", *(trial["name"] for trial in report["trials"])]
    table = [list(row) for row in zip(names, *figure_columns(report["trials"]), strict=True)]
    return Rehearsal(report["fit"], conclusion(report), report["faults"], table)
