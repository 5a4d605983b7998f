"""The flags of `ppo rehearse`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

EPISODES = 20
"""The fewest episodes in which one fall is within the 5% that harsh conditions allow."""
_NOT_FIT = 1


def rehearse(
    run: Annotated[Path, Argument(help="A robot's run, or its policy's .npz file.")],
    episodes: Annotated[int, Option(metavar="N", min=1, help="Episodes under each of the conditions.")] = EPISODES,
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="A checkpoint's name, or best.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON, alone on standard output.")] = False,
) -> None:
    """Simulate a robot's controller, and say whether it is fit for hardware."""
    from ppo.base import STDERR, STDOUT, redirected
    from ppo.tools.hardware.command import rehearse
    from ppo.tools.hardware.report import as_text

    with redirected(STDOUT, STDERR) if as_json else nullcontext():
        report = rehearse(run, episodes, checkpoint)
    print(json.dumps(report) if as_json else as_text(report))
    if not report["fit"]:
        raise Exit(_NOT_FIT)
