"""Libraries that only some features need. Each comes with an extra, as in `pip install ".[export]"`."""

import importlib.util
import re
from importlib import metadata
from pathlib import Path
from typing import Any

from ppo.base.errors import InputError


def check_installed(package: str, extra: str) -> None:
    """Raise an `InputError` that says how to install the `extra`, unless `package` can be found. It imports nothing."""
    top_level_name = package.partition(".")[0]
    if importlib.util.find_spec(top_level_name) is None:
        raise InputError(f"this needs {package}. {how_to_install(extra, package)}")


def require(package: str, extra: str) -> Any:
    """Import and return an optional package. If it is missing, raise an `InputError` that says how to install it."""
    check_installed(package, extra)
    return importlib.import_module(package)


def check_bullet() -> None:
    """Raise an `InputError` unless PyBullet is installed. It comes with ppo only where it has a wheel."""
    check_installed("pybullet", extra="bullet")


def how_to_install(extra: str, package: str) -> str:
    """A sentence that tells the user how to install one of ppo's extras, which holds the missing `package`.

    A copy of ppo that was installed from a wheel or a URL has no checkout, so the sentence names what the extra holds.
    """
    is_checkout = (Path(__file__).parents[2] / "pyproject.toml").is_file()
    if is_checkout:
        opening = "In the ppo checkout, run"
        pip = f'pip install ".[{extra}]"'
    else:
        opening = "Run"
        requirements = _requirements_of(extra) or [package]
        pip = "pip install " + " ".join(f'"{requirement}"' for requirement in requirements)
    if extra == "bullet":
        conda = "conda install -c conda-forge pybullet"
        return f"In a conda environment, run `{conda}`, and then `{pip}`. Without conda, `{pip}` alone compiles it."
    return f"{opening}: {pip}"


def _requirements_of(extra: str) -> list[str]:
    """The requirements that the installed ppo lists for an extra, such as `optuna<6,>=4.2`. Empty if none is known."""
    try:
        lines = metadata.requires("ppo") or []
    except metadata.PackageNotFoundError:
        return []
    # A line reads like: optuna<6,>=4.2; extra == 'search'
    return [line.partition(";")[0] for line in lines if re.search(f"extra == .{extra}.", line)]
