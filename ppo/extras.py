"""Libraries that only some features need."""

import importlib
from typing import Any

from ppo.errors import InputError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f'this needs {error.name}. In the ppo checkout, run: pip install ".[{extra}]"') from None
