"""`Config`: a run's validated params, and the numbers that follow from them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ConfigDict, ValidationError

from ppo.base import InputError
from ppo.config.curriculum import last_value
from ppo.config.entries import overlaid, with_entry
from ppo.config.key import Is
from ppo.config.keys import Fields, as_json_value, earlier_values, fields_that
from ppo.config.limits import first_clause
from ppo.config.names import by_field, key_of, recorded_name
from ppo.config.schedule import Schedule


class Rates(NamedTuple):
    """The scheduled values that the losses and the optimisers read, at one step."""

    actor_lr: float
    critic_lr: float
    clip: float
    entropy_loss_coef: float


class Config(Fields):
    """Validated params. A field is its key in lower case; `LAMBDA` is `lambda_`. `ppo.config.keys` lists them.

    `ppo.config.resolving` fills in the defaults that depend on the task and the machine.
    """

    # The fields bring their docstrings from `Fields`, so pydantic need not read this class's source too.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=False, use_attribute_docstrings=False)

    def __init__(self, /, **params: Any) -> None:
        """Check the params, however their keys are spelled. Raises `InputError` for the first bad key or value."""
        fields = _with_entries_in_place(by_field(params))
        try:
            super().__init__(**fields)
        except ValidationError as error:
            # Of pydantic's first fault, "type" is its kind and "loc" starts with its field. Only ENV_ID is required.
            fault = error.errors()[0]
            if fault["type"] == "missing":
                raise InputError('ENV_ID is missing. Name the task, such as "Pendulum-v1".') from None
            field = str(fault["loc"][0])
            raise InputError(f"{key_of(field)} {first_clause(error)}.") from None

    @classmethod
    def from_stored(cls, params: Mapping[str, Any]) -> "Config":
        """The params that a run or a checkpoint stored. A key that did not exist then gets its `earlier` value."""
        return cls(**earlier_values() | by_field(params))

    def given(self) -> dict[str, Any]:
        """The fields that were set, not left to their defaults."""
        return {field: value for field, value in self if field in self.model_fields_set}

    def is_default(self, field: str) -> bool:
        """Whether a field has its key's own default, which is the one before any that follow from the task."""
        return getattr(self, field) == Config.model_fields[field].default

    def adapts(self, part: str) -> bool:
        """Whether one of the parts that `ppo.config.adapting` lists follows what the run sees."""
        return self.adapt and part not in self.not_adapted

    @property
    def adapts_noise(self) -> bool:
        """Whether `LOG_STD` is only the noise's ceiling. A number is learned by Adam instead."""
        return self.adapts("noise") and isinstance(self.log_std, Schedule)

    @property
    def has_plain_networks(self) -> bool:
        """Whether both networks are dense layers alone, with no convolutions, memory or body of the user's."""
        return not (self.conv_layers or self.recurrent or self.actor_body or self.critic_body)

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        """A copy with these params changed. Their keys may be spelled in any way."""
        params = self.given() | by_field(changes)
        return Config(**params)

    def as_params(self) -> dict[str, Any]:
        """Every value as JSON can hold it, under its key."""
        return {key_of(field): as_json_value(value) for field, value in self}

    def as_recorded(self) -> dict[str, Any]:
        """Every value as JSON can hold it, under its name in run_config.json."""
        return {recorded_name(field): as_json_value(value) for field, value in self}

    def task_params(self) -> dict[str, Any]:
        """The params that say in which environment a policy is evaluated, as JSON can hold them, under their keys."""
        return {key_of(field): as_json_value(getattr(self, field)) for field in fields_that(Is.TASK)}

    @property
    def task_name(self) -> str:
        """`ENV_ID` without its module or file: `Maze` for `mine.py:Maze`."""
        return self.env_id.rpartition(":")[2]

    @property
    def evaluation_kwargs(self) -> dict[str, Any]:
        """The arguments of the environment that evaluations play on."""
        return overlaid(self.env_kwargs, self.eval_env_kwargs)

    @property
    def final_attributes(self) -> dict[str, Any]:
        """The value that each of the curriculum's attributes ends at."""
        return {name: last_value(course) for name, course in self.curriculum.items()}

    @property
    def evaluation_attributes(self) -> dict[str, Any]:
        """The attributes to set for an evaluation: the final ones, but none that would undo `EVAL_ENV_KWARGS`."""
        return {name: value for name, value in self.final_attributes.items() if name not in self.eval_env_kwargs}

    @property
    def rollout_length(self) -> int:
        """The steps that each environment takes in an iteration."""
        return math.ceil(self.episode_steps / self.num_envs)

    @property
    def iteration_steps(self) -> int:
        """The steps that all environments together take in an iteration."""
        return self.rollout_length * self.num_envs

    @property
    def pooled_steps(self) -> int:
        """The steps that an update draws from: the newest rollout's, and those of the reused ones."""
        return self.iteration_steps * (1 + self.reuse_rollouts)

    @property
    def steps_in_a_row(self) -> int:
        """How many successive steps of an environment stay together when minibatches are shuffled."""
        if self.recurrent:
            return min(self.sequence_length, self.rollout_length)
        return 1

    @property
    def layer_options(self) -> dict[str, Any]:
        """The arguments of `ppo.policy.layers.lay_out` that the actor and the critic have in common."""
        return {
            "activation": self.activation,
            "layer_norm": self.layer_norm,
            "normalize_observations": self.normalize_observations,
            "conv_layers": self.conv_layers,
            "recurrent": self.recurrent,
            "recurrent_units": self.recurrent_units,
        }

    @property
    def planned_steps(self) -> int:
        """The run's length in steps, by whichever of `TOTAL_STEPS` and `NUM_ITERATIONS` ends it first."""
        limits = []
        if self.total_steps:
            limits.append(self.total_steps)
        if self.num_iterations:
            limits.append(self.num_iterations * self.iteration_steps)
        return min(limits)

    def expected_steps(self, steps: int, iterations: int) -> int:
        """The run's length in steps, if its first `iterations` took `steps` and the others take what is planned."""
        if not self.num_iterations:
            return self.planned_steps
        iterations_left = max(self.num_iterations - iterations, 0)
        by_iterations = steps + iterations_left * self.iteration_steps
        if self.total_steps:
            return min(by_iterations, self.total_steps)
        return by_iterations

    def last_step(self, steps: int, iterations: int) -> float:
        """The step at which the run will end, judged by the `steps` that its first `iterations` took.

        An iteration counts fewer steps than planned where agents leave early, or a vector spends steps on resets.
        """
        if not self.num_iterations or iterations == 0:
            return self.planned_steps
        by_iterations = steps * self.num_iterations / iterations
        if self.total_steps:
            return min(by_iterations, self.total_steps)
        return by_iterations

    def at(self, value: float | Schedule, steps: int, iterations: int = 0) -> float:
        """A constant, or a schedule's value once the run has done that many steps and iterations.

        `iterations` serves only to judge where the run will end. With 0, it is taken to end as planned.
        """
        if isinstance(value, Schedule):
            return value.at(steps, self.last_step(steps, iterations))
        return value

    def rates_at(self, steps: int, iterations: int = 0) -> Rates:
        """The learning rates, the clip and the entropy bonus once the run has done that many steps and iterations."""
        return Rates(
            actor_lr=self.at(self.actor_lr, steps, iterations),
            critic_lr=self.at(self.critic_lr, steps, iterations),
            clip=self.at(self.clip, steps, iterations),
            entropy_loss_coef=self.at(self.entropy_loss_coef, steps, iterations),
        )


def _with_entries_in_place(params: Mapping[str, Any]) -> dict[str, Any]:
    """Params by field, with the value of each dotted name, such as `env_kwargs.g`, put into its field's dict."""
    fields = {name: value for name, value in params.items() if "." not in name}
    for name, value in params.items():
        field, *path = name.split(".")
        if path:
            fields[field] = with_entry(as_json_value(fields.get(field)), path, value, place=key_of(field))
    return fields
