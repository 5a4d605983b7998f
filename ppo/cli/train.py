import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    params: Annotated[
        str, Argument(help="A JSON, YAML or TOML file, or tuned params by name, such as pendulum.")
    ],
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a param. May be repeated.")
    ] = None,
    runs_dir: Annotated[Path | None, Option(metavar="DIR", help="Where runs go.  [default: runs]")] = None,
    eager: Annotated[bool, Option("--eager", help="Run the update line by line, for a debugger.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the resolved params as JSON, and stop.")
    ] = False,
    quiet: Annotated[bool, Option("--quiet", help="Print only warnings and errors.")] = False,
) -> None:
    """Train a policy."""
    from ppo.config.files import parse_assignments
    from ppo.native_output import STDERR, STDOUT, redirected
    from ppo.plan import make_plan

    with redirected(STDOUT, STDERR):  # Keep what an environment prints out of --dry-run's JSON.
        plan = make_plan(params, changes=parse_assignments(assignments or ()))
    if dry_run:
        print(json.dumps(plan.config.as_params(), indent=2))
        return

    from ppo.agent import Agent

    Agent(plan, train_history_path=runs_dir, eager=eager, quiet=quiet).train()
