"""Libraries that only some features need."""

import importlib.util
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from ppo.base.errors import InputError


def check_installed(package: str, extra: str) -> None:
    if importlib.util.find_spec(package.partition(".")[0]) is None:
        raise InputError(f"this needs {package}. {how_to_install(extra, package)}")


def require(package: str, extra: str) -> Any:
    check_installed(package, extra)
    return importlib.import_module(package)


def how_to_install(extra: str, package: str) -> str:
    """A copy that was installed from a wheel or a URL has no checkout, so it names what the extra holds."""
    place, pip = "In the ppo checkout, run", f'pip install ".[{extra}]"'
    if not (Path(__file__).parents[2] / "pyproject.toml").is_file():
        needs = []
        with suppress(metadata.PackageNotFoundError):
            needs = [need for need in metadata.requires("ppo") or () if re.search(f"extra == .{extra}.", need)]
        place, pip = "Run", "pip install " + " ".join(f'"{need.partition(";")[0]}"' for need in needs or [package])
    if extra == "bullet":
        conda = "conda install -c conda-forge pybullet"
        return f"In a conda environment, run `{conda}`, and then `{pip}`. Without conda, `{pip}` alone compiles it."
    return f"{place}: {pip}"


def check_bullet() -> None:
    """PyBullet comes with ppo only where it has a wheel."""
    check_installed("pybullet", "bullet")
