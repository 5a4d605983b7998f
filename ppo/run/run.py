"""Everything that changes as a run trains."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ppo.acting.episodes import EpisodeTracker
from ppo.acting.runner import Task
from ppo.base import Episode, InputError, Snapshot, Stream, generator
from ppo.config import FROM_PYTHON, Is, fields_that
from ppo.config.layers import Kind, Layer
from ppo.envs import contract_of
from ppo.learning.update import Update
from ppo.memory import Rollout
from ppo.policy import Policy
from ppo.reporting.pace import Pace
from ppo.run.curriculum import Curriculum
from ppo.run.plan import Plan
from ppo.run.warm_start import SHAPE_BY_BODY, misfit_of, read_donor
from ppo.storage import History, RunFolder, load_policy

if TYPE_CHECKING:
    from ppo.learning.learner import Learner


@dataclass
class Counters:
    iterations: int = 0
    steps: int = 0
    episodes: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    longest_episode: int = 0
    """The steps of the longest episode that has ended."""
    is_evaluation_due: bool = False
    """The last iteration is to be evaluated, and that has not been done yet."""
    is_callback_due: bool = False
    """A callback that changes the environments has yet to follow the last iteration."""


class Run:
    def __init__(self, plan: Plan, eager: bool, bodies: Mapping[str, Any]) -> None:
        """`bodies` are the networks that the user passed from Python, under "actor" and "critic"."""
        for role in ("actor", "critic"):
            key, is_recorded = f"{role.upper()}_BODY", getattr(plan.config, f"{role}_body") == FROM_PYTHON
            if is_recorded and role not in bodies:
                raise InputError(f"{key} came from Python. Pass it again, as {role}_body= of Agent or Agent.resume.")
            if role in bodies and not is_recorded:
                raise InputError(f"{key} cannot change when a run is resumed. Leave {role}_body= out.")
        self.plan, self._eager, self._bodies = plan, eager, bodies
        self.counters = Counters()
        self.tracker = EpisodeTracker(plan.config.num_envs)
        self.history = History(plan.config.num_envs)
        self.curriculum = Curriculum(plan.config)
        self.warned: list[str] = []
        """The topics of the warnings that are given once in a run."""
        self.tracked: dict[str, str] = {}
        """The run's id with each of the `TRACKERS`."""
        self.pace = Pace()
        self.best: Snapshot | None = None
        """The `iteration`, `mean` and `policy` of the best evaluation. It `is_in_doubt` once files have changed."""
        self.former_bests: list[int] = []
        """The iterations of the best policies for the task as it once was. Their checkpoints are kept."""
        self._contract = plan.contract
        self._contract_attributes = self.curriculum.first_values()
        """The environment's attributes that the contract was read under."""
        self._trained_attributes: dict[str, Any] | None = None
        self.saved_iterations, self.save_failure = 0, ""
        self.is_pretraining_due = bool(plan.config.pretrain_from)
        self._learner_snapshot: Snapshot | None = None

    @cached_property
    def learner(self) -> "Learner":
        """Made on first use, so that workers can start while TensorFlow loads."""
        from ppo.learning.learner import Learner

        learner = Learner(self.plan.config, self.plan.spaces, self.plan.task.states, self._eager, self._bodies)
        if self._learner_snapshot is not None:
            learner.restore(self._learner_snapshot)
        elif self.plan.config.init_from:
            shapes = {name: tuple(variable.shape) for name, variable in learner.variables.items()}
            learner.restore(read_donor(self.plan.config, self.plan.task.states, shapes))
        learner.follow_log_std(self.counters.steps, self.counters.iterations)
        return learner

    def prepare(self, say: Callable[[str], None] = lambda _: None) -> None:
        """Pretrain, if that is due. Also refuse what only TensorFlow can find wrong, before a folder is made."""
        if not all(map(self.plan.config.is_default, fields_that(Is.CHECKED_BY_LEARNER))):
            _ = self.learner
        if self.is_pretraining_due:
            from ppo.run.pretraining import pretrain

            say(f"Fitting the networks to {self.plan.config.pretrain_from}")
            self.learner.restore(pretrain(self.plan, self._eager, self._bodies))
            self.is_pretraining_due = False

    def policy(self) -> Policy:
        """The present one with its contract, as it is saved and evaluated."""
        policy = self.learner.policy()
        attributes = self._trained_attributes or self._attributes()
        if self._contract.controller is not None and repr(attributes) != repr(self._contract_attributes):
            source = self.plan.source
            today = contract_of(source if source.lent is not None else replace(source, attributes=attributes))
            self._contract = today.seen_by(self.plan.spaces)
            self._contract_attributes = attributes
        policy.contract = replace(self._contract, longest_episode=self.counters.longest_episode)
        return policy

    def next_attributes(self) -> dict[str, Any]:
        """The curriculum's values for the rollout that is about to be collected."""
        self._trained_attributes = self._attributes()
        return self.curriculum.values()

    def _attributes(self) -> dict[str, Any]:
        """What the curriculum and `agent.envs` have set on every copy of the environment."""
        changes = [entry.change for entry in self.tracker.journal.entries]
        return {change.name: change.value for change in changes if change.kind == "set"} | self.curriculum.values()

    @property
    def task(self) -> Task:
        task = self.plan.task
        return replace(task, batching=task.batching.without_twin()) if self.tracker.journal.is_used else task

    def use_real_environments(self) -> bool:
        """A batched twin has no attributes to reach. Returns whether one was in use; its episodes then end here."""
        had_twin = self.task.batching.twin is not None
        self.tracker.journal.is_used = True
        if had_twin and self.counters.iterations:
            self.tracker.abandon()
        return had_twin

    def follow_curriculum(self) -> None:
        """Note in the journal each value that the environments' next resets are to take."""
        journal, values = self.tracker.journal, self.curriculum.values()
        journal.set_at_reset(values, is_started=self.counters.iterations > 0)

    @property
    def has_reached_threshold(self) -> bool:
        config, scores = self.plan.config, self.history.scores
        if config.score_threshold is None or len(scores.values) < config.plot_interval:
            return False
        if not self.curriculum.has_been_final_since(scores.steps[-config.plot_interval]):  # Those scores came easier.
            return False
        counts = [config.plot_interval]
        if self.history.is_wide:  # Short episodes end first, so wait for the longest, and then judge a round of all.
            if self.tracker.longest * config.num_envs >= self.counters.steps:
                return False
            counts.append(self.history.window)
        return all((scores.recent(count) or 0.0) > config.score_threshold for count in counts)

    @property
    def is_finished(self) -> bool:
        config, done = self.plan.config, self.counters
        limits = ((done.iterations, config.num_iterations), (done.steps, config.total_steps))
        return any(count >= limit for count, limit in limits if limit) or self.has_reached_threshold

    @property
    def next_rollout_length(self) -> int:
        """The usual one, or less where that would go past `TOTAL_STEPS` and no worker is already under way."""
        config = self.plan.config
        if config.total_steps is None or config.max_policy_lag:
            return config.rollout_length
        return min(config.rollout_length, -((self.counters.steps - config.total_steps) // config.num_envs))

    def begin_update(self, rollout: Rollout) -> Update:
        shuffler = generator(self.plan.task.seed, Stream.MINIBATCHES, self.counters.iterations)
        return Update(self.learner, rollout, self.counters.steps, shuffler, self.counters.iterations)

    def add(self, rollout: Rollout) -> list[tuple[int, Episode]]:
        """Count an iteration. Returns the episodes that ended in it, each with the run's steps then."""
        counters, history = self.counters, self.history
        ended = [(counters.steps + steps, episode) for steps, episode in self.tracker.add(rollout)]
        counters.iterations += 1
        counters.steps += len(rollout)
        counters.episodes += len(ended)
        counters.longest_episode = max([counters.longest_episode, *(episode.length for _, episode in ended)])
        history.scores.extend((steps for steps, _ in ended), (episode.score for _, episode in ended))
        history.successes.extend(float("nan") if episode.success is None else episode.success for _, episode in ended)
        history.episode_lengths.extend(episode.length for _, episode in ended)
        return ended

    def load_weights(self, folder: RunFolder) -> None:
        self.is_pretraining_due = False
        if self.plan.facts.body:  # It may have been trained before such a body had defaults of its own.
            stored = folder.read_config().given()
            own = {name: stored[name] for name in SHAPE_BY_BODY if name in stored and name not in self.plan.given}
            self.plan = self.plan.with_layer(Layer.of(Kind.KEPT, "the stored run's networks", own))
        if folder.policy_path.exists():
            policy = load_policy(folder.path)
            misfit = misfit_of(policy.snapshot(), self.plan.config)
            if misfit:
                raise InputError(f"{folder.path}: {misfit}")
            spaces = self.plan.spaces.ordered_as(policy.task_spaces).scaled_as(policy.spaces)
            contract = policy.contract or self.plan.task_contract
            self.plan = replace(self.plan, spaces=spaces, task_contract=contract)
        for name, network in self.learner.networks.items():
            path = folder.path / f"{name}.weights.h5"
            try:
                network.load_weights(path)
            except OSError:
                raise InputError(f"{path} is missing or damaged. load_policy needs only policy.npz.") from None
            except ValueError:
                raise InputError(f"{path} does not fit these params. Use the run's run_config.json.") from None

    def snapshot(self) -> Snapshot:
        """All but the history, which the logs hold. It takes the same time however long the run."""
        counters, learner = vars(replace(self.counters)), self.learner.snapshot()
        snapshot = {"counters": counters, "learner": learner, "episodes": self.tracker.snapshot(), "best": self.best}
        rest: Snapshot = {"curriculum": self.curriculum.snapshot(), "warned": list(self.warned)}
        rest |= {"former_bests": list(self.former_bests)}
        return snapshot | rest

    def restore(self, snapshot: Snapshot) -> None:
        if "learner" in vars(self):
            self.learner.restore(snapshot["learner"])
        else:
            self._learner_snapshot = snapshot["learner"]
        self.counters = Counters(**snapshot["counters"])
        self.tracker.restore(snapshot["episodes"])
        if snapshot.get("has_other_task"):
            self.tracker.abandon()
        self.former_bests = list(snapshot.get("former_bests", ()))
        self.curriculum.restore(snapshot.get("curriculum", {}), self.counters.steps, self.counters.iterations)
        self.best, self.is_pretraining_due, self.warned = snapshot["best"], False, list(snapshot.get("warned", ()))
