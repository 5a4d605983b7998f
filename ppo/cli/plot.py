"""The flags of `ppo plot`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def plot(
    runs: Annotated[list[Path], Argument(help="One or more run folders, finished or still training.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .svg or .pdf file.")] = Path("curves.png"),
) -> None:
    """Draw score and loss curves from the CSV logs."""
    from ppo.tools.plot import plot_runs

    plot_runs(runs, out)
    print(f"Wrote {out}")
