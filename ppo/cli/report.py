"""The flags of `ppo report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppo.cli import rehearse


def report(
    run: Annotated[Path, Argument(help="A run's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="An .html file.")] = Path("report.html"),
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the task.")] = None,
) -> None:
    """Write one page about a run, to send to a colleague."""
    from ppo.config.files import parse_assignments
    from ppo.tools.report import write_report

    write_report(run, out, parse_assignments(assignments or ()), rehearsal_episodes=rehearse.EPISODES)
    print(f"Wrote {out}")
