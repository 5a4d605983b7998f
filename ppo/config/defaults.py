"""Fill in the params that depend on the task's spaces, the machine or each other. Never on the task's id."""

import math
import secrets
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict

from ppo.base import InputError, expanded, find_file
from ppo.base.machine import available_cores
from ppo.config.foreign import refuse_if_sb3
from ppo.config.key import If, Is
from ppo.config.keys import FROM_PYTHON, KEYS, Config, fields_that, key_of, plain
from ppo.config.schedule import Schedule
from ppo.config.values import shown

DEFAULT_TOTAL_STEPS = 1_000_000
EVALUATIONS_PER_RUN = 10
BODIES = {If.LARGE: (8, 64), If.MEDIUM: (6, 16)}
"""The fewest continuous actions, and numbers in an observation, of each size of body. The first that fits counts."""
SHORTEST_ROLLOUT, MINIBATCHES = 24, 32
"""With many environments: the steps that each takes in an iteration, and how many minibatches those make."""
STEPS_BETWEEN_EVALUATIONS = 1000
"""Of each row of a large vector. An evaluation plays an episode on them all."""

_CAUSES = {
    If.LAGGING_NO_BOX: "MAX_POLICY_LAG is above 0",
    If.IMPALA: "LOSS is impala",
    If.LEARNED_NOISE: "ENTROPY_LOSS_COEF needs noise that is learned",
}
"""The cases in which one key changes another's default. The run says so when it starts."""

# By the shorter side of the largest image. The first are those of Mnih et al. 2013, arXiv 1312.5602.
_CONV_LAYERS = {48: ((16, 8, 4), (32, 4, 2)), 16: ((16, 4, 2), (32, 4, 2)), 0: ((16, 3, 1),)}


class TaskFacts(NamedTuple):
    """All that the defaults know of the environment."""

    env_id: str
    wrappers: list[dict[str, Any]]
    """These two as the run records them, with full paths."""
    has_box: bool
    image_sides: list[int]
    vector_size: int
    agents: int
    """The rows of a `VectorEnv`, and the agents of a PettingZoo environment. 0 for other kinds."""
    is_object: bool
    """The caller passed one environment, so no copies can be made."""
    is_function: bool
    """The caller passed a class or function that makes it."""
    is_light: bool = False
    """A batch of copies steps as fast as one does, so workers would add nothing."""
    box_actions: int = 0
    observations: int = 0
    """How many numbers each has, leaving out images."""

    @property
    def body(self) -> If | None:
        """Reusing rollouts of images would take too much memory, so a task with those is never medium."""
        fitting = (
            size for size, least in BODIES.items() if self.box_actions >= least[0] and self.observations >= least[1]
        )
        return next((size for size in fitting if size is If.LARGE or not self.image_sides), None)


class _Draft(Config):
    """Params while their defaults are being filled in. They are validated once, at the end."""

    model_config = ConfigDict(frozen=False, defer_build=True)


def resolve(config: Config, task: TaskFacts, beside: Path | None, is_resumed: bool) -> tuple[Config, list[str]]:
    """Every param, and a warning for each one that was given but has no effect or was adjusted."""
    given, notes = config.given(), list[str]()
    draft = _Draft.model_construct(**given)
    draft.env_id, draft.wrappers = task.env_id, tuple(task.wrappers)
    draft.exp_name = draft.exp_name or datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    draft.seed = secrets.randbelow(2**31) if draft.seed is None else draft.seed
    if not (draft.total_steps or draft.num_iterations):
        draft.total_steps = DEFAULT_TOTAL_STEPS
    _networks(draft, given, task, beside, notes)
    if not is_resumed:
        _origins(draft, beside)
    _cases(draft, config, task, notes)
    _copies(draft, given, task, notes)
    _schedule_of_work(draft, given, task, notes)
    return Config(**draft.given()), notes


def _networks(draft: _Draft, given: dict[str, Any], task: TaskFacts, beside: Path | None, notes: list[str]) -> None:
    for role in ("actor", "critic"):
        if body := given.get(field := f"{role}_body"):
            setattr(draft, f"{role}_hu", given.get(f"{role}_hu", ()))
            setattr(draft, field, body if body == FROM_PYTHON else _located(body, beside, key_of(field)))
    if draft.recurrent and draft.pretrain_from:
        raise InputError("PRETRAIN_FROM cannot fit a RECURRENT network. Use FRAME_STACK, or start from INIT_FROM.")
    if task.image_sides and not (draft.actor_body and draft.critic_body):
        default = next(layers for side, layers in _CONV_LAYERS.items() if max(task.image_sides) >= side)
        draft.conv_layers = draft.conv_layers or default
    elif draft.conv_layers:
        cause = "your networks take the" if task.image_sides else "there are no uint8"
        notes.append(f"CONV_LAYERS has no effect: {cause} images.")
        draft.conv_layers = None


def _located(body: str, beside: Path | None, key: str) -> str:
    """With its file's full path. The file is not imported yet, since it would load TensorFlow."""
    place, colon, name = body.rpartition(":")
    if not (colon and name.isidentifier()):
        raise InputError(f'{key} must name a function or class, as in "networks.py:make_body", not "{body}".')
    return f"{find_file(expanded(place), beside, key)}:{name}" if place.lower().endswith(".py") else body


def _origins(draft: _Draft, beside: Path | None) -> None:
    """The full paths of what the run starts from."""
    if draft.init_exclude and not draft.init_from:
        raise InputError("INIT_EXCLUDE needs INIT_FROM, the run to take weights from.")
    if not (draft.is_default("pretrain_epochs") or draft.pretrain_from):
        raise InputError("PRETRAIN_EPOCHS needs PRETRAIN_FROM, the collection to fit.")
    if draft.init_from and draft.pretrain_from:
        raise InputError("INIT_FROM and PRETRAIN_FROM both give the first weights. Keep one.")
    for field in fields_that(Is.PATH):
        if name := getattr(draft, field):
            refuse_if_sb3(path := expanded(name), key_of(field))
            if not (found := next(filter(Path.exists, (path, (beside or Path()) / path)), None)):
                raise InputError(f"{key_of(field)}: {path} does not exist. Correct the path.")
            setattr(draft, field, str(found.resolve()))


def _cases(draft: _Draft, config: Config, task: TaskFacts, notes: list[str]) -> None:
    """Apply each key's own `defaults` and `only`."""
    given = config.given() | {f"{role}_hu": () for role in ("actor", "critic") if getattr(config, f"{role}_body")}
    for case in If:
        holds = {  # Worked out for each case, since an earlier one may have set the entropy bonus.
            If.NO_BOX: not task.has_box,
            If.LAGGING_NO_BOX: not task.has_box and draft.max_policy_lag and draft.loss == "clipped",
            If.IMPALA: draft.loss == "impala",
            If.CLIPPED: draft.loss == "clipped",
            If.BOX: task.has_box,
            If.MEDIUM: task.body is If.MEDIUM,
            If.LARGE: task.body is If.LARGE,
            If.LEARNED_NOISE: task.has_box and draft.entropy_loss_coef,
            If.RECURRENT: draft.recurrent,
            If.HIDDEN: draft.actor_hu or draft.critic_hu,
            If.NORMALISED: draft.normalize_observations,
            If.LAGGING: draft.max_policy_lag,
        }[case]
        followed = []
        for field, key in KEYS.items():
            if holds and case in key.defaults and given.get(field) is None:
                if case in _CAUSES and getattr(draft, field) != key.defaults[case]:
                    followed.append(f"{key_of(field)} is {shown(plain(key.defaults[case], is_brief=True))}")
                setattr(draft, field, key.defaults[case])
            elif not holds and key.only is case and not _is_usual(config, field, task):
                notes.append(f"{key_of(field)} has no effect unless {case}.")
                if case in key.defaults:
                    setattr(draft, field, None)
        if followed:
            notes.append(f"{_CAUSES[case]}, so by default {', '.join(followed)}.")
    if isinstance(draft.log_std, Schedule) and draft.entropy_loss_coef:
        notes.append("ENTROPY_LOSS_COEF has no effect on Box actions while LOG_STD follows a schedule.")


def _is_usual(config: Config, field: str, task: TaskFacts) -> bool:
    """Whether it has the value that this task gets anyway, which a run's record holds as if it were given."""
    defaults = KEYS[field].defaults
    return config.is_default(field) or (task.body in defaults and getattr(config, field) == defaults[task.body])


def _parallelism(draft: _Draft, given: dict[str, Any], task: TaskFacts, notes: list[str]) -> None:
    if task.is_object:
        rows = task.vector_size or task.agents or 1
        fixed = {"num_envs": rows, "num_workers": 0, "env_kwargs": {}, "eval_env_kwargs": {}}
        if unmet := [key_of(field) for field in fixed if given.get(field, fixed[field]) != fixed[field]]:
            notes.append(f"An environment object is used without {' or '.join(unmet)}. Pass a function that makes one.")
        draft.num_envs, draft.num_workers, draft.env_kwargs, draft.eval_env_kwargs = rows, 0, {}, {}
    elif task.vector_size:  # One in each worker.
        draft.num_envs = task.vector_size * max(draft.num_workers, 1)
        if given.get("num_envs", draft.num_envs) != draft.num_envs:
            notes.append(f"NUM_ENVS has no effect: each process steps one VectorEnv of {task.vector_size}.")
    else:
        draft.num_envs = given.get("num_envs") or max(n for n in range(1, 17) if draft.episode_steps % n == 0)
        # A function from a script may close over things that it expects to share, so it stays in this process.
        workers = 0 if task.is_function or task.is_light else min(available_cores(), math.ceil(draft.num_envs / 2))
        draft.num_workers = given.get("num_workers", workers if workers > 1 else 0)
        if "num_envs" not in given:
            draft.num_envs = max(draft.num_envs, draft.num_workers)
        elif (workers := draft.num_workers) > draft.num_envs:
            notes.append(f"Using {draft.num_envs} workers, not NUM_WORKERS = {workers}: each needs an environment.")
            draft.num_workers = draft.num_envs


def _copies(draft: _Draft, given: dict[str, Any], task: TaskFacts, notes: list[str]) -> None:
    """Workers are given whole worlds, so their number is worked out in worlds, and NUM_ENVS turned back into agents."""
    agents = 1 if task.is_object else task.agents or 1
    in_worlds = given | {"num_envs": math.ceil(draft.num_envs / agents)} if "num_envs" in given else given
    _parallelism(draft, in_worlds, task, notes)
    _running_ahead(draft, in_worlds, task)
    draft.num_envs *= agents
    if agents > 1 and given.get("num_envs", draft.num_envs) != draft.num_envs:
        notes.append(f"NUM_ENVS counts agents, and is rounded up to {draft.num_envs}: {agents} in each copy.")


def _running_ahead(draft: _Draft, given: dict[str, Any], task: TaskFacts) -> None:
    draft.ray_address = "local" if str(draft.ray_address).lower() == "local" else draft.ray_address
    if (draft.max_policy_lag or draft.ray_address) and not draft.num_workers:
        if task.is_object or "num_workers" in given:
            remedy = "Pass a function that makes the environment" if task.is_object else "Set NUM_WORKERS to 1 or more"
            raise InputError(f"{'RAY_ADDRESS' if draft.ray_address else 'MAX_POLICY_LAG'} needs workers. {remedy}.")
        draft.num_workers = 1
    if draft.c_bar > draft.rho_bar:
        raise InputError(f"C_BAR is {draft.c_bar:g}, above RHO_BAR. Lower it, or raise RHO_BAR.")
    # With a lag, an update takes shares from any workers, so all must be of one size.
    if draft.max_policy_lag and draft.num_envs % draft.num_workers:
        if "num_workers" not in given:
            draft.num_workers = max(n for n in range(1, draft.num_workers) if draft.num_envs % n == 0)
        elif "num_envs" not in given:
            draft.num_envs += -draft.num_envs % draft.num_workers
        else:
            raise InputError("with MAX_POLICY_LAG above 0, NUM_ENVS must be a multiple of NUM_WORKERS.")
    draft.queue_size = (draft.queue_size or draft.max_policy_lag * draft.num_workers) if draft.max_policy_lag else None


def _schedule_of_work(draft: _Draft, given: dict[str, Any], task: TaskFacts, notes: list[str]) -> None:
    """Epochs, evaluations, and the sizes that follow the number of environments or had to be rounded."""
    if is_wide := draft.num_envs * SHORTEST_ROLLOUT > Config.model_fields["episode_steps"].default:
        steps = draft.num_envs * max(SHORTEST_ROLLOUT, draft.sequence_length if draft.recurrent else 0)
        before = {field: getattr(draft, field) for field in ("episode_steps", "minibatch_size")}
        draft.episode_steps = given.get("episode_steps", max(steps, draft.episode_steps))
        size = max(draft.minibatch_size, min(steps, draft.iteration_steps) // MINIBATCHES)
        draft.minibatch_size = given.get("minibatch_size", size + -size % draft.steps_in_a_row)
        grown = [f"{key_of(name)} is {new:,}" for name, old in before.items() if (new := getattr(draft, name)) != old]
        if grown and "num_envs" in given:
            notes.append(f"NUM_ENVS is {draft.num_envs:,}, so by default {', '.join(grown)}.")
    if draft.loss == "impala":
        draft.num_train_epochs = 1
        if given.get("num_train_epochs", 1) != 1:
            notes.append("NUM_TRAIN_EPOCHS has no effect: the impala LOSS takes one pass.")
    if task.vector_size and draft.train_time_limit:
        raise InputError("TRAIN_TIME_LIMIT cannot cut a VectorEnv's episodes. Give it a limit of its own.")
    if task.is_object and draft.eval_every:
        notes.append("EVAL_EVERY has no effect on an environment object. Pass a function that makes one.")
    iterations = math.ceil(draft.planned_steps / draft.iteration_steps)
    usual = max(10, math.ceil(iterations / EVALUATIONS_PER_RUN))
    usual = max(usual, STEPS_BETWEEN_EVALUATIONS // draft.rollout_length) if is_wide and task.vector_size else usual
    draft.eval_every = 0 if task.is_object else given.get("eval_every", usual)
    if draft.iteration_steps != draft.episode_steps and ("episode_steps" in given or not task.agents):
        notes.append(f"An iteration takes {draft.iteration_steps:,} steps: EPISODE_STEPS, rounded up to fill NUM_ENVS.")
    for name, course in draft.curriculum.items():
        if isinstance(course, Schedule) and (course.end_step or math.inf) < draft.iteration_steps:
            notes.append(
                f"Warning: the CURRICULUM of {name} is a schedule that ends at step {course.end_step:,}, within the "
                "first iteration. For levels, write {levels: [...], score: X}."
            )
    if draft.minibatch_size % (length := draft.steps_in_a_row):
        notes.append(f"MINIBATCH_SIZE is rounded up to whole sequences of {length} steps.")
    if draft.recurrent and length < draft.sequence_length:
        notes.append(f"Sequences have {length} steps, not SEQUENCE_LENGTH: raise EPISODE_STEPS, or lower NUM_ENVS.")
