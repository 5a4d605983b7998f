"""The flags of `ppo train`."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppo.base import STDERR, STDOUT, InputError, redirected


def train(
    params: Annotated[str, Argument(help="A params file, or a name such as pendulum. With --resume, a run's folder.")],
    assignments: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a param.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in this folder.")] = False,
    checkpoint: Annotated[str | None, Option(metavar="NAME", help="With --resume: a checkpoint, or best.")] = None,
    seeds: Annotated[list[int] | None, Option(metavar="S...", min=0, help="Train once for each, side by side.")] = None,
    runs_dir: Annotated[Path | None, Option(metavar="DIR", help="Where runs go.  [default: runs]")] = None,
    eager: Annotated[bool, Option("--eager", help="Run the update line by line, for a debugger.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the resolved params as JSON, and stop.")] = False,
    explain: Annotated[bool, Option("--explain", help="Print where each param came from, and stop.")] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only warnings and errors.")] = False,
) -> None:
    """Train a policy."""
    from ppo.config.files import parse_assignments
    from ppo.run.planning import make_plan

    if checkpoint and not resume:
        raise InputError("--checkpoint goes with --resume. To start a new run from one, set INIT_FROM.")
    if seeds and resume:
        raise InputError("--seeds starts new runs. Resume each run by its own folder.")
    if runs_dir and resume and not Path(params).exists():  # The run is named from within the folder of runs.
        params = str(runs_dir / params)
    changes = parse_assignments(assignments or ())

    if dry_run or explain:
        _print_plan(params, changes, resume=resume, checkpoint=checkpoint, explain=explain)
        return

    if seeds:
        from ppo.tools.many_seeds import train_seeds

        train_seeds(params, changes, seeds, runs_dir=runs_dir or Path("runs"), eager=eager, quiet=quiet)
        return

    from ppo.agent import Agent
    from ppo.tools.hardware.closing import say_how_a_robot_did

    if resume:
        agent = Agent.resume(params, checkpoint=checkpoint, changes=changes, eager=eager, quiet=quiet)
    else:
        plan = make_plan(params, changes=changes)
        agent = Agent(plan, train_history_path=runs_dir, eager=eager, quiet=quiet)
    agent.train()
    say_how_a_robot_did(agent, quiet)


def _print_plan(
    params: str, changes: Mapping[str, object], resume: bool, checkpoint: str | None, explain: bool
) -> None:
    """Print the params that a run would train with: as JSON or, with `explain`, as a table of their sources.

    `params` names a params file or, with `resume`, a run's folder. `changes` are those of `--set`.
    """
    from ppo.reporting.explanation import explanation
    from ppo.run.planning import make_plan, prepare_resume

    with redirected(STDOUT, STDERR):  # Keep what an environment prints out of the JSON.
        if resume:
            plan = prepare_resume(params, env=None, checkpoint=checkpoint, changes=changes, warn=print).plan
        else:
            plan = make_plan(params, changes=changes)
    for note in plan.notes:
        print(note, file=sys.stderr)
    if explain:
        print(explanation(plan.config, plan.layers))
    else:
        print(json.dumps(plan.config.as_params(), indent=2))
