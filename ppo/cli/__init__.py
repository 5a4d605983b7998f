"""The `ppo` command. Each subcommand imports what it needs only when it runs, so that `--help` is quick."""

import io
import sys
from typing import Annotated, NoReturn

import typer

from ppo import __version__
from ppo.base import InputError, RunError, commands
from ppo.base.closed_output import forgive_closed_output
from ppo.base.errors import is_bad_path
from ppo.cli import (
    check,
    collect,
    compare,
    convert,
    evaluate,
    export,
    params,
    plot,
    rehearse,
    report,
    runs,
    search,
    train,
)

_COMMANDS = (
    check.check,
    train.train,
    evaluate.evaluate,
    plot.plot,
    report.report,
    runs.runs,
    compare.compare,
    search.search,
    collect.collect,
    rehearse.rehearse,
    export.export,
    params.params,
    convert.convert,
)
"""The subcommands, in the order of `ppo --help`. A function's name is the command's, and its docstring the help."""
_CONTEXT_SETTINGS = {"help_option_names": ["-h", "--help"]}

# Exit statuses.
_FAILED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130  # As shells have it: 128, plus the number of SIGINT.


def main(only: str | None = None) -> None:
    """Run `ppo`, or `only` one of its commands as a program of its own."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A pipe's encoding may lack a letter of the run's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    forgive_closed_output()
    commands.is_command = True

    app = _make_app(only)
    is_training = only == "train" or sys.argv[1:2] == ["train"]
    try:
        if is_training:
            app(_repeat_seeds_flag(sys.argv[1:]))
        else:
            app()
    except InputError as error:
        _exit_with_error(str(error), _BAD_INPUT)
    except RunError as error:
        _exit_with_error(str(error), _FAILED)
    except OSError as error:
        _exit_with_os_error(error)
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


def _make_app(only: str | None) -> typer.Typer:
    """Make the Typer program with all the commands, or with `only` one, which then needs no name on the line."""
    app = typer.Typer(
        help=None if only else "Train control policies with PPO, and watch them.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings=_CONTEXT_SETTINGS,
    )
    if only is None:
        app.callback()(_global_options)
    for command in _COMMANDS:
        if only is None or only == command.__name__:
            app.command(context_settings=_CONTEXT_SETTINGS)(command)
    return app


def _exit_with_error(message: str, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)


def _exit_with_os_error(error: OSError) -> NoReturn:
    """End with one line on the error. A bad path counts as bad input, and anything else, like a full disk, does not."""
    message = f"{error.strerror or error}."
    if error.filename:
        message = f"{error.filename}: {message}"
    if is_bad_path(error):
        _exit_with_error(f"{message} Check the path and its permissions.", _BAD_INPUT)
    _exit_with_error(message, _FAILED)


def _print_version(is_asked: bool) -> None:
    """Print the version and end, if `--version` was given. Typer calls this whether it was or not."""
    if is_asked:
        print(f"ppo {__version__}")
        raise typer.Exit


_VERSION_OPTION = typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")


def _global_options(_: Annotated[bool, _VERSION_OPTION] = False) -> None:
    """Declare to Typer the options that go before a command."""


def _repeat_seeds_flag(arguments: list[str]) -> list[str]:
    """Rewrite `--seeds 1 2` as `--seeds 1 --seeds 2`, the only form of list that Typer reads."""
    rewritten: list[str] = []
    for argument in arguments:
        follows_a_seed = len(rewritten) >= 2 and rewritten[-2] == "--seeds"
        if follows_a_seed and argument.isdecimal():
            rewritten.append("--seeds")
        rewritten.append(argument)
    return rewritten
