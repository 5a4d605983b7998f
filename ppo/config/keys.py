"""Every params key: its names, its range and its default. `docs/params.md` explains them."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic import PlainValidator as Read

from ppo.config.schedule import Schedule, scheduled
from ppo.config.values import (
    arguments,
    choice,
    convolutions,
    device_name,
    flag,
    folder_name,
    layer_sizes,
    number,
    optional,
    patterns,
    shown,
    text,
    whole,
    wrapper_list,
)
from ppo.errors import InputError, did_you_mean

FORMAT_VERSION = 1
MAX_ITERATION_STEPS = 10_000_000
FROM_PYTHON = "(from Python)"
"""What a run records as `ACTOR_BODY` or `CRITIC_BODY` for a network that was passed to `Agent`."""

# Fields whose name in run_config.json is not simply their own, with spaces.
_RECORDED_AS = {
    "env_id": "environment id",
    "exp_name": "experiment name",
    "actor_hu": "actor_hidden_layers",
    "critic_hu": "critic hidden layers",
    "actor_lr": "actor learning rate",
    "critic_lr": "critic learning rate",
    "episode_steps": "duration of an episode",
    "gamma": "discount factor",
    "clip": "clip parameter",
    "value_loss_coef": "value loss coefficient",
    "entropy_loss_coef": "entropy loss coefficient",
    "lambda_": "gae lambda",
}
# What run_config.json holds beside the params.
_NOT_PARAMS = ("format_version", "library_versions", "environment_from_python", "changes")


class Rates(NamedTuple):
    """The scheduled values that the losses and the optimisers read, at one step."""

    actor_lr: float
    critic_lr: float
    clip: float
    entropy_loss_coef: float


class Config(BaseModel):
    """Validated params. A field is its key in lower case; `LAMBDA` is `lambda_`.

    `ppo.plan` fills in the defaults that depend on the task and the machine.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    # The task
    env_id: Annotated[str, Read(text)]
    exp_name: Annotated[str | None, Read(optional(folder_name))] = None
    env_kwargs: Annotated[dict[str, Any], Read(arguments)] = {}
    max_episode_steps: Annotated[int | None, Read(optional(whole(1)))] = None
    wrappers: Annotated[tuple[dict[str, Any], ...], Read(wrapper_list)] = ()
    seed: Annotated[int | None, Read(optional(whole(0)))] = None

    # How long
    num_iterations: Annotated[int | None, Read(optional(whole(1)))] = None
    total_steps: Annotated[int | None, Read(optional(whole(1)))] = None
    score_threshold: Annotated[float | None, Read(optional(number()))] = None

    # The networks
    actor_hu: Annotated[tuple[int, ...], Read(layer_sizes)] = (64, 64)
    critic_hu: Annotated[tuple[int, ...], Read(layer_sizes)] = (64, 64)
    activation: Annotated[str, Read(choice("relu", "tanh"))] = "relu"
    layer_norm: Annotated[bool, Read(flag)] = False
    frame_stack: Annotated[int, Read(whole(1, 256))] = 1
    recurrent: Annotated[str | None, Read(optional(choice("gru", "lstm")))] = None
    recurrent_units: Annotated[int, Read(whole(1, 4096))] = 64
    sequence_length: Annotated[int, Read(whole(2, 10_000))] = 16
    conv_layers: Annotated[tuple[tuple[int, ...], ...] | None, Read(optional(convolutions))] = None
    actor_body: Annotated[str | None, Read(optional(text))] = None
    critic_body: Annotated[str | None, Read(optional(text))] = None
    device: Annotated[str, Read(device_name)] = "auto"
    init_from: Annotated[str | None, Read(optional(text))] = None
    init_exclude: Annotated[tuple[str, ...], Read(patterns)] = ()
    pretrain_from: Annotated[str | None, Read(optional(text))] = None
    pretrain_epochs: Annotated[int, Read(whole(1, 10_000))] = 30

    # Collecting
    episode_steps: Annotated[int, Read(whole(1, MAX_ITERATION_STEPS))] = 2048
    num_envs: Annotated[int, Read(whole(1, 4096))] = 16
    num_workers: Annotated[int, Read(whole(0, 4096))] = 0
    worker_timeout: Annotated[float | None, Read(optional(number(0, above=True)))] = 600.0
    max_worker_restarts: Annotated[int, Read(whole(0))] = 10
    batch_envs: Annotated[bool, Read(flag)] = True
    log_std: Annotated[float | Schedule | None, Read(optional(scheduled(number(-10, 3))))] = None
    noise_beta: Annotated[float | None, Read(optional(number(0, 2)))] = None

    # Updating
    num_train_epochs: Annotated[int, Read(whole(1, 10_000))] = 10
    minibatch_size: Annotated[int, Read(whole(1, MAX_ITERATION_STEPS))] = 128
    actor_lr: Annotated[float | Schedule, Read(scheduled(number(0)))] = Schedule(5e-4, 0.0)
    critic_lr: Annotated[float | Schedule, Read(scheduled(number(0)))] = Schedule(1e-3, 0.0)
    gamma: Annotated[float | Schedule, Read(scheduled(number(0, 1)))] = 0.99
    lambda_: Annotated[float, Read(number(0, 1))] = 0.9
    clip: Annotated[float | Schedule, Read(scheduled(number(0, 1)))] = 0.2
    value_loss_coef: Annotated[float, Read(number(0))] = 0.5
    entropy_loss_coef: Annotated[float | Schedule, Read(scheduled(number(0)))] = 0.0
    bound_loss_coef: Annotated[float | None, Read(optional(number(0)))] = None
    max_grad_norm: Annotated[float | None, Read(optional(number(0, above=True)))] = 0.5
    target_kl: Annotated[float | None, Read(optional(number(0, above=True)))] = None
    recompute_advantages: Annotated[bool, Read(flag)] = False
    normalize_observations: Annotated[bool, Read(flag)] = True
    normalize_advantages: Annotated[bool, Read(flag)] = True
    scale_rewards: Annotated[bool, Read(flag)] = True

    # Actors that run ahead, and clusters
    max_policy_lag: Annotated[int, Read(whole(0, 100))] = 0
    queue_size: Annotated[int | None, Read(optional(whole(1)))] = None
    rho_bar: Annotated[float, Read(number(1))] = 1.0
    c_bar: Annotated[float, Read(number(0))] = 1.0
    loss: Annotated[str, Read(choice("clipped", "impala"))] = "clipped"
    ray_address: Annotated[str | None, Read(optional(text))] = None

    # Recording
    plot_interval: Annotated[int, Read(whole(1))] = 100
    save_every: Annotated[int | None, Read(optional(whole(1)))] = None
    keep_checkpoints: Annotated[int, Read(whole(2))] = 3
    keep_every_hours: Annotated[float | None, Read(optional(number(0, above=True)))] = 5.0
    eval_every: Annotated[int, Read(whole(0))] = 0
    eval_episodes: Annotated[int, Read(whole(1, 100_000))] = 5

    def __init__(self, /, **params: Any) -> None:
        try:
            super().__init__(**by_field(params))
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "missing":
                raise InputError('ENV_ID is missing. Name the task, such as "Pendulum-v1".') from None
            raise InputError(f"{key_of(str(fault['loc'][0]))} {fault['ctx']['error']}.") from None

    def given(self) -> dict[str, Any]:
        """The fields that were set, not left to their defaults."""
        return {field: value for field, value in self if field in self.model_fields_set}

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        return Config(**self.given() | by_field(changes))

    def as_params(self) -> dict[str, Any]:
        """Every value as JSON can hold it, under its key."""
        return {key_of(field): _plain(value) for field, value in self}

    def as_recorded(self) -> dict[str, Any]:
        """The same under the names of run_config.json."""
        return {_recorded_name(field): _plain(value) for field, value in self}

    @property
    def rollout_length(self) -> int:
        """Steps an iteration in each environment."""
        return math.ceil(self.episode_steps / self.num_envs)

    @property
    def iteration_steps(self) -> int:
        return self.rollout_length * self.num_envs

    @property
    def steps_in_a_row(self) -> int:
        """How many successive steps of an environment stay together when minibatches are shuffled."""
        return min(self.sequence_length, self.rollout_length) if self.recurrent else 1

    @property
    def epochs_at_once(self) -> int:
        """All of them, which saves calls, unless something must happen in between or they are very large."""
        is_small = self.num_train_epochs * self.iteration_steps <= 1_000_000
        return self.num_train_epochs if is_small and not (self.target_kl or self.recompute_advantages) else 1

    @property
    def planned_steps(self) -> int:
        by_iterations = self.num_iterations and self.num_iterations * self.iteration_steps
        return min(limit for limit in (self.total_steps, by_iterations) if limit)

    def at(self, value: float | Schedule, step: int) -> float:
        return value.at(step, self.planned_steps) if isinstance(value, Schedule) else value

    def rates_at(self, step: int) -> Rates:
        return Rates(*(self.at(getattr(self, field), step) for field in Rates._fields))


def key_of(field: str) -> str:
    return field.rstrip("_").upper()


def by_field(params: Mapping[str, Any]) -> dict[str, Any]:
    """Params under their fields' names, however their keys were spelled."""
    fields: dict[str, Any] = {}
    for key, value in params.items():
        name = _folded(str(key))
        if name == "format_version" and value != FORMAT_VERSION:
            raise InputError(
                f"has format version {shown(value)}; this ppo reads version {FORMAT_VERSION}. Upgrade ppo."
            )
        if name in _NOT_PARAMS:
            continue
        if name == "search":
            raise InputError("SEARCH holds ranges for `ppo search`. Train on the best.json that it writes.")
        if name not in _FIELDS:
            near = did_you_mean(name, {spelling: key_of(field) for spelling, field in _FIELDS.items()})
            raise InputError(f"unknown key {shown(key)}.{near or ' docs/params.md lists the keys.'}")
        if _FIELDS[name] in fields:
            raise InputError(f"{key_of(_FIELDS[name])} is given twice, once as {shown(key)}. Keep one.")
        fields[_FIELDS[name]] = value
    return fields


def _folded(key: str) -> str:
    return re.sub(r"[\s_-]+", "_", key.lower()).strip("_")


def _recorded_name(field: str) -> str:
    return _RECORDED_AS.get(field, field.replace("_", " "))


def _plain(value: Any) -> Any:
    if isinstance(value, Schedule):
        return asdict(value)
    return list(map(_plain, value)) if isinstance(value, tuple) else value


_FIELDS = {_folded(name): field for field in Config.model_fields for name in (field, _recorded_name(field))}
