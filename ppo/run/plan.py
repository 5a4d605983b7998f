"""All that is settled about a run before it trains."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ppo.acting.exploring import Exploration
from ppo.acting.runner import Task
from ppo.config import Config
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged, in_order
from ppo.config.task_facts import TaskFacts
from ppo.envs import Batching, EnvSource
from ppo.policy import Contract, StateLayout
from ppo.policy.layers import Layer as NetworkLayer
from ppo.policy.layers import lay_out, memory_size
from ppo.spaces import Spaces
from ppo.storage.source_copies import Manifest


@dataclass(frozen=True, kw_only=True)
class Plan:
    config: Config
    """With every default filled in."""
    layers: tuple[Layer, ...]
    """What the `config` was merged from."""
    source: EnvSource
    batching: Batching = field(default_factory=Batching)
    spaces: Spaces
    facts: TaskFacts
    notes: tuple[str, ...] = ()
    """Warnings, such as of params that were given, but have no effect or were adjusted."""
    remarks: tuple[str, ...] = ()
    """What the run says of its defaults when it starts."""
    env_from_python: bool = False
    """Whether the caller gave the environment, so that `ENV_ID` may be only a name."""
    sharing: str | None = None
    """Why copies of the environment must be kept apart, if the check found that they must."""
    summary: dict[str, str] = field(default_factory=dict)
    """What the environment says of itself, under headings."""
    has_check: bool = False
    """Whether the environment has a check of its own."""
    task_contract: Contract = field(default_factory=Contract)
    """As the environment gives it at the run's start, with the parts that only the critic sees."""
    files: Manifest = field(default_factory=Manifest)
    """The user's files that the task is made of."""
    repeats: bool = True
    """False if a resume has found that the environment does not repeat from its seed and actions."""

    def with_layer(self, layer: Layer) -> "Plan":
        """For values that no other key's default follows."""
        return replace(self, config=self.config.changed(layer.params), layers=tuple(in_order([*self.layers, layer])))

    @property
    def given(self) -> set[str]:
        """The fields that the user or the task set. The others are defaults."""
        return Merged(self.layers).fields_from((*USERS_KINDS, Kind.TASK))

    @property
    def is_named(self) -> bool:
        """Whether the user chose `EXP_NAME`."""
        return "exp_name" in self.given

    @property
    def contract(self) -> Contract:
        """That of the policy which this run trains, while its environment is as it was made."""
        return self.task_contract.seen_by(self.spaces)

    @property
    def weight_counts(self) -> tuple[int, int]:
        """Of the actor's and the critic's layers. A body is not counted, and is taken to give one feature."""
        config, states = self.config, self.task.states

        def count(role: str, states: StateLayout, outputs: int, hidden: tuple[int, ...], body: str | None) -> int:
            options: Any = config.layer_options | {"images": states.images, "body": body and NetworkLayer("body", 1)}
            return sum(layer.sizes()[1] for layer in lay_out(role, states.size, outputs, hidden, **options))

        actor = count("actor", states.for_actor, self.spaces.actions.outputs, config.actor_hu, config.actor_body)
        return actor, count("critic", states, 1, config.critic_hu, config.critic_body)

    def announcement(self, steps_done: int, folder: Path | None, iterations_done: int = 0) -> str:
        config, (actor, critic) = self.config, self.weight_counts
        is_own = config.actor_body or config.critic_body
        weights = "as your networks have them" if is_own else f"{actor + critic:,} (actor {actor:,}, critic {critic:,})"
        kind = "Ray worker" if config.ray_address else "worker"
        where = _counted(config.num_workers, kind) if config.num_workers else "this process"
        hidden = f"; only the critic sees {', '.join(config.critic_only)}" if config.critic_only else ""
        start = f", going on from {steps_done:,}" if steps_done else ""
        total = config.expected_steps(steps_done, iterations_done)
        remarks = "".join(f"Defaults  {remark}\n" for remark in self.remarks)
        summary = "".join(f"{heading:<9} {text}\n" for heading, text in self.summary.items())
        return (
            f"Task      {config.env_id}, seed {config.seed}\n{summary}"
            f"Spaces    {self.spaces}{', with masks' * self.spaces.has_masks}{hidden}\n"
            f"{remarks}Weights   {weights}\n"
            f"Steps     {total:,}{start}; {config.iteration_steps:,} an iteration, "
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
        source = replace(source, cut_at=config.train_time_limit)
        exploration = Exploration(config.noise_beta or 0.0, config.rollout_length, total_rows=config.num_envs)
        batching = self.batching.without_twin() if config.curriculum else self.batching
        return Task(
            source,
            self.spaces,
            states,
            config.seed,
            exploration,
            batching,
            self.repeats,
            config.log_info,
            config.num_workers,
        )

    @property
    def evaluation_source(self) -> EnvSource:
        """Its robot has the motors and the pose that training's has, unless `EVAL_ENV_KWARGS` say otherwise."""
        config = self.config
        fixed = {name: one for name, one in self.task_contract.arguments.items() if name not in config.eval_env_kwargs}
        source = replace(self.source, kwargs=config.evaluation_kwargs, attributes=config.evaluation_attributes)
        return replace(source.with_fixed_kwargs(fixed), is_for_evaluation=True)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
