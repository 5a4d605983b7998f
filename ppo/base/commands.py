"""Remedies for the user to copy, in the form in which they started this program."""

import shlex
import subprocess
import sys
from pathlib import Path

SCRIPTS = ("train", "evaluate")
"""The commands that a checkout also has as scripts: train.py and evaluate.py."""

is_command = False
"""Whether this process is one of ppo's commands, or a child of one. Otherwise the user is writing Python."""


def remedy(for_commands: str, for_python: str) -> str:
    """The one of two wordings of a remedy that suits the user: a command line's, or a Python program's."""
    return for_commands if is_command else for_python


def command(name: str, *arguments: str | Path) -> str:
    """A line that runs ppo's command `name` with these arguments, quoted for this system's shell."""
    words = _words_that_start(name) + [str(argument) for argument in arguments]
    if sys.platform == "win32":
        return subprocess.list2cmdline(words)
    return shlex.join(words)


def resume_command(run: Path, needs_env: bool = False) -> str:
    """The command, or the line of Python, that resumes the run in this folder.

    `needs_env` is for a run whose environment must be passed in again. Only Python can do that.
    """
    folder = repr(str(run))
    if needs_env:
        return f"Agent.resume({folder}, env).train()"
    return remedy(for_commands=command("train", run, "--resume"), for_python=f"Agent.resume({folder}).train()")


def _words_that_start(name: str) -> list[str]:
    """The start of a command's line, such as `ppo train`, `python train.py` or `python -m ppo train`."""
    program = Path(sys.argv[0] if sys.argv else "")
    if name in SCRIPTS and _is_script_of_checkout(program):
        return ["python", str(program.with_name(f"{name}.py"))]
    if program.stem == "ppo":
        return ["ppo", name]
    return ["python", "-m", "ppo", name]


def _is_script_of_checkout(program: Path) -> bool:
    """Whether a program is one of `SCRIPTS` and lies beside the other, which a user's own train.py seldom does."""
    file_names = [f"{script}.py" for script in SCRIPTS]
    return program.name in file_names and all(program.with_name(name).is_file() for name in file_names)
