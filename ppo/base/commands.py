"""Remedies for the user to copy, in the form in which they started this program."""

import shlex
import subprocess
import sys
from pathlib import Path

is_command = False
"""Whether this is one of ppo's commands, or a child of one. Otherwise the user is writing Python."""


def remedy(for_commands: str, for_python: str) -> str:
    return for_commands if is_command else for_python


def command(name: str, *arguments: str | Path) -> str:
    started = Path(sys.argv[0] if sys.argv else "")
    scripts = [started.with_name(f"{script}.py") for script in ("train", "evaluate") if started.name]
    if started in scripts and name in ("train", "evaluate") and all(map(Path.is_file, scripts)):
        program = ["python", str(started.with_name(f"{name}.py"))]
    else:
        program = ["ppo", name] if started.stem == "ppo" else ["python", "-m", "ppo", name]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return join([*program, *map(str, arguments)])


def resume_command(run: Path, needs_env: bool = False) -> str:
    python = f"Agent.resume({str(run)!r}{', env' * needs_env}).train()"
    return python if needs_env else remedy(command("train", run, "--resume"), python)
