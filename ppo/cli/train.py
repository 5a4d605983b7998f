import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ppo.base import InputError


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
    from ppo.base import STDERR, STDOUT, redirected
    from ppo.config.files import parse_assignments
    from ppo.reporting.explanation import explanation
    from ppo.run.planning import make_plan
    from ppo.run.resuming import prepare_resume

    if checkpoint and not resume:
        raise InputError("--checkpoint goes with --resume. To start a new run from one, set INIT_FROM.")
    if seeds and resume:
        raise InputError("--seeds starts new runs. Resume each run by its own folder.")
    if runs_dir and resume and not Path(params).exists():
        params = str(runs_dir / params)
    changes = parse_assignments(assignments or ())
    if dry_run or explain:
        with redirected(STDOUT, STDERR):  # Keep what an environment prints out of the JSON.
            resumed = prepare_resume(params, None, checkpoint, changes, print)[0] if resume else None
            plan = resumed or make_plan(params, changes=changes)
        for note in (*plan.remarks, *plan.notes):
            print(note, file=sys.stderr)
        print(explanation(plan.config, plan.layers) if explain else json.dumps(plan.config.as_params(), indent=2))
        return

    if seeds:
        from ppo.tools.many_seeds import train_seeds

        train_seeds(params, changes, seeds, runs_dir or Path("runs"), eager, quiet)
        return

    from ppo.agent import Agent

    if resume:
        Agent.resume(params, checkpoint=checkpoint, changes=changes, eager=eager, quiet=quiet).train()
    else:
        Agent(make_plan(params, changes=changes), train_history_path=runs_dir, eager=eager, quiet=quiet).train()
