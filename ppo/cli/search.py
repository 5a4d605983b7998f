"""The flags of `ppo search`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def search(
    params: Annotated[str, Argument(help="A params file, with ranges under SEARCH or without.")],
    trials: Annotated[int, Option(metavar="N", min=1, max=100_000, help="How many the study should have in all.")] = 30,
    seeds: Annotated[int, Option(metavar="N", min=1, help="Each trial trains on the seeds 1 to N.")] = 2,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="Trials at once.  [default: one a core]")] = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a param.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", file_okay=False, help="Where the study goes.")] = None,
    storage: Annotated[str | None, Option(metavar="URL", help="A database, in place of SQLite.")] = None,
) -> None:
    """Search for better params with Optuna. Run it again to go on."""
    from ppo.base.machine import available_cores
    from ppo.config.files import parse_assignments
    from ppo.tools.search import search

    search(
        params,
        changes=parse_assignments(assignments or ()),
        out=out,
        trials=trials,
        seeds=seeds,
        jobs=jobs or available_cores(),
        storage=storage,
    )
