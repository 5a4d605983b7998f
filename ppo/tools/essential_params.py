"""The params that decide what a run learns, apart from incidental ones such as its name and its seed."""

from typing import Any

from ppo.config import Config, Is, fields_that, key_of


def incidental_keys() -> list[str]:
    """The keys in which two runs of one experiment may differ, such as `SEED` and `EXP_NAME`."""
    return [key_of(field) for field in fields_that(Is.INCIDENTAL)]


def essential_params(config: Config) -> dict[str, Any]:
    """All params by key, with None for each incidental one. Runs of one experiment give equal dicts."""
    params = config.as_params()
    for key in incidental_keys():
        params[key] = None
    return params
