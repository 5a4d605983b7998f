"""The `ppo` command. Each subcommand imports what it needs only when it runs."""

import io
import sys
from typing import Annotated

import typer

from ppo import __version__
from ppo.base import InputError, RunError, commands
from ppo.base.closed_output import forgive_closed_output
from ppo.base.errors import is_bad_path
from ppo.cli import check, collect, compare, convert, evaluate, export, params, plot, runs, search, train

_COMMANDS = (
    check.check,
    train.train,
    evaluate.evaluate,
    plot.plot,
    runs.runs,
    compare.compare,
    search.search,
    collect.collect,
    export.export,
    params.params,
    convert.convert,
)
_SETTINGS = {"help_option_names": ["-h", "--help"]}


def main(only: str | None = None) -> None:
    """Run `ppo`, or `only` one of its commands as a program of its own."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's encoding may lack a letter of the run's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    forgive_closed_output()
    commands.is_command = True
    app = typer.Typer(
        help=None if only else "Train control policies with PPO, and watch them.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=_SETTINGS,
    )
    if only is None:
        app.callback()(_options)
    for command in _COMMANDS:
        if only in (None, command.__name__):
            app.command(context_settings=_SETTINGS)(command)
    try:
        app(_spread_seeds(sys.argv[1:]) if only == "train" or sys.argv[1:2] == ["train"] else None)
    except (InputError, RunError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = " Check the path and its permissions." * is_bad_path(error)
        print(f"error: {place}{error.strerror or error}.{remedy}", file=sys.stderr)
        sys.exit(2 if is_bad_path(error) else 1)
    except KeyboardInterrupt:
        sys.exit(130)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"ppo {__version__}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """The options that go before a command."""


def _spread_seeds(arguments: list[str]) -> list[str]:
    """`--seeds 1 2` as `--seeds 1 --seeds 2`, the only form of list that Typer reads."""
    spread: list[str] = []
    for argument in arguments:
        spread += ["--seeds", argument] if argument.isdecimal() and spread[-2:-1] == ["--seeds"] else [argument]
    return spread
