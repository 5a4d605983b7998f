"""Every params key: its default, its limits, its meaning and whether it may change on a resume.

To add a key, add a field to `Config`. `make docs` then writes its row in `docs/params.md`.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from ppo.base import InputError, command
from ppo.base.activations import ACTIVATIONS
from ppo.config import foreign, values
from ppo.config.curriculum import Course, Levels, courses, last_value
from ppo.config.entries import overlaid, with_entry
from ppo.config.key import If, Is, Key, key
from ppo.config.schedule import Schedule, scheduled
from ppo.config.values import choice, flag, number, optional, shown, text, whole

FORMAT_VERSION = 2
"""The version of run_config.json. Version 1 has no layers."""
MAX_ITERATION_STEPS = 10_000_000
FROM_PYTHON = "(from Python)"
"""What a run records as `ACTOR_BODY` or `CRITIC_BODY` for a network that was passed to `Agent`."""

# What run_config.json holds beside the params, and what tells an editor where the schema is.
_NOT_PARAMS = (
    "format_version",
    "library_versions",
    "environment_from_python",
    "given_params",
    "changes",
    "params_layers",
    "source_files",
    "$schema",
)
_BEFORE_THE_KEY = {"reuse_rollouts": 0}
"""What a run did whose run_config.json lacks the key, where today's default may differ."""

_NAMES_RUN = Is.FIXED | Is.INCIDENTAL | Is.SAME_IN_SEARCH
_BUDGET = Is.BUDGET | Is.SAME_IN_SEARCH
_BODY = Is.CODE | Is.CHECKED_BY_LEARNER
_ORIGIN = Is.FIXED | Is.PATH | Is.CHECKED_BY_LEARNER
_POSITIVE = optional(number(0, above=True))
_RATE = scheduled(number(0))
_SHARE = scheduled(number(0, 1))
_WIDER = {If.MEDIUM: (128, 128), If.LARGE: (256, 128)}
Scheduled = float | Schedule
Sizes = tuple[int, ...]


class Rates(NamedTuple):
    """The scheduled values that the losses and the optimisers read, at one step."""

    actor_lr: float
    critic_lr: float
    clip: float
    entropy_loss_coef: float


class Config(BaseModel):
    """Validated params. A field is its key in lower case; `LAMBDA` is `lambda_`.

    `ppo.config.resolving` fills in the defaults that depend on the task and the machine.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    # The task
    env_id: str = key(..., text, Is.CODE | Is.SAME_IN_SEARCH | Is.TASK, "environment id")
    """A Gymnasium or PyBullet id, `module:Id`, or `file.py:ClassOrFunction`."""
    exp_name: str | None = key(None, optional(values.folder_name), _NAMES_RUN, "experiment name", rule="date and time")
    """Names the run's folder, `runs/ENV_ID/EXP_NAME/`."""
    env_kwargs: dict[str, Any] = key({}, values.arguments, Is.TASK)
    """Arguments for the environment's constructor."""
    max_episode_steps: int | None = key(None, optional(whole(1)), Is.TASK, rule="the task's own")
    """A time limit. An episode that reaches it is truncated."""
    wrappers: tuple[dict[str, Any], ...] = key((), values.wrapper_list, Is.CODE | Is.TASK)
    """Wrappers to put around the environment, innermost first, such as `ActionRepeat`."""
    seed: int | None = key(None, optional(whole(0)), _NAMES_RUN, rule="random")
    """On one machine, the same params and seed give the same weights."""

    # Shaping the task
    log_info: bool | tuple[str, ...] = key(True, values.flag_or_names, Is.INCIDENTAL)
    """Which numbers of the environment's `info` go into `task_logs.csv`: all, none, or those with these names."""
    curriculum: dict[str, Course] = key({}, courses, Is.TASK)
    """Attributes of the environment that change as the run goes on: by a schedule, or level by level."""
    critic_only: tuple[str, ...] = key((), values.names, Is.FIXED)
    """Keys of a `Dict` observation that the actor never sees."""
    eval_env_kwargs: dict[str, Any] = key({}, values.arguments, Is.TASK | Is.SAME_IN_SEARCH)
    """Laid over `ENV_KWARGS` for every evaluation."""
    train_time_limit: int | None = key(None, optional(whole(1)))
    """A time limit for training's episodes alone, in place of the task's. Short episodes give more practice at their
    start. Evaluations keep the task's limit."""

    # How long
    num_iterations: int | None = key(None, optional(whole(1)), _BUDGET)
    """Stop after this many rounds of collecting and updating."""
    total_steps: int | None = key(None, optional(whole(1)), _BUDGET, rule="1,000,000 without NUM_ITERATIONS")
    """Stop after this many environment steps. The last rollout is shortened to fit."""
    score_threshold: float | None = key(None, optional(number()), Is.SAME_IN_SEARCH)
    """Stop once the mean of the last `PLOT_INTERVAL` scores is above this."""

    # The networks
    actor_hu: Sizes = key((64, 64), values.layer_sizes, Is.FIXED, "actor_hidden_layers", _WIDER)
    """The sizes of the actor's hidden layers. With `ACTOR_BODY` there are none by default."""
    critic_hu: Sizes = key((64, 64), values.layer_sizes, Is.FIXED, "critic hidden layers", _WIDER)
    """The same for the critic."""
    activation: str = key(
        "relu", choice(*ACTIVATIONS), Is.FIXED, defaults={If.MEDIUM: "elu", If.LARGE: "elu"}, only=If.HIDDEN
    )
    """The hidden layers' activation function."""
    layer_norm: bool = key(False, flag, Is.FIXED, defaults={If.MEDIUM: True}, only=If.HIDDEN)
    """Put layer normalisation before each activation."""
    frame_stack: int = key(1, whole(1, 256), Is.FIXED)
    """How many of the latest observations the networks see."""
    recurrent: str | None = key(None, optional(choice("gru", "lstm")), Is.FIXED)
    """Give each network a recurrent layer of this kind."""
    recurrent_units: int = key(64, whole(1, 4096), Is.FIXED, only=If.RECURRENT)
    """The recurrent layer's size."""
    sequence_length: int = key(16, whole(2, 10_000), only=If.RECURRENT)
    """Through how many steps the recurrent layer's gradient flows."""
    conv_layers: tuple[Sizes, ...] | None = key(None, optional(values.convolutions), Is.FIXED, rule="by image size")
    """The convolutions that each image in the observation goes through."""
    actor_body: str | None = key(None, optional(text), _BODY)
    """Your own Keras network for the actor, as `file.py:function`."""
    critic_body: str | None = key(None, optional(text), _BODY)
    """The same for the critic."""
    device: str = key("auto", values.device_name, Is.CHECKED_BY_LEARNER)
    """Where the update runs."""
    init_from: str | None = key(None, optional(text), _ORIGIN)
    """Start from the weights of this run, checkpoint or policy."""
    init_exclude: tuple[str, ...] = key((), values.patterns, Is.FIXED)
    """Variables that are not taken from `INIT_FROM`."""
    pretrain_from: str | None = key(None, optional(text), _ORIGIN)
    """First fit the networks to the episodes that `ppo collect` recorded in this folder."""
    pretrain_epochs: int = key(30, whole(1, 10_000), Is.FIXED)
    """Passes over the episodes of `PRETRAIN_FROM`."""

    # Collecting
    episode_steps: int = key(
        2048,
        whole(1, MAX_ITERATION_STEPS),
        recorded="duration of an episode",
        defaults={If.LARGE: 4096},
        rule="2048, or 24 a copy if more",
    )
    """Steps in an iteration's rollout, over all environments, rounded up to a multiple of `NUM_ENVS`. Despite its
    name, it is not a time limit."""
    num_envs: int = key(
        16, whole(1, 65_536), Is.FIXED, rule="the most, up to 16, that divide EPISODE_STEPS, or NUM_WORKERS if more"
    )
    """Copies of the environment, over all workers. With PettingZoo, it counts the agents of all copies."""
    num_workers: int = key(0, whole(0, 4096), Is.INCIDENTAL, rule="one a core, with two copies or more each")
    """Processes that step the environments. With 0 the trainer steps them itself. With `NUM_ENVS` set, it changes the
    speed and, for most runs, nothing else."""
    worker_timeout: float | None = key(600.0, _POSITIVE, Is.INCIDENTAL)
    """Seconds without a step before a worker, or a copy in a process of its own, counts as hung. `null` waits
    for ever."""
    max_worker_restarts: int = key(10, whole(0), Is.INCIDENTAL)
    """How many crashed or hung workers are replaced before the run gives up."""
    batch_envs: bool = key(True, flag)
    """Train on ppo's faster, batched twins of Pendulum, CartPole, and PyBullet's and MuJoCo's walking robots."""
    isolate_envs: bool | None = key(None, optional(flag), rule="if a check finds that they need it")
    """Give each copy of the environment a process of its own, so that copies cannot disturb each other. `true` or
    `false` skips the check."""
    # The noise is learned where a bonus must act on it.
    log_std: Scheduled | None = key(
        None,
        optional(scheduled(number(-10, 3))),
        Is.LEARNED_OR_SCHEDULED,
        defaults={
            If.BOX: Schedule(-0.7, -1.6),
            If.MEDIUM: Schedule(-1.1, -2.1),
            If.LARGE: Schedule(-1.2, -2.3),
            If.LEARNED_NOISE: -0.7,
        },
        only=If.BOX,
    )
    """The log of the exploration noise's standard deviation, where the action's bounds are at ±1. A number is a
    starting value, which is then learned. A schedule is followed, and not learned."""
    noise_beta: float | None = key(
        None, optional(number(0, 2)), defaults={If.BOX: 0.5, If.MEDIUM: 0.25, If.LARGE: 0.0}, only=If.BOX
    )
    """How slowly the noise changes from step to step: its power falls as 1/f^β. 0 is white noise, and 1 is pink."""

    # Updating
    num_train_epochs: int = key(10, whole(1, 10_000), defaults={If.MEDIUM: 8, If.LARGE: 5})
    """Passes over each rollout. The impala `LOSS` always takes one."""
    reuse_rollouts: int = key(0, whole(0, 100), defaults={If.MEDIUM: 3})
    """How many earlier rollouts an update learns from, beside the newest. It takes no more gradient steps for that:
    each epoch draws one rollout's worth of samples from them all. Only with fewer epochs than rollouts do they grow."""
    minibatch_size: int = key(
        128,
        whole(1, MAX_ITERATION_STEPS),
        defaults={If.MEDIUM: 256, If.LARGE: 512},
        rule="128, or 3/4 of NUM_ENVS if more",
    )
    """Samples in each gradient step. It need not divide `EPISODE_STEPS`."""
    actor_lr: Scheduled = key(
        Schedule(5e-4, 0.0),
        _RATE,
        recorded="actor learning rate",
        defaults={If.NO_BOX: Schedule(1e-3, 0.0), If.MEDIUM: Schedule(3e-4, 0.0), If.LARGE: Schedule(3e-4, 0.0)},
    )
    """The learning rate of the actor's Adam."""
    critic_lr: Scheduled = key(Schedule(1e-3, 0.0), _RATE, recorded="critic learning rate")
    """The learning rate of the critic's Adam."""
    gamma: Scheduled = key(0.99, _SHARE, recorded="discount factor")
    """The discount."""
    lambda_: float = key(0.9, number(0, 1), recorded="gae lambda", defaults={If.NO_BOX: 0.95, If.IMPALA: 1.0})
    """GAE's λ."""
    # With a lag, what an update did shows in the data only some updates later. A discrete policy can collapse by then.
    clip: Scheduled = key(0.2, _SHARE, recorded="clip parameter", defaults={If.LAGGING_NO_BOX: 0.1}, only=If.CLIPPED)
    """How far from 1 the ratio of an action's new probability to its old one may move."""
    value_loss_coef: float = key(0.5, number(0), recorded="value loss coefficient")
    """The weight of the critic's loss. Adam ignores a loss's scale, so this matters only through `MAX_GRAD_NORM`."""
    # With no Box, only the entropy bonus keeps a policy exploring.
    entropy_loss_coef: Scheduled = key(
        0.0, _RATE, recorded="entropy loss coefficient", defaults={If.NO_BOX: Schedule(0.01, 0.0), If.IMPALA: 0.01}
    )
    """The weight of the entropy bonus."""
    bound_loss_coef: float | None = key(None, optional(number(0)), defaults={If.BOX: 0.01}, only=If.BOX)
    """The weight of the penalty on mean actions beyond ±1.1, where the bounds are at ±1."""
    max_grad_norm: float | None = key(0.5, _POSITIVE)
    """Clip each network's gradient to this norm. `null` turns that off."""
    target_kl: float | None = key(None, _POSITIVE, only=If.CLIPPED)
    """End the update after an epoch whose mean `approx_kl` is above this."""
    recompute_advantages: bool = key(False, flag, only=If.CLIPPED)
    """Estimate the advantages again before each epoch, with the critic as it is by then."""
    normalize_observations: bool = key(True, flag, Is.FIXED)
    """Shift and scale observations by their running mean and standard deviation."""
    damp_sparse_observations: bool = key(False, flag, Is.FIXED, only=If.NORMALISED)
    """Also scale each observation by the share of steps in which it is not 0. Otherwise one that is nearly always 0,
    such as a contact force, reaches the networks as huge spikes."""
    normalize_advantages: bool = key(True, flag, defaults={If.IMPALA: False})
    """Shift and scale each rollout's advantages to mean 0 and standard deviation 1."""
    scale_rewards: bool = key(True, flag, Is.FIXED)
    """Let the critic learn in units of the discounted return's running standard deviation."""

    # Workers that run ahead, and Ray
    max_policy_lag: int = key(0, whole(0, 100))
    """How many updates behind the learner a worker's policy may be. With 0, collecting and updating take turns."""
    queue_size: int | None = key(None, optional(whole(1)), rule="MAX_POLICY_LAG * NUM_WORKERS", only=If.LAGGING)
    """How many workers' shares of a rollout may wait for the learner."""
    rho_bar: float = key(1.0, number(1), only=If.OFF_POLICY)
    """The cap on V-trace's importance weight rho."""
    c_bar: float = key(1.0, number(0), only=If.OFF_POLICY)
    """The cap on V-trace's trace coefficient c. It may not be above `RHO_BAR`."""
    loss: str = key("clipped", choice("clipped", "impala"))
    """PPO's clipped loss, or IMPALA's one-pass policy gradient."""
    ray_address: str | None = key(None, optional(values.ray_address))
    """Run the workers on Ray: `local`, or a cluster's `HOST:PORT`."""

    # Recording
    plot_interval: int = key(100, whole(1), Is.INCIDENTAL)
    """Iterations between redraws of `progress.png`, which is also redrawn every 20 seconds."""
    save_every: int | None = key(None, optional(whole(1)), Is.INCIDENTAL)
    """Iterations between saves, beside those made every 20 seconds."""
    keep_checkpoints: int = key(3, whole(2), Is.INCIDENTAL)
    """How many of the latest checkpoints are kept."""
    keep_every_hours: float | None = key(5.0, _POSITIVE, Is.INCIDENTAL)
    """Also keep one checkpoint for each such stretch of training. `null` keeps none."""
    eval_every: int = key(
        0, whole(0), Is.INCIDENTAL, rule="a tenth of the run or 200,000 steps, whichever is less, and at least 10"
    )
    """Iterations between evaluations. There is one at the end too. 0 turns them all off. By default, a run that has a
    `SCORE_THRESHOLD` or over 2,000,000 steps is also evaluated after 10, 20, 40 iterations and so on."""
    eval_episodes: int = key(5, whole(1, 100_000), Is.INCIDENTAL)
    """Episodes in each evaluation. For a `VectorEnv`, rounded up to fill all its rows."""
    trackers: tuple[str, ...] = key((), values.some_of("wandb", "mlflow"), Is.INCIDENTAL)
    """Also send the params, the logs and a final video to these."""

    def __init__(self, /, **params: Any) -> None:
        fields = by_field(params)
        for dotted in [name for name in fields if "." in name]:
            field, *path = dotted.split(".")
            fields[field] = with_entry(plain(fields.get(field)), path, fields.pop(dotted), key_of(field))
        try:
            super().__init__(**fields)
        except ValidationError as error:
            fault = error.errors()[0]
            if fault["type"] == "missing":
                raise InputError('ENV_ID is missing. Name the task, such as "Pendulum-v1".') from None
            raise InputError(f"{key_of(str(fault['loc'][0]))} {fault['ctx']['error']}.") from None

    def given(self) -> dict[str, Any]:
        """The fields that were set, not left to their defaults."""
        return {field: value for field, value in self if field in self.model_fields_set}

    def is_default(self, field: str) -> bool:
        return getattr(self, field) == Config.model_fields[field].default

    def changed(self, changes: Mapping[str, Any]) -> "Config":
        return Config(**self.given() | by_field(changes))

    def as_params(self) -> dict[str, Any]:
        """Every value as JSON can hold it, under its key."""
        return {key_of(field): plain(value) for field, value in self}

    def as_recorded(self) -> dict[str, Any]:
        """The same under the names of run_config.json."""
        return {_recorded_name(field): plain(value) for field, value in self}

    def task_params(self) -> dict[str, Any]:
        return {key_of(field): plain(getattr(self, field)) for field in fields_that(Is.TASK)}

    @property
    def task_name(self) -> str:
        """Of an id with a module or file, only the part after the colon."""
        return self.env_id.rpartition(":")[2]

    @property
    def evaluation_kwargs(self) -> dict[str, Any]:
        return overlaid(self.env_kwargs, self.eval_env_kwargs)

    @property
    def final_attributes(self) -> dict[str, Any]:
        """Where the curriculum ends."""
        return {name: last_value(course) for name, course in self.curriculum.items()}

    @property
    def evaluation_attributes(self) -> dict[str, Any]:
        """An evaluation's argument would be undone by the curriculum's attribute of the same name."""
        return {name: value for name, value in self.final_attributes.items() if name not in self.eval_env_kwargs}

    @property
    def rollout_length(self) -> int:
        """Steps an iteration in each environment."""
        return math.ceil(self.episode_steps / self.num_envs)

    @property
    def iteration_steps(self) -> int:
        return self.rollout_length * self.num_envs

    @property
    def pooled_steps(self) -> int:
        """The steps that an update draws from: the newest rollout's, and those of the reused ones."""
        return self.iteration_steps * (1 + self.reuse_rollouts)

    @property
    def steps_in_a_row(self) -> int:
        """How many successive steps of an environment stay together when minibatches are shuffled."""
        return min(self.sequence_length, self.rollout_length) if self.recurrent else 1

    @property
    def layer_options(self) -> dict[str, Any]:
        """The arguments of `ppo.policy.layers.lay_out` that the actor and the critic have in common."""
        names = ("activation", "layer_norm", "normalize_observations", "conv_layers", "recurrent", "recurrent_units")
        return {name: getattr(self, name) for name in names}

    @property
    def planned_steps(self) -> int:
        by_iterations = self.num_iterations and self.num_iterations * self.iteration_steps
        return min(limit for limit in (self.total_steps, by_iterations) if limit)

    def expected_steps(self, steps: int, iterations: int) -> int:
        """The run's total, if the iterations after these take their planned steps."""
        if not self.num_iterations:
            return self.planned_steps
        by_iterations = steps + max(self.num_iterations - iterations, 0) * self.iteration_steps
        return min(by_iterations, self.total_steps or by_iterations)

    def last_step(self, steps: int, iterations: int) -> float:
        """The step at which the run will end, judged by the `steps` that its first `iterations` took.

        An iteration counts fewer steps than planned where agents leave early, or a vector spends steps on resets.
        """
        if not (self.num_iterations and iterations):
            return self.planned_steps
        by_iterations = steps * self.num_iterations / iterations
        return min(by_iterations, self.total_steps or math.inf)

    def at(self, value: float | Schedule, steps: int, iterations: int = 0) -> float:
        """A constant, or a schedule's value once the run has done that many steps and iterations."""
        if isinstance(value, Schedule):
            return value.at(steps, self.last_step(steps, iterations))
        return value

    def rates_at(self, steps: int, iterations: int = 0) -> Rates:
        return Rates(*(self.at(getattr(self, field), steps, iterations) for field in Rates._fields))


def fields_that(traits: Is) -> list[str]:
    """Those with any of these traits."""
    return [field for field in KEYS if KEYS[field].traits & traits]


def key_of(field: str) -> str:
    name, dot, entry = field.partition(".")
    return name.rstrip("_").upper() + dot + entry


def by_field(params: Mapping[str, Any]) -> dict[str, Any]:
    """Params under their fields' names, however their keys were spelled. What follows a dot stays as it is."""
    fields: dict[str, Any] = {}
    for spelt, value in params.items():
        head, dot, entry = str(spelt).partition(".")
        name = _folded(head)
        if name == "format_version" and value not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"has format version {shown(value)}; this ppo reads up to version {FORMAT_VERSION}. Upgrade ppo."
            )
        if name in _NOT_PARAMS:
            continue
        if name == "search":
            raise InputError("SEARCH holds ranges for `ppo search`. Train on the best.json that it writes.")
        if name not in _FIELDS:
            raise InputError(f"unknown key {shown(spelt)}.{_hint(name)}")
        if dot and Config.model_fields[_FIELDS[name]].default != {}:
            raise InputError(f"{key_of(_FIELDS[name])} has no entries, so {shown(spelt)} names nothing. Set it whole.")
        if (field := _FIELDS[name] + dot + entry) in fields:
            raise InputError(f"{key_of(field)} is given twice, once as {shown(spelt)}. Keep one.")
        fields[field] = value
    is_record = any(_folded(str(spelt)) == "library_versions" for spelt in params)
    return _BEFORE_THE_KEY | fields if is_record else fields


def _hint(name: str) -> str:
    """Only for another trainer's name, or a slip in one of ours: a key that merely looks alike means something else."""
    ours = {spelling: f" Did you mean {key_of(field)}?" for spelling, field in _FIELDS.items()}
    slips = {spelling: _slips(name[:100], spelling) for spelling in ours | foreign.HINTS}
    nearest = min(slips, key=slips.__getitem__)
    if slips[nearest] <= min(len(nearest) // 2, 2):
        return (ours | foreign.HINTS)[nearest]
    return f" `{command('params')}` lists the keys."


def _slips(typed: str, known: str) -> int:
    """The letters that only one of them has. The same words in another order, or cut short, count as two."""
    words, own = sorted(typed.split("_")), sorted(known.split("_"))
    is_cut = len(words) == len(own) > 1 and all(len(a) > 2 and b.startswith(a) for a, b in zip(words, own, strict=True))
    common = sum(block.size for block in SequenceMatcher(None, typed, known).get_matching_blocks())
    return min(len(typed) + len(known) - 2 * common, 2 if is_cut or words == own else 99)


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.lower()).strip("_")


def _recorded_name(field: str) -> str:
    return KEYS[field].recorded or field.replace("_", " ")


def plain(value: Any, is_brief: bool = False) -> Any:
    """As JSON can hold it. Where it `is_brief`, a schedule over the whole run is `[start, end]`."""
    if isinstance(value, Schedule):
        return [value.start, value.end] if is_brief and value == Schedule(value.start, value.end) else asdict(value)
    if isinstance(value, Levels):
        return {name: part for name, part in asdict(value).items() if part is not None}
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    return list(map(plain, value)) if isinstance(value, tuple) else value


KEYS: dict[str, Key] = {field: info.metadata[0] for field, info in Config.model_fields.items()}
_FIELDS = {_folded(name): field for field in KEYS for name in (field, _recorded_name(field))}
