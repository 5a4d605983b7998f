"""The arguments of the environment and of a user's policy class, from `--env-config`, `--policy-config` and `--set`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ppo.base import InputError
from ppo.config import values
from ppo.config.files import read_params
from ppo.tools.collect_options import Options


class Arguments(NamedTuple):
    """The keyword arguments that the environment and the policy are made with."""

    env: dict[str, Any]
    policy: dict[str, Any]
    """Those of the user's own class. Empty for any other policy."""
    set_by_user: set[str]
    """The environment's arguments that `--env-config` or `--set` gave. Nothing that a run stores overrides them."""


def read_arguments(options: Options, run_env_kwargs: Mapping[str, Any], has_policy_class: bool) -> Arguments:
    """Lay the options' config files, and then their `--set` changes, over the arguments of a run's environment.

    `has_policy_class` says that the policy is a class of the user's, which is the only kind that takes arguments.
    """
    env_config = _read_config(options.env_config)
    configs = {"env": dict(run_env_kwargs) | env_config}
    if has_policy_class:
        configs["policy"] = _read_config(options.policy_config)

    set_by_user = set(env_config)
    for key, value in (options.changes or {}).items():
        owner, path = _split_owner(key, configs)
        if owner not in configs:
            raise InputError(f"--set {key}: only a class of your own takes a policy config.")
        _assign(configs[owner], path, value, key)
        if owner == "env":
            set_by_user.add(path[0])

    try:
        env_kwargs = values.arguments(configs["env"])
        policy_kwargs = values.arguments(configs.get("policy"))
    except ValueError as error:
        raise InputError(f"--env-config, --policy-config and --set {error}.") from None
    return Arguments(env=env_kwargs, policy=policy_kwargs, set_by_user=set_by_user)


def _read_config(path: Path | None) -> dict[str, Any]:
    return read_params(path) if path else {}


def _assign(config: dict[str, Any], path: list[str], value: object, key: str) -> None:
    """Put a value where the names in `path` lead within the nested `config`. An error quotes the user's `key`."""
    branch = config
    for name in path[:-1]:
        branch = branch.setdefault(name, {})
        if not isinstance(branch, dict):
            raise InputError(f"--set {key}: {name} is a single value, with no keys under it.")
    branch[path[-1]] = value


def _split_owner(key: str, configs: Mapping[str, Mapping[str, Any]]) -> tuple[str, list[str]]:
    """Whether a dotted key belongs to the "env" or the "policy", and the names that lead to its place there.

    `env.a.b` and `policy.a.b` say whose they are. `a.b` goes to the one config that has `a`, or to the only config.
    """
    path = key.split(".")
    first = path[0]
    if len(path) > 1 and first.lower() in ("env", "policy"):
        return first.lower(), path[1:]
    owners = [owner for owner, config in configs.items() if first in config]
    if not owners:
        owners = list(configs)
    if len(owners) > 1:
        raise InputError(f"--set {key} could be the environment's or the policy's. Write env.{key} or policy.{key}.")
    return owners[0], path
