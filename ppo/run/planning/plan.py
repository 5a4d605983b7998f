"""All that is settled about a run before it trains.

A layer is some params and where they came from; a later layer wins. A contract is what a policy depends on beside its
spaces, such as a robot's joints and their order. A twin is ppo's own batched version of someone else's environment,
which is stepped in its place for speed.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ppo.acting.exploring import Exploration
from ppo.acting.task import Task
from ppo.config import Config
from ppo.config.layers import USERS_KINDS, Kind, Layer, Merged, in_order
from ppo.config.task_facts import TaskFacts
from ppo.envs import Batching, EnvSource
from ppo.playing import Entrant
from ppo.policy import Contract, StateLayout
from ppo.policy.layers import Layer as NetworkLayer
from ppo.policy.layers import lay_out, memory_size
from ppo.policy.layers.encoder import Encoder
from ppo.spaces import Spaces
from ppo.storage.source_copies import Manifest


class WeightCounts(NamedTuple):
    """How many weights each network has."""

    actor: int
    critic: int


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A run's params and task, checked against each other."""

    config: Config
    """The params, with every default filled in."""
    layers: tuple[Layer, ...]
    """What the `config` was merged from."""
    source: EnvSource
    """The recipe for the task's environments."""
    batching: Batching = field(default_factory=Batching)
    """How training steps them together: as they are, as a twin, or as the task's own vector environment."""
    spaces: Spaces
    facts: TaskFacts
    """What the defaults were chosen by."""
    notes: tuple[str, ...] = ()
    """Warnings, such as of params that were given, but have no effect or were adjusted."""
    env_from_python: bool = False
    """Whether the caller gave the environment, so that `ENV_ID` may be only a name."""
    eval_env: Any = None
    """An environment, or a function that makes one, that the caller gave for the evaluations."""
    baseline: Entrant | None = None
    """What the policy is compared with."""
    sharing: str | None = None
    """Why copies of the environment must be kept apart, if the check found that they must."""
    summary: dict[str, str] = field(default_factory=dict)
    """What the environment says of itself, under headings."""
    has_check: bool = False
    """Whether the environment has a check of its own."""
    task_contract: Contract = field(default_factory=Contract)
    """The contract as the environment gives it at the run's start, with the parts that only the critic sees."""
    files: Manifest = field(default_factory=Manifest)
    """The user's files that the task is made of."""
    repeats: bool = True
    """False if a resume has found that the environment does not repeat from its seed and actions."""

    def with_layer(self, layer: Layer) -> "Plan":
        """This plan with some more params. No default is worked out again, so none may depend on those."""
        config = self.config.changed(layer.params)
        layers = tuple(in_order([*self.layers, layer]))
        return replace(self, config=config, layers=layers)

    @property
    def given(self) -> set[str]:
        """The fields of the config that the user or the task set. The others are defaults."""
        return Merged(self.layers).fields_given_by((*USERS_KINDS, Kind.TASK))

    @property
    def is_named(self) -> bool:
        """Whether the user chose `EXP_NAME`."""
        return "exp_name" in self.given

    @property
    def seed(self) -> int:
        """The run's `SEED`, which planning has drawn if none was given."""
        assert self.config.seed is not None
        return self.config.seed

    @property
    def contract(self) -> Contract:
        """The contract of the policy that this run trains, while its environment is as it was made."""
        return self.task_contract.seen_by(self.spaces)

    @property
    def states(self) -> StateLayout:
        """The layout of a state: all that the networks read at one step, which is observations and any memory."""
        config = self.config
        memories = {}
        if config.recurrent:
            size = memory_size(config.recurrent, config.recurrent_units)
            memories = {"actor_memory": size, "critic_memory": size}
        return StateLayout(self.spaces, config.frame_stack, memories)

    @property
    def task(self) -> Task:
        """What a runner needs in order to collect this run's rollouts.

        A curriculum sets attributes of the environments. A twin has none to set, so such a run steps the real ones.
        """
        config = self.config
        return Task(
            source=self._training_source(),
            spaces=self.spaces,
            states=self.states,
            seed=self.seed,
            exploration=Exploration(config.noise_beta or 0.0, config.rollout_length, total_rows=config.num_envs),
            batching=self.batching.without_twin() if config.curriculum else self.batching,
            repeats=self.repeats,
            log_info=config.log_info,
            workers=config.num_workers,
        )

    @property
    def evaluation_source(self) -> EnvSource:
        """The recipe for the environments that evaluations play, with the curriculum at its end.

        They get the contract's arguments, such as a robot's motors and pose in training, unless `EVAL_ENV_KWARGS` give
        others.
        """
        config = self.config
        source = replace(self.source, kwargs=config.evaluation_kwargs, attributes=config.evaluation_attributes)
        if self.eval_env is not None:
            source = source.with_env(self.eval_env)
        source = source.with_fixed_kwargs(self.task_contract.arguments, changed=config.eval_env_kwargs.keys())
        return replace(source, is_for_evaluation=True)

    @property
    def weight_counts(self) -> WeightCounts:
        """The sizes of the two networks. A user's own network is not counted, and is taken to give one feature."""
        config = self.config
        actor_outputs = self.spaces.actions.outputs
        return WeightCounts(
            actor=self._count_weights(
                "actor", self.states.for_actor, actor_outputs, config.actor_hu, config.actor_body
            ),
            critic=self._count_weights("critic", self.states, 1, config.critic_hu, config.critic_body),
        )

    def _training_source(self) -> EnvSource:
        """The recipe for training's environments. A copy that is isolated has a process of its own."""
        config = self.config
        # Without ISOLATE_ENVS, a copy is isolated only to keep it out of the trainer. Workers need not do that.
        is_isolated = self.source.is_isolated and bool(config.isolate_envs)
        timeout = None if config.num_workers else self.source.timeout  # The trainer times whole workers.
        return replace(self.source, is_isolated=is_isolated, timeout=timeout, cut_at=config.train_time_limit)

    def _count_weights(
        self, role: str, states: StateLayout, outputs: int, hidden_units: tuple[int, ...], own_network: str | None
    ) -> int:
        """The weights of the "actor" or the "critic". A layer with no weights stands in for a user's `own_network`."""
        stand_in = NetworkLayer("body", 1) if own_network else None
        options: Any = self.config.layer_options | {"images": states.images, "body": stand_in}
        layers = lay_out(role, states.size, outputs, hidden_units, **options)
        borrowed = self.states.for_actor.images if role == "critic" and self.config.share_convolutions else {}
        encoders = [layer for layer in layers if isinstance(layer, Encoder) and layer.name in borrowed]
        all_weights = sum(layer.sizes().weights for layer in layers)
        borrowed_weights = sum(layer.convolution_weights for layer in encoders)
        return all_weights - borrowed_weights
