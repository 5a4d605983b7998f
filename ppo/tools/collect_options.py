"""From `ppo collect`'s arguments to a checked job."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ppo.base import InputError, Snapshot, expanded
from ppo.config import values
from ppo.config.files import read_params
from ppo.envs import EnvSource, add_asset_folders, as_bad_input, contract_of, look_up_callable, probe
from ppo.playing import check_fit
from ppo.policy import Contract
from ppo.run.stored_task import StoredTask, refuse_if_made_otherwise
from ppo.storage import RunFolder, load_policy
from ppo.storage.source_copies import Place
from ppo.tools.recording import Job


@dataclass(frozen=True)
class Options:
    policy: str
    checkpoint: str | None = None
    env: str | None = None
    env_config: Path | None = None
    policy_config: Path | None = None
    changes: Mapping[str, Any] | None = None
    assets: tuple[Path, ...] = ()
    max_episode_steps: int | None = None
    stochastic: bool = False
    epsilon: float = 0.0


def resolve(options: Options) -> tuple[Job, Snapshot]:
    """The job, and its policy as the collection's metadata records it."""
    is_named = ":" in options.policy or options.policy.lower() == "random"
    is_run = expanded(options.policy).exists() or not is_named
    is_class = not is_run and ":" in options.policy
    for flag, is_given, is_meaningful, remedy in (
        ("--checkpoint", options.checkpoint, is_run, "a run"),
        ("--stochastic", options.stochastic, is_run, "a run"),
        ("--policy-config", options.policy_config, is_class, "a class of your own"),
    ):
        if is_given and not is_meaningful:
            raise InputError(f"{flag} has a meaning only when --policy is {remedy}. Leave it out.")

    run = StoredTask(RunFolder.find(options.policy)) if is_run else None
    place = run.files.place() if run else Place()
    stored = run.config.changed(place.entered(run.config).params) if run else None
    config = None if options.env else stored
    if not (env_id := config.env_id if config else options.env):
        raise InputError(f"--policy {options.policy} names no environment. Add --env, such as --env Pendulum-v1.")
    configs = {"env": (config.env_kwargs if config else {}) | _read(options.env_config)}
    chosen = {
        *_read(options.env_config),
        *(key.removeprefix("env.").partition(".")[0] for key in options.changes or ()),
    }
    if is_class:
        configs["policy"] = _read(options.policy_config)
    for key, value in (options.changes or {}).items():
        _assign(configs, key, value)
    try:
        env_kwargs, policy_kwargs = values.arguments(configs["env"]), values.arguments(configs.get("policy"))
    except ValueError as error:
        raise InputError(f"--env-config, --policy-config and --set {error}.") from None

    assets = tuple(path.resolve() for path in options.assets)
    add_asset_folders(assets)
    wrappers = stored.wrappers if stored else ()  # Its policy fits nothing else.
    limit = config.max_episode_steps if config else None
    working_folder = place.working_folder if config else None
    source = EnvSource.find(env_id, env_kwargs, limit, wrappers=wrappers, working_folder=working_folder)
    if options.max_episode_steps:  # A run's policy may see the time as a share of its own limit.
        steps = options.max_episode_steps
        source = replace(source, cut_at=steps) if run else replace(source, max_episode_steps=steps)
    policy: Any = load_policy(options.policy, options.checkpoint) if run else None
    if run and config:
        policy.contract = run.contract_to_keep(policy.contract)
        source = _as_the_policy_needs_it(source, run, policy.contract, chosen)
    # An argument that was changed here would be undone by the curriculum's attribute of the same name.
    final = config.final_attributes.items() if config else ()
    attributes = {name: one for name, one in final if name not in chosen}
    source = replace(source, is_isolated=bool(config and config.isolate_envs), assets=assets, attributes=attributes)
    facts = probe(source, is_apart=not source.is_stock)
    if facts.shape.rows_per_world > 1:
        raise InputError(f"{source.name} has several agents, and a collection holds the episodes of one.")
    spaces = facts.spaces
    if is_run:
        check_fit(policy, facts, source.name)
        spaces = spaces.ordered_as(policy.task_spaces).scaled_as(policy.spaces)
    with as_bad_input(options.policy, "--policy and --policy-config"):
        if is_class:
            policy = look_up_callable(options.policy, None, "--policy")[1]
        job = Job(source, spaces, policy, policy_kwargs, options.stochastic, options.epsilon)
        job.player()
    record = {"name": options.policy, "checkpoint": options.checkpoint, "config": policy_kwargs}
    return job, record | {"stochastic": options.stochastic, "epsilon": options.epsilon}


def _as_the_policy_needs_it(
    source: EnvSource, run: StoredTask, contract: Contract | None, chosen: set[str]
) -> EnvSource:
    """`chosen` are the arguments that the user has set."""
    news = run.files.news()
    if news:
        print(news, file=sys.stderr)
    if contract is None:
        return source
    if run.is_from_python:
        refuse_if_made_otherwise(contract, contract_of(run.as_trained()), source.name, "Name the task with --env")
    return source.with_fixed_kwargs({name: one for name, one in contract.arguments.items() if name not in chosen})


def _read(path: Path | None) -> dict[str, Any]:
    return read_params(path) if path else {}


def _assign(configs: dict[str, dict[str, Any]], key: str, value: Any) -> None:
    """`env.a.b` and `policy.a.b` say where they go. `a.b` goes to the one config that has `a`, or the only one."""
    path = key.split(".")
    if len(path) == 1 or path[0].lower() not in ("env", "policy"):
        homes = [name for name, config in configs.items() if path[0] in config] or list(configs)
        if len(homes) > 1:
            raise InputError(
                f"--set {key} could be the environment's or the policy's. Write env.{key} or policy.{key}."
            )
        path.insert(0, homes[0])
    if path[0].lower() not in configs:
        raise InputError(f"--set {key}: only a class of your own takes a policy config.")
    branch = configs[path[0].lower()]
    for name in path[1:-1]:
        if not isinstance(branch := branch.setdefault(name, {}), dict):
            raise InputError(f"--set {key}: {name} is a single value, with no keys under it.")
    branch[path[-1]] = value
