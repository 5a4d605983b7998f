"""Write traces as one CSV file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ppo.base import InputError, remedy
from ppo.playing.tracing.columns import column_name
from ppo.playing.tracing.trace import Trace
from ppo.storage import replacing
from ppo.storage.headings import as_heading


def check_trace_path(path: Path) -> None:
    """Refuse a file that no trace could be written to, and one that is a run's own."""
    flag = remedy("--trace", "trace")
    if path.suffix.lower() != ".csv":
        raise InputError(f"{flag} {path}: the name must end in .csv. The picture goes beside it.")
    if path.is_dir() or path.with_suffix(".png").is_dir() or not path.parent.is_dir():
        raise InputError(f"{flag} {path}: name a file in a folder that exists.")
    is_in_a_run = (path.parent / "run_config.json").exists()
    if is_in_a_run and (path.stem.lower().endswith("_logs") or path.stem.lower() == "progress"):
        raise InputError(f"{flag} {path} would replace a file of the run. Choose another name.")


def write_table(traces: Sequence[Trace], path: Path) -> None:
    """Write a row for each step. With several traces, a last column says whose it is."""
    names = list(dict.fromkeys(name for trace in traces for name in trace.names))
    headings = ["episode", "step", *names]
    if traces[0].step_seconds:
        headings.insert(2, "seconds")
    has_subject = len(traces) > 1
    if has_subject:
        headings.append("subject")

    with replacing(path) as unfinished, unfinished.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(as_heading, headings)) + "\n")
        for trace in traces:
            subject = as_heading(column_name([trace.subject]))
            ending = f",{subject}\n" if has_subject else "\n"
            for episode in range(len(trace)):
                file.writelines(row + ending for row in _rows(trace, episode, names))


def _rows(trace: Trace, episode: int, names: Sequence[str]) -> Iterator[str]:
    """One episode's rows. A number has the digits that its type holds, and one that is missing has an empty cell."""
    template = ",".join("%.8g" if name in trace.single_precision else "%.15g" for name in names)
    step = 0
    for block in trace.blocks(episode, names):
        for numbers in block.tolist():
            place = f"{episode},{step},"
            if trace.step_seconds:
                place += f"{step * trace.step_seconds:.12g},"
            yield place + (template % tuple(numbers)).replace("nan", "")
            step += 1
