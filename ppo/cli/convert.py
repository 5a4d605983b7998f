"""The flags of `ppo convert`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppo.base import command


def convert(
    file: Annotated[Path, Argument(help="The RL Zoo's ppo.yml, or the config.yml of one of its runs.")],
    env: Annotated[str | None, Option(metavar="ID", help="The task, if the file has several or names none.")] = None,
    out: Annotated[Path | None, Option(metavar="PARAMS", help="A new .json or .yaml file to write.")] = None,
) -> None:
    """Turn Stable-Baselines3's params into ppo's."""
    from ppo.tools.switching import zoo

    params, notes = zoo.convert(file, env)
    if out:
        zoo.write_params(params, out)
        print(f"Train with: {command('train', out)}")
    else:
        print(zoo.as_json(params).rstrip())
    for note in notes:
        print(note, file=sys.stderr)
