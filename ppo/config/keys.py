"""Every params key: its type and limits, its default, its meaning and whether it may change on a resume.

To add a key, add a field to `Fields`, with its meaning as a docstring. `make docs` then writes its row in
`docs/params.md`.
"""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict

from ppo.base.activations import ACTIVATIONS
from ppo.config.curriculum import Curriculum, Levels
from ppo.config.key import AS_DEFAULT, If, Is, Key, keys_of
from ppo.config.limits import Number, OneOf, Whole
from ppo.config.schedule import Schedule, Scheduled
from ppo.config.values import (
    AdaptedParts,
    AnyNumber,
    Arguments,
    Convolutions,
    Count,
    CountOrZero,
    Device,
    Flag,
    FlagOrNames,
    FolderName,
    Fraction,
    LayerSizes,
    Names,
    NotNegative,
    OrNull,
    Patterns,
    Positive,
    RayAddress,
    Text,
    Trackers,
    Wrappers,
)

MAX_ITERATION_STEPS = 10_000_000
FROM_PYTHON = "(from Python)"
"""What a run records as `ACTOR_BODY`, `CRITIC_BODY` or `BASELINE` for an object that was passed to `Agent`."""

_NAMES_THE_RUN = Is.FIXED | Is.INCIDENTAL | Is.SAME_IN_SEARCH
_LIMITS_THE_RUN = Is.BUDGET | Is.SAME_IN_SEARCH
_NAMES_A_NETWORK = Is.CODE | Is.CHECKED_BY_LEARNER
_GIVES_FIRST_WEIGHTS = Is.FIXED | Is.PATH | Is.CHECKED_BY_LEARNER
_LAYERS_RULE = "`[64, 64]`; with ADAPT, up to `[256, 128]`, by the size of an observation"

_Epochs = Annotated[int, Whole(ge=1, le=10_000)]
_IterationSteps = Annotated[int, Whole(ge=1, le=MAX_ITERATION_STEPS)]
_ScheduledNotNegative = Annotated[float | Schedule, Scheduled(Number(ge=0))]
_ScheduledFraction = Annotated[float | Schedule, Scheduled(Number(ge=0, le=1))]


class Fields(BaseModel):
    """One field for each params key. A field's name is its key in lower case; `LAMBDA` is `lambda_`.

    `Config` adds the methods. Only that class is ever made, so pydantic need not build a validator for this one.
    """

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    env_id: Annotated[
        Text,
        Key(Is.CODE | Is.SAME_IN_SEARCH | Is.TASK, recorded="environment id", heading="The task"),
    ]
    """A Gymnasium or PyBullet id, `module:Id`, or `file.py:ClassOrFunction`."""

    exp_name: Annotated[
        OrNull[FolderName],
        Key(_NAMES_THE_RUN, recorded="experiment name", rule="date and time"),
    ] = None
    """The name of the run's folder, `runs/ENV_ID/EXP_NAME/`."""

    env_kwargs: Annotated[Arguments, Key(Is.TASK)] = {}
    """Arguments for the environment's constructor."""

    max_episode_steps: Annotated[OrNull[Count], Key(Is.TASK, rule="the task's own")] = None
    """A time limit. An episode that reaches it is truncated."""

    wrappers: Annotated[Wrappers, Key(Is.CODE | Is.TASK)] = ()
    """Wrappers to put around the environment, innermost first, such as `ActionRepeat`."""

    seed: Annotated[OrNull[CountOrZero], Key(_NAMES_THE_RUN, rule="random")] = None
    """The seed of all random draws. On one machine, the same params and seed give the same weights."""

    log_info: Annotated[FlagOrNames, Key(Is.INCIDENTAL, heading="Shaping the task")] = True
    """Which numbers of the environment's `info` go into `task_logs.csv`: all, none, or those with these names."""

    curriculum: Annotated[Curriculum, Key(Is.TASK)] = {}
    """Attributes of the environment that change as the run goes on: by a schedule, or level by level."""

    critic_only: Annotated[Names, Key(Is.FIXED)] = ()
    """Keys of a `Dict` observation that the actor never sees."""

    eval_env_kwargs: Annotated[Arguments, Key(Is.TASK | Is.SAME_IN_SEARCH)] = {}
    """Arguments that override those of `ENV_KWARGS` in every evaluation."""

    train_time_limit: OrNull[Count] = None
    """A time limit for training's episodes alone, in place of the task's. Short episodes give more practice at their
    start. Evaluations keep the task's limit."""

    num_iterations: Annotated[OrNull[Count], Key(_LIMITS_THE_RUN, heading="How long")] = None
    """Stop after this many rounds of collecting and updating."""

    total_steps: Annotated[OrNull[Count], Key(_LIMITS_THE_RUN, rule="1,000,000 without NUM_ITERATIONS")] = None
    """Stop after this many environment steps. The last rollout is shortened to fit."""

    score_threshold: Annotated[OrNull[AnyNumber], Key(Is.SAME_IN_SEARCH)] = None
    """Stop once the mean of the last `PLOT_INTERVAL` scores is above this."""

    adapt: Annotated[
        Flag,
        Key(Is.FIXED, defaults={If.FIXED_RECIPE: False}, earlier=False, heading="Adapting to the task"),
    ] = True
    """Let the noise, the horizon, the actor's learning rate and the statistics follow what the run sees. It also
    changes the defaults of the networks and of the update."""

    not_adapted: Annotated[
        AdaptedParts,
        Key(only=If.ADAPTING, rule="those whose own key is given, such as gamma with GAMMA"),
    ] = ()
    """The parts of `ADAPT` that are turned off."""

    actor_hu: Annotated[
        LayerSizes,
        Key(Is.FIXED, recorded="actor_hidden_layers", rule=_LAYERS_RULE, heading="The networks"),
    ] = (64, 64)
    """The sizes of the actor's hidden layers. With `ACTOR_BODY` there are none by default."""

    critic_hu: Annotated[LayerSizes, Key(Is.FIXED, recorded="critic hidden layers", rule=_LAYERS_RULE)] = (64, 64)
    """The sizes of the critic's hidden layers. With `CRITIC_BODY` there are none by default."""

    activation: Annotated[
        str,
        OneOf(*ACTIVATIONS),
        Key(Is.FIXED, defaults={If.ADAPTING: "elu"}, only=If.HIDDEN),
    ] = "relu"
    """The hidden layers' activation function."""

    layer_norm: Annotated[Flag, Key(Is.FIXED, defaults={If.ADAPTING: True}, only=If.HIDDEN)] = False
    """Put layer normalisation before each activation."""

    frame_stack: Annotated[int, Whole(ge=1, le=256), Key(Is.FIXED)] = 1
    """How many of the latest observations the networks see."""

    recurrent: Annotated[OrNull[Annotated[str, OneOf("gru", "lstm")]], Key(Is.FIXED)] = None
    """Give each network a recurrent layer of this kind."""

    recurrent_units: Annotated[int, Whole(ge=1, le=4096), Key(Is.FIXED, only=If.RECURRENT)] = 64
    """The recurrent layer's size."""

    sequence_length: Annotated[int, Whole(ge=2, le=10_000), Key(only=If.RECURRENT)] = 16
    """How many steps the recurrent layer's gradient flows back through."""

    conv_layers: Annotated[OrNull[Convolutions], Key(Is.FIXED, rule="by image size")] = None
    """The convolutions that each image in the observation goes through."""

    share_convolutions: Annotated[Flag, Key(Is.FIXED, earlier=False, rule="by image size")] = False
    """Let the critic use the actor's convolutions, so they run only once. Both losses train them, at `ACTOR_LR`."""

    actor_body: Annotated[OrNull[Text], Key(_NAMES_A_NETWORK)] = None
    """Your own Keras network for the actor, as `file.py:function`."""

    critic_body: Annotated[OrNull[Text], Key(_NAMES_A_NETWORK)] = None
    """Your own Keras network for the critic, as `file.py:function`."""

    device: Annotated[Device, Key(Is.CHECKED_BY_LEARNER)] = "auto"
    """The device that the update runs on."""

    init_from: Annotated[OrNull[Text], Key(_GIVES_FIRST_WEIGHTS)] = None
    """Start from the weights of this run, checkpoint or policy."""

    init_exclude: Annotated[Patterns, Key(Is.FIXED)] = ()
    """Variables that are not taken from `INIT_FROM`."""

    pretrain_from: Annotated[OrNull[Text], Key(_GIVES_FIRST_WEIGHTS)] = None
    """First fit the networks to the episodes that `ppo collect` recorded in this folder."""

    pretrain_epochs: Annotated[_Epochs, Key(Is.FIXED)] = 30
    """Passes over the episodes of `PRETRAIN_FROM`."""

    episode_steps: Annotated[
        _IterationSteps,
        Key(
            recorded="duration of an episode",
            rule="2048, or 24 a copy if more",
            heading="Collecting",
        ),
    ] = 2048
    """Steps in an iteration's rollout, over all environments, rounded up to a multiple of `NUM_ENVS`. Despite its
    name, it is not a time limit."""

    num_envs: Annotated[
        int,
        Whole(ge=1, le=65_536),
        Key(Is.FIXED, rule="the most, up to 16, that divide EPISODE_STEPS, or NUM_WORKERS if more"),
    ] = 16
    """Copies of the environment, over all workers. With PettingZoo, it counts the agents of all copies."""

    stagger_episodes: Annotated[Flag, Key(earlier=False)] = True
    """Cut one episode of each copy short, if the copies would otherwise go through long episodes in lockstep. A cut
    episode is learned from, but has no score."""

    num_workers: Annotated[
        int,
        Whole(ge=0, le=4096),
        Key(Is.INCIDENTAL, rule="one a core, with two copies or more each"),
    ] = 0
    """Processes that step the environments. With 0 the trainer steps them itself. With `NUM_ENVS` set, it changes the
    speed and, for most runs, nothing else."""

    worker_timeout: Annotated[OrNull[Positive], Key(Is.INCIDENTAL)] = 600.0
    """Seconds without a step before a worker, or a copy in a process of its own, counts as hung. `null` waits
    for ever."""

    max_worker_restarts: Annotated[CountOrZero, Key(Is.INCIDENTAL)] = 10
    """How many crashed or hung workers are replaced before the run gives up."""

    batch_envs: Flag = True
    """Train on ppo's faster, batched twins of Pendulum, CartPole, and PyBullet's and MuJoCo's walking robots."""

    isolate_envs: Annotated[OrNull[Flag], Key(rule="if a check finds that they need it")] = None
    """Give each copy of the environment a process of its own, so that copies cannot disturb each other. `true` or
    `false` skips the check."""

    log_std: Annotated[
        OrNull[Annotated[float | Schedule, Scheduled(Number(ge=-10, le=3))]],
        Key(
            Is.LEARNED_OR_SCHEDULED,
            defaults={
                If.BOX: Schedule(-0.7, -1.6),
                If.ADAPTING_BOX: Schedule(-0.1, -1.2),
                If.LEARNED_NOISE: -0.7,  # An entropy bonus can act only on noise that is learned.
            },
            only=If.BOX,
        ),
    ] = None
    """The log of the exploration noise's standard deviation, where the action's bounds are at ±1. A number is a
    starting value, which is then learned. A schedule is followed or, where the noise adapts, is its ceiling. With
    `ADAPT`, the default is lower by a tenth of the log of the number of actions."""

    noise_beta: Annotated[
        OrNull[Annotated[float, Number(ge=0, le=2)]],
        Key(defaults={If.BOX: 0.5, If.ADAPTING_BOX: 0.0}, only=If.BOX),
    ] = None
    """How slowly the noise changes from step to step: its power falls as 1/f^β. 0 is white noise, and 1 is pink."""

    num_train_epochs: Annotated[_Epochs, Key(defaults={If.ADAPTING: 8}, heading="Updating")] = 10
    """Passes over each rollout. The impala `LOSS` always takes one."""

    reuse_rollouts: Annotated[int, Whole(ge=0, le=100), Key(defaults={If.ADAPTING: 3}, earlier=0)] = 0
    """How many earlier rollouts an update learns from, beside the newest. Each epoch draws one rollout's worth of
    samples from them all, so this adds no gradient steps unless there are fewer epochs than rollouts."""

    minibatch_size: Annotated[
        _IterationSteps,
        Key(defaults={If.ADAPTING: 256}, rule="128, or 3/4 of NUM_ENVS if more"),
    ] = 128
    """Samples in each gradient step. It need not divide `EPISODE_STEPS`."""

    actor_lr: Annotated[
        _ScheduledNotNegative,
        Key(
            recorded="actor learning rate",
            defaults={If.NO_BOX: Schedule(1e-3, 0.0), If.ADAPTING: Schedule(1.5e-3, 0.0)},
        ),
    ] = Schedule(5e-4, 0.0)
    """The learning rate of the actor's Adam."""

    critic_lr: Annotated[
        _ScheduledNotNegative, Key(recorded="critic learning rate", defaults={If.ADAPTING: Schedule(1.5e-3, 0.0)})
    ] = Schedule(1e-3, 0.0)
    """The learning rate of the critic's Adam."""

    gamma: Annotated[_ScheduledFraction, Key(recorded="discount factor")] = 0.99
    """The discount factor of future rewards."""

    lambda_: Annotated[Fraction, Key(recorded="gae lambda", defaults={If.NO_BOX: 0.95, If.IMPALA: 1.0})] = 0.9
    """GAE's λ."""

    # With a lag, what an update did shows in the data only some updates later. A discrete policy can collapse by then.
    clip: Annotated[
        _ScheduledFraction,
        Key(recorded="clip parameter", defaults={If.LAGGING_NO_BOX: 0.1}, only=If.CLIPPED),
    ] = 0.2
    """How far from 1 the ratio of an action's new probability to its old one may move."""

    value_loss_coef: Annotated[NotNegative, Key(recorded="value loss coefficient")] = 0.5
    """The weight of the critic's loss. Adam ignores a loss's scale, so this matters only through `MAX_GRAD_NORM`."""

    # With no Box, only the entropy bonus keeps a policy exploring.
    entropy_loss_coef: Annotated[
        _ScheduledNotNegative,
        Key(recorded="entropy loss coefficient", defaults={If.NO_BOX: Schedule(0.01, 0.0), If.IMPALA: 0.01}),
    ] = 0.0
    """The weight of the entropy bonus."""

    bound_loss_coef: Annotated[OrNull[NotNegative], Key(defaults={If.BOX: 0.01}, only=If.BOX)] = None
    """The weight of the penalty on mean actions beyond ±1.1, where the bounds are at ±1."""

    max_grad_norm: OrNull[Positive] = 0.5
    """Clip each network's gradient to this norm. `null` turns that off."""

    target_kl: Annotated[OrNull[Positive], Key(only=If.CLIPPED)] = None
    """End the update after an epoch whose mean `approx_kl` is above this."""

    recompute_advantages: Annotated[Flag, Key(only=If.CLIPPED)] = False
    """Estimate the advantages again before each epoch, with the critic as it is by then."""

    normalize_observations: Annotated[Flag, Key(Is.FIXED)] = True
    """Shift and scale observations by their running mean and standard deviation."""

    damp_sparse_observations: Annotated[Flag, Key(Is.FIXED, only=If.NORMALISED)] = False
    """Also scale each observation by the share of steps in which it is not 0. Otherwise one that is nearly always 0,
    such as a contact force, reaches the networks as huge spikes."""

    normalize_advantages: Annotated[Flag, Key(defaults={If.IMPALA: False})] = True
    """Shift and scale each rollout's advantages to mean 0 and standard deviation 1."""

    scale_rewards: Annotated[Flag, Key(Is.FIXED)] = True
    """Let the critic learn in units of the discounted return's running standard deviation."""

    max_policy_lag: Annotated[int, Whole(ge=0, le=100), Key(heading="Workers that run ahead, and Ray")] = 0
    """How many updates behind the learner a worker's policy may be. With 0, collecting and updating take turns."""

    queue_size: Annotated[OrNull[Count], Key(rule="MAX_POLICY_LAG * NUM_WORKERS", only=If.LAGGING)] = None
    """How many workers' shares of a rollout may wait for the learner."""

    rho_bar: Annotated[float, Number(ge=1), Key(only=If.OFF_POLICY)] = 1.0
    """The cap on V-trace's importance weight rho."""

    c_bar: Annotated[NotNegative, Key(only=If.OFF_POLICY)] = 1.0
    """The cap on V-trace's trace coefficient c. It may not be above `RHO_BAR`."""

    loss: Annotated[str, OneOf("clipped", "impala")] = "clipped"
    """PPO's clipped loss, or IMPALA's one-pass policy gradient."""

    ray_address: OrNull[RayAddress] = None
    """Run the workers on Ray: `local`, or a cluster's `HOST:PORT`."""

    plot_interval: Annotated[Count, Key(Is.INCIDENTAL, heading="Recording")] = 100
    """The episodes that `SCORE_THRESHOLD` averages. If you give it, `progress.png` is redrawn after so many iterations,
    as well as every 20 seconds."""

    save_every: Annotated[OrNull[Count], Key(Is.INCIDENTAL)] = None
    """Iterations between saves, beside those made every 20 seconds."""

    keep_checkpoints: Annotated[int, Whole(ge=2), Key(Is.INCIDENTAL)] = 3
    """How many of the latest checkpoints are kept."""

    keep_every_hours: Annotated[OrNull[Positive], Key(Is.INCIDENTAL)] = 5.0
    """Also keep one checkpoint for each stretch of this many hours of training. `null` keeps none."""

    eval_every: Annotated[
        CountOrZero,
        Key(Is.INCIDENTAL, rule="a tenth of the run or 200,000 steps, whichever is less, and at least 10"),
    ] = 0
    """Iterations between evaluations. There is one at the end too. 0 turns them all off. By default, a run that has a
    `SCORE_THRESHOLD` or over 2,000,000 steps is also evaluated after 10, 20, 40 iterations and so on."""

    eval_episodes: Annotated[int, Whole(ge=1, le=100_000), Key(Is.INCIDENTAL)] = 5
    """Episodes in each evaluation. For a `VectorEnv`, rounded up to fill all its rows."""

    baseline: Annotated[OrNull[Text], Key(Is.INCIDENTAL | Is.SUBJECT)] = None
    """What the policy has to beat: a rule as `file.py:name`, a run, a policy's file, or `random`. It plays the
    evaluations' seeds, and the run's last lines say who won."""

    trackers: Annotated[Trackers, Key(Is.INCIDENTAL)] = ()
    """Services that also get the params, the logs and a final video."""


KEYS = keys_of(Fields)
"""The facts about each key, by field."""


def fields_that(traits: Is) -> list[str]:
    """The fields whose keys have any of these traits."""
    return [field for field, key in KEYS.items() if key.traits & traits]


def earlier_values() -> dict[str, Any]:
    """The values that a stored run has for the keys that it lacks, by field and as JSON can hold them."""
    return {field: as_json_value(key.earlier) for field, key in KEYS.items() if key.earlier is not AS_DEFAULT}


def has_entries(field: str) -> bool:
    """Whether a field holds names with values, so that a dotted name such as `ENV_KWARGS.g` can set one of them."""
    return isinstance(Fields.model_fields[field].default, dict)


def as_json_value(value: Any, is_brief: bool = False) -> Any:
    """A key's value as JSON can hold it. With `is_brief`, a schedule over the whole run is `[start, end]`."""
    if isinstance(value, Schedule):
        spans_the_run = value.start_step == 0 and value.end_step is None
        if is_brief and spans_the_run:
            return [value.start, value.end]
        return asdict(value)
    if isinstance(value, Levels):
        return {name: part for name, part in asdict(value).items() if part is not None}
    if isinstance(value, dict):
        return {name: as_json_value(entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return [as_json_value(item) for item in value]
    return value
