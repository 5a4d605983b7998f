"""What training changes: the learner, the counters, the episodes in progress and the curriculum.

The tracker follows the episodes in progress. Its journal lists what the curriculum and `agent.envs` have done to the
environments. A twin is ppo's own batched version of an environment, stepped in its place for speed; it has no
attributes to read or set. A contract is what a policy depends on beside its spaces, such as a robot's joints and their
order.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import TYPE_CHECKING, Any

from ppo.acting.episodes import EpisodeTracker
from ppo.acting.staggering import Staggering
from ppo.acting.task import Request, Task
from ppo.base import Episode, InputError, Snapshot, Stream, generator
from ppo.config import FROM_PYTHON, Is, fields_that
from ppo.envs import contract_of
from ppo.learning.update import Update
from ppo.memory import Rollout
from ppo.policy import Policy
from ppo.run.curriculum import Curriculum
from ppo.run.planning import Plan
from ppo.run.planning.examining import first_attributes
from ppo.run.warm_start import start_from_donor
from ppo.storage import History

if TYPE_CHECKING:
    from ppo.learning.learner import Learner


@dataclass
class Counters:
    """How far a run has got."""

    iterations: int = 0
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0
    longest_episode: int = 0
    """The steps of the longest episode that has ended."""
    is_callback_due: bool = False
    """A callback that changes the environments has yet to follow the last iteration."""


@dataclass(frozen=True, kw_only=True)
class Record:
    """What happened in one iteration."""

    rollout: Rollout
    figures: dict[str, float]
    """The update's losses and rates, and where the time went."""
    ended: list[tuple[int, Episode]]
    """The episodes that ended, each with the run's steps at its end."""
    curriculum: dict[str, float]
    """The curriculum's values that the rollout was collected under."""
    risen: list[str]
    """The curriculum's attributes that have now risen a level."""


class Run:
    """A run as it trains. It knows nothing of folders, evaluations or the console."""

    def __init__(self, plan: Plan, eager: bool, bodies: Mapping[str, Any]) -> None:
        """`bodies` are the networks that the user passed from Python, under "actor" and "critic"."""
        _check_bodies(plan, bodies)
        self.plan = plan
        self.counters = Counters()
        self.tracker = EpisodeTracker(plan.config.num_envs)
        self.staggering = Staggering(
            # The caller's own object may be hardware, so it gets no extra reset.
            is_on=plan.config.stagger_episodes and not plan.source.is_lent,
            total_rows=plan.config.num_envs,
            rollout_length=plan.config.rollout_length,
            max_lag=plan.config.max_policy_lag,
        )
        self.history = History(plan.config.num_envs)
        self.curriculum = Curriculum(plan.config)
        self.is_pretraining_due = bool(plan.config.pretrain_from)
        self._eager = eager
        self._bodies = bodies
        self._learner: Learner | None = None
        self._learner_snapshot: Snapshot | None = None
        """What the learner is to start from, if the run was restored before one was made."""
        self._contract = plan.contract
        self._contract_attributes = first_attributes(plan.config)
        """The environment's attributes that `_contract` was read under."""
        self._trained_attributes: dict[str, Any] | None = None
        """The environment's attributes during the last rollout."""

    @property
    def learner(self) -> "Learner":
        """The networks and their optimiser. It is made on first use, so that workers start while TensorFlow loads."""
        if self._learner is None:
            self._learner = self._new_learner()
        return self._learner

    @property
    def task(self) -> Task:
        """What a runner needs to collect rollouts. Once `agent.envs` has been used, it steps no twin."""
        task = self.plan.task
        if self.tracker.journal.is_used:
            return replace(task, batching=task.batching.without_twin())
        return task

    @property
    def is_finished(self) -> bool:
        """Whether the run has done its iterations or its steps, or has reached `SCORE_THRESHOLD`."""
        config = self.plan.config
        if config.num_iterations and self.counters.iterations >= config.num_iterations:
            return True
        if config.total_steps and self.counters.steps >= config.total_steps:
            return True
        return self.has_reached_threshold

    @property
    def has_reached_threshold(self) -> bool:
        """Whether the latest `PLOT_INTERVAL` episodes, all on the final task, average above `SCORE_THRESHOLD`."""
        config = self.plan.config
        scores = self.history.scores
        if config.score_threshold is None or len(scores.values) < config.plot_interval:
            return False
        if not self.curriculum.has_been_final_since(scores.steps[-config.plot_interval]):  # Those scores came easier.
            return False
        windows = [config.plot_interval]
        # With very many environments, the latest episodes are no fair sample: short ones end first. So wait until each
        # has ended its first, and also judge as many episodes as there are environments.
        if self.history.is_wide:
            is_a_first_episode_going = self.tracker.longest * config.num_envs >= self.counters.steps
            if is_a_first_episode_going:
                return False
            windows.append(self.history.window)
        return all((scores.recent(window) or 0.0) > config.score_threshold for window in windows)

    def prepare(self, say: Callable[[str], None] = lambda _: None) -> None:
        """Pretrain, if that is due. Also refuse what only TensorFlow can find wrong, before a folder is made."""
        config = self.plan.config
        if not all(config.is_default(name) for name in fields_that(Is.CHECKED_BY_LEARNER)):
            _ = self.learner  # Making it is the check.
        if self.is_pretraining_due:
            from ppo.run.pretraining import pretrain  # Imported late, because it loads TensorFlow.

            say(f"Fitting the networks to {config.pretrain_from}")
            self.learner.restore(pretrain(self.plan, self._eager, self._bodies))
            self.is_pretraining_due = False

    def next_request(self) -> Request:
        """What to ask of the collector for the next iteration."""
        self._trained_attributes = self._attributes()
        steps = self._next_rollout_length()
        policy = self.learner.policy()
        policy.hold = self.learner.adapter.hold(self.counters.steps, self.counters.iterations, steps)
        return Request(
            policy=policy,
            steps=steps,
            number=self.counters.iterations,
            at_reset=self.curriculum.values(),
            cuts=self.staggering.cuts,
        )

    def begin_update(self, rollout: Rollout) -> Update:
        """The update that learns from this rollout."""
        shuffler = generator(self.plan.seed, Stream.MINIBATCHES, self.counters.iterations)
        return Update(self.learner, rollout, self.counters.steps, shuffler, self.counters.iterations)

    def end_iteration(self, rollout: Rollout, figures: dict[str, float]) -> Record:
        """Count a rollout that has been learned from, and move the curriculum on. `figures` are its update's."""
        counters = self.counters
        ended = [(counters.steps + steps, episode) for steps, episode in self.tracker.add(rollout)]
        episodes = [episode for _, episode in ended]
        self.staggering.follow(rollout, episodes, self.tracker.journal.now)
        counters.iterations += 1
        counters.steps += len(rollout)
        counters.episodes += len(episodes)
        counters.longest_episode = max([counters.longest_episode, *(episode.length for episode in episodes)])

        self.history.scores.extend((steps for steps, _ in ended), (episode.score for episode in episodes))
        self.history.successes.extend(math.nan if episode.success is None else episode.success for episode in episodes)
        self.history.episode_lengths.extend(episode.length for episode in episodes)

        collected_under = self.curriculum.logged()
        risen = self.curriculum.advance(counters.steps, ended)
        self.follow_curriculum()
        return Record(rollout=rollout, figures=figures, ended=ended, curriculum=collected_under, risen=risen)

    def follow_curriculum(self) -> None:
        """Note in the journal each value that the environments' next resets are to take."""
        self.tracker.journal.set_at_reset(self.curriculum.values(), is_started=self.counters.iterations > 0)

    def use_real_environments(self) -> bool:
        """Give up any twin, which has no attributes to reach. Returns whether there was one; its episodes then end."""
        had_twin = self.task.batching.twin is not None
        self.tracker.journal.is_used = True
        if had_twin and self.counters.iterations:
            self.tracker.abandon()
        return had_twin

    def policy(self) -> Policy:
        """The present policy with its contract, as it is saved and evaluated.

        If the task describes a controller, such as a robot's motors, attributes that were set may have changed that.
        The contract is then read again, under the attributes of the last rollout.
        """
        policy = self.learner.policy()
        attributes = self._trained_attributes or self._attributes()
        have_changed = repr(attributes) != repr(self._contract_attributes)  # As text, since they may hold arrays.
        if self._contract.controller is not None and have_changed:
            source = self.plan.source
            if not source.is_lent:  # A lent object has those attributes already.
                source = replace(source, attributes=attributes)
            self._contract = contract_of(source).seen_by(self.plan.spaces)
            self._contract_attributes = attributes
        policy.contract = replace(self._contract, longest_episode=self.counters.longest_episode)
        return policy

    def snapshot(self) -> Snapshot:
        """All but the history, which the logs hold. It takes the same time however long the run."""
        return {
            "counters": asdict(self.counters),
            "learner": self.learner.snapshot(),
            "episodes": self.tracker.snapshot(),
            "staggering": self.staggering.snapshot(),
            "curriculum": self.curriculum.snapshot(),
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot or a checkpoint. The entries that listeners have added to it are left to them."""
        if self._learner is None:
            self._learner_snapshot = snapshot["learner"]
        else:
            self._learner.restore(snapshot["learner"])
        own_counters = {counter.name for counter in fields(Counters)}  # A listener may have added others.
        self.counters = Counters(
            **{name: count for name, count in snapshot["counters"].items() if name in own_counters}
        )
        self.tracker.restore(snapshot["episodes"])
        if snapshot.get("has_other_task"):  # The resume has found that the saved episodes no longer fit.
            self.tracker.abandon()
        self.staggering.restore(snapshot.get("staggering", {}))
        self.curriculum.restore(snapshot.get("curriculum", {}), self.counters.steps, self.counters.iterations)
        self.is_pretraining_due = False

    def _new_learner(self) -> "Learner":
        """A learner with the weights of a restored snapshot, or else those of `INIT_FROM`, or else new ones."""
        from ppo.learning.learner import Learner  # Imported late, because it loads TensorFlow.

        learner = Learner(self.plan.config, self.plan.spaces, self.plan.states, self._eager, self._bodies)
        if self._learner_snapshot is not None:
            learner.restore(self._learner_snapshot)
        elif self.plan.config.init_from:
            start_from_donor(learner, self.plan)
        learner.follow_log_std(self.counters.steps, self.counters.iterations)
        return learner

    def _next_rollout_length(self) -> int:
        """The usual steps for each environment, or fewer where those would go past `TOTAL_STEPS`."""
        config = self.plan.config
        # With a lag, workers have begun this rollout already, so it cannot be shortened.
        if config.total_steps is None or config.max_policy_lag:
            return config.rollout_length
        steps_left = config.total_steps - self.counters.steps
        return min(config.rollout_length, math.ceil(steps_left / config.num_envs))

    def _attributes(self) -> dict[str, Any]:
        """What the curriculum and `agent.envs` have set on every copy of the environment."""
        changes = [entry.change for entry in self.tracker.journal.entries]
        set_by_user = {change.name: change.value for change in changes if change.kind == "set"}
        return set_by_user | self.curriculum.values()


def _check_bodies(plan: Plan, bodies: Mapping[str, Any]) -> None:
    """Refuse a resume that is not given the same networks from Python as the run was."""
    for role in ("actor", "critic"):
        key = f"{role.upper()}_BODY"
        came_from_python = getattr(plan.config, f"{role}_body") == FROM_PYTHON
        if came_from_python and role not in bodies:
            raise InputError(f"{key} came from Python. Pass it again, as {role}_body= of Agent or Agent.resume.")
        if role in bodies and not came_from_python:
            raise InputError(f"{key} cannot change when a run is resumed. Leave {role}_body= out.")
