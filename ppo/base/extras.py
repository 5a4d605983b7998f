"""Libraries that only some features need."""

import importlib.util
from typing import Any

from ppo.base.errors import InputError


def check_installed(package: str, extra: str) -> None:
    if importlib.util.find_spec(package.partition(".")[0]) is None:
        raise InputError(f'this needs {package}. In the ppo checkout, run: pip install ".[{extra}]"')


def require(package: str, extra: str) -> Any:
    check_installed(package, extra)
    return importlib.import_module(package)
