"""Check params against their task, before TensorFlow loads or a folder is made."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ppo.acting.exploring import Exploration
from ppo.acting.runner import Task
from ppo.base import InputError, Location, check_installed, remedy
from ppo.base.machine import available_bytes
from ppo.config import Config, Is, by_field, fields_that
from ppo.config.defaults import TaskFacts, resolve
from ppo.config.files import find_params, read_params, refuse_if_zoo
from ppo.envs import EnvSource, as_bad_input, probe
from ppo.envs.batching import is_light
from ppo.envs.hooks import can_batch_itself, hook_of
from ppo.policy import StateLayout
from ppo.policy.layers import Layer, lay_out, memory_size
from ppo.run.curriculum import Curriculum
from ppo.run.examining import environment_notes, examine
from ppo.run.warm_start import donor_spaces, with_networks_to_fit
from ppo.spaces import Spaces
from ppo.trajectories.catalogue import Catalogue

Params = Mapping[str, Any] | Location | Config

MAX_ROLLOUT_BYTES = 2**32
ROLLOUT_COPIES, BASE_BYTES = 2.5, 2**30
"""A run's memory is about that many times a rollout's size, and that much for TensorFlow."""
MAX_WEIGHTS = 2**28


@dataclass(frozen=True)
class Plan:
    config: Config
    """With every default filled in."""
    source: EnvSource
    spaces: Spaces
    notes: tuple[str, ...]
    """Warnings about params that were given, but have no effect or were adjusted."""
    is_named: bool
    """Whether the user chose `EXP_NAME`."""
    env_from_python: bool
    """Whether the caller gave the environment, so that `ENV_ID` may be only a name."""
    sharing: str | None
    """Why copies of the environment must be kept apart, if the check found that they must."""
    given: frozenset[str]
    """The fields that the user set. The others are defaults."""
    facts: TaskFacts
    summary: dict[str, str]
    """What the environment says of itself, under headings."""
    repeats: bool = True
    """False if a resume has found that the environment does not repeat from its seed and actions."""

    @property
    def weight_counts(self) -> tuple[int, int]:
        """Of the actor's and the critic's layers. A body is not counted, and is taken to give one feature."""
        config, states = self.config, self.task.states

        def count(role: str, states: StateLayout, outputs: int, hidden: tuple[int, ...], body: str | None) -> int:
            options: Any = config.layer_options | {"images": states.images, "body": body and Layer("body", 1)}
            return sum(layer.sizes()[1] for layer in lay_out(role, states.size, outputs, hidden, **options))

        actor = count("actor", states.for_actor, self.spaces.actions.outputs, config.actor_hu, config.actor_body)
        return actor, count("critic", states, 1, config.critic_hu, config.critic_body)

    def announcement(self, steps_done: int, folder: Path | None) -> str:
        config, (actor, critic) = self.config, self.weight_counts
        is_own = config.actor_body or config.critic_body
        weights = "as your networks have them" if is_own else f"{actor + critic:,} (actor {actor:,}, critic {critic:,})"
        kind = "Ray worker" if config.ray_address else "worker"
        where = _counted(config.num_workers, kind) if config.num_workers else "this process"
        hidden = f"; only the critic sees {', '.join(config.critic_only)}" if config.critic_only else ""
        start = f", going on from {steps_done:,}" if steps_done else ""
        summary = "".join(f"{heading:<9} {text}\n" for heading, text in self.summary.items())
        return (
            f"Task      {config.env_id}, seed {config.seed}\n{summary}"
            f"Spaces    {self.spaces}{', with masks' * self.spaces.has_masks}{hidden}\n"
            f"Weights   {weights}\n"
            f"Steps     {config.planned_steps:,}{start}; {config.iteration_steps:,} an iteration, "
            f"from {_counted(config.num_envs, 'environment')} in {where}\n"
            f"Folder    {folder or 'none: nothing is written'}"
        )

    @property
    def task(self) -> Task:
        config, size = self.config, memory_size(self.config.recurrent or "", self.config.recurrent_units)
        memories = {"actor_memory": size, "critic_memory": size} if config.recurrent else {}
        states = StateLayout(self.spaces, config.frame_stack, memories)
        assert config.seed is not None
        # Without ISOLATE_ENVS, a copy is isolated only to keep it out of the trainer. Workers need not do that.
        source = replace(self.source, is_isolated=self.source.is_isolated and bool(config.isolate_envs))
        source = replace(source, timeout=None) if config.num_workers else source  # The trainer times whole workers.
        source = replace(source, max_episode_steps=config.train_time_limit or source.max_episode_steps)
        exploration = Exploration.suited_to(config.noise_beta or 0.0, config.num_envs, config.rollout_length)
        settings = config.batch_envs and not config.curriculum, self.repeats, config.log_info, config.num_workers
        return Task(source, self.spaces, states, config.seed, exploration, *settings)

    @property
    def evaluation_source(self) -> EnvSource:
        return replace(
            self.source,
            kwargs=self.config.evaluation_kwargs,
            attributes=self.config.evaluation_attributes,
            is_for_evaluation=True,
        )


def make_plan(
    params: Params,
    env: Any = None,
    changes: Mapping[str, Any] | None = None,
    beside: Path | None = None,
    is_resumed: bool = False,
    is_thorough: bool = False,
) -> Plan:
    """Files that the params name are looked for in the working folder, then `beside` the params."""
    config, folder = load_config(params, changes or {})
    beside = folder or beside
    source = EnvSource.find(config.env_id, config.env_kwargs, config.max_episode_steps, env, beside, config.wrappers)
    config = _with_the_tasks_params(config, source)
    given = frozenset(config.given())
    for tracker in config.trackers:
        check_installed(tracker, tracker)
    source = replace(source, attributes=Curriculum(config).first_values())  # So that a missing one is refused now.
    source, facts, sharing = examine(source, config, is_thorough, warnings := list[str]())
    source = replace(source, group_size=facts.group_size, is_vector=facts.is_vector, attributes={})
    source = replace(source, batches_itself=config.batch_envs and can_batch_itself(source))
    spaces = facts.spaces.with_critic_only(config.critic_only)
    sides = [min(image.shape[:2]) for image in spaces.observations.images.values()]
    sizes = (0, facts.group_size) if facts.is_team else (facts.group_size, 0)
    makers = (source.lent is not None, callable(source.maker), config.batch_envs and is_light(source))
    body = spaces.actions.box_size, spaces.observations.size
    task = TaskFacts(source.name, source.recorded_wrappers, spaces.actions.has_box, sides, *sizes, *makers, *body)
    config, is_named = (config.changed({"isolate_envs": True}) if sharing else config), config.exp_name is not None
    resolved, notes = resolve(config, task, beside, is_resumed)
    notes += warnings + environment_notes(source, facts, sharing, resolved, is_resumed)
    if (origin := resolved.init_from) and not is_resumed:
        resolved = with_networks_to_fit(resolved, given)
        if spaces.depends_on_scaling and (donor := donor_spaces(origin)).depends_on_scaling:
            spaces = spaces.scaled_as(donor)
    plan = Plan(resolved, source, spaces, tuple(notes), is_named, env is not None, sharing, given, task, facts.summary)
    _check_size(plan)
    _check_evaluation(plan)
    if resolved.pretrain_from and not is_resumed:
        _check_collection(Path(resolved.pretrain_from), plan)
    return plan


def load_config(params: Params, changes: Mapping[str, Any]) -> tuple[Config, Path | None]:
    """The params with `changes` over them, and the folder of their file."""
    if isinstance(params, Config):
        return params.changed(changes), None
    if isinstance(params, Mapping):
        return Config(**by_field(params) | by_field(changes)), None
    if not isinstance(params, str | os.PathLike):
        raise InputError(f"params must be a dict, a path or a Config, not a {type(params).__name__}.")
    path = find_params(Path(params))
    try:
        return _of_file(path, changes), path.resolve().parent
    except InputError:
        refuse_if_zoo(path)
        raise


def _of_file(path: Path, changes: Mapping[str, Any]) -> Config:
    in_file = read_params(path)
    try:
        changes = by_field(changes)
        whole = {name: value for name, value in changes.items() if "." not in name}
        Config(**{"env_id": "any"} | whole)  # So that the file is not blamed for their faults.
    except InputError as error:
        raise InputError(f"{remedy('--set: ', '')}{error}") from None
    try:
        return Config(**by_field(in_file) | changes)
    except InputError as error:
        raise InputError(f"{path}{' with --set' * (len(whole) < len(changes))}: {error}") from None


def _with_the_tasks_params(config: Config, source: EnvSource) -> Config:
    """Under the user's own. Either limit of the run's length replaces both of the task's."""
    with as_bad_input(source.name):
        bring = hook_of(source.maker, "ppo_params")
        brought, own, budget = by_field(bring(source.kwargs) if bring else {}), config.given(), fields_that(Is.BUDGET)
    brought = {name: value for name, value in brought.items() if not (name in budget and own.keys() & budget)}
    return Config(**brought | own | ({"env_kwargs": source.kwargs} if source.kwargs != config.env_kwargs else {}))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _check_size(plan: Plan) -> None:
    size = plan.config.pooled_steps * (plan.task.states.dtype.itemsize + 4 * plan.spaces.actions.outputs)
    way = "Lower EPISODE_STEPS" + " or REUSE_ROLLOUTS" * bool(plan.config.reuse_rollouts)
    if size > MAX_ROLLOUT_BYTES:
        limit = MAX_ROLLOUT_BYTES // 2**30
        raise InputError(f"a rollout would take {size / 2**30:,.1f} GiB; the limit is {limit}. {way}.")
    if (need := ROLLOUT_COPIES * size + BASE_BYTES) > (room := available_bytes()) > BASE_BYTES:
        raise InputError(
            f"training on rollouts of {size / 2**30:,.1f} GiB needs about {need / 2**30:,.1f} GiB of memory, "
            f"and there is room for {room / 2**30:,.1f}. {way}."
        )
    for key, count in zip(("ACTOR_HU", "CRITIC_HU"), plan.weight_counts, strict=True):
        if count > MAX_WEIGHTS:
            raise InputError(
                f"the network of {key} has {count:,} weights; the limit is {MAX_WEIGHTS:,}. Make it smaller."
            )


def _check_evaluation(plan: Plan) -> None:
    if plan.config.eval_env_kwargs:
        try:
            plan.spaces.for_actor.check_fits(probe(plan.evaluation_source).spaces, plan.source.name)
        except InputError as error:
            raise InputError(f"with EVAL_ENV_KWARGS, {error}") from None


def _check_collection(folder: Path, plan: Plan) -> None:
    try:
        catalogue = Catalogue.read(folder)
        catalogue.spaces.check_fits(plan.spaces, plan.source.name)
        if not catalogue.shards:
            raise InputError(f"{folder} holds no episodes yet.")
    except InputError as error:
        raise InputError(f"PRETRAIN_FROM: {error}") from None
