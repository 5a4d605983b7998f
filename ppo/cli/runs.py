"""The flags of `ppo runs`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def runs(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="A folder of runs.")] = Path("runs"),
    as_json: Annotated[bool, Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """List runs, one to a line."""
    from ppo.tools.runs import list_runs, runs_table

    found = list_runs(folder)
    print(json.dumps(found) if as_json else runs_table(found))
