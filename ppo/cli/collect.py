"""The flags of `ppo collect`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def collect(
    policy: Annotated[str, Option(help="A run's folder, random, module:Class or file.py:Class.")],
    out: Annotated[Path, Option(metavar="DIR", file_okay=False, help="A new folder, or a collection to add to.")],
    steps: Annotated[int | None, Option(metavar="N", min=1, help="Add whole episodes, to this many steps.")] = None,
    episodes: Annotated[int | None, Option(metavar="N", min=1, help="Add this many episodes.")] = None,
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="A checkpoint's name, or best.")] = None,
    env: Annotated[str | None, Option(metavar="ENV_ID", help="By default, the run's own.")] = None,
    env_config: Annotated[Path | None, Option(metavar="FILE", help="The environment's arguments.")] = None,
    policy_config: Annotated[Path | None, Option(metavar="FILE", help="Your policy class's arguments.")] = None,
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override an entry.")] = None,
    assets: Annotated[
        list[Path] | None, Option(metavar="DIR", exists=True, file_okay=False, help="Where PyBullet finds models.")
    ] = None,
    max_episode_steps: Annotated[int | None, Option(metavar="N", min=1, help="Another time limit.")] = None,
    seed: Annotated[int, Option(metavar="S", min=0, max=2**31, help="The first episode's seed.")] = 0,
    stochastic: Annotated[bool, Option("--stochastic", help="Sample a run's actions.")] = False,
    epsilon: Annotated[float, Option(metavar="P", min=0, max=1, help="The chance of a random action.")] = 0.0,
    workers: Annotated[int, Option(metavar="N", min=0, max=256, help="Processes that play; 0 for this one.")] = 0,
    episodes_per_file: Annotated[int, Option(metavar="N", min=1)] = 500,
    debug: Annotated[bool, Option("--debug", help="Print the configuration, and show the environment.")] = False,
) -> None:
    """Record episodes as TFRecord, in the RLDS convention."""
    from ppo.config.files import parse_assignments
    from ppo.tools.collect import collect
    from ppo.tools.collect_options import Options

    options = Options(
        policy=policy,
        checkpoint=checkpoint,
        env=env,
        env_config=env_config,
        policy_config=policy_config,
        changes=parse_assignments(assignments or ()),
        assets=tuple(assets or ()),
        max_episode_steps=max_episode_steps,
        stochastic=stochastic,
        epsilon=epsilon,
    )
    collect(
        options,
        out,
        steps=steps,
        episodes=episodes,
        seed=seed,
        episodes_per_file=episodes_per_file,
        workers=workers,
        debug=debug,
    )
