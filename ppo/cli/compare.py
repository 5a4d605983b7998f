"""The flags of `ppo compare`."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def compare(
    runs: Annotated[list[Path], Argument(help="Run folders, or folders of runs.")],
    score: Annotated[float | None, Option(help="Time the runs to this training score.")] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The curves: .png, .svg or .pdf.")] = Path("compare.png"),
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Compare groups of runs that differ only by seed."""
    from ppo.tools.compare import comparison_table, draw_bands, read_groups, summarise
    from ppo.tools.plot import check_image_path, write_figure

    check_image_path(out)
    groups = read_groups(runs, note=lambda line: print(line, file=sys.stderr))
    summary = summarise(groups, score)
    write_figure(draw_bands(groups), out)
    if as_json:
        print(json.dumps(summary))
    else:
        print(comparison_table(summary))
        print(f"\nWrote {out}")
