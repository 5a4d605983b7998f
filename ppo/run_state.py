"""Everything that changes as a run trains."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ppo.acting.episodes import Episode, EpisodeTracker
from ppo.arrays import State
from ppo.config.keys import FROM_PYTHON
from ppo.errors import InputError
from ppo.history import History, Pace
from ppo.memory import Memory
from ppo.plan import Plan
from ppo.storage.run_folder import RunFolder
from ppo.warm_start import read_donor

if TYPE_CHECKING:
    from ppo.learner import Learner


@dataclass
class Counters:
    iterations: int = 0
    steps: int = 0
    episodes: int = 0
    evaluations: int = 0
    seconds: float = 0.0


class RunState:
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
        self.history = History()
        self.pace = Pace()
        self.best: State | None = None
        """The `iteration`, `mean` and `policy` of the best evaluation."""
        self._learner_state: State | None = None

    @cached_property
    def learner(self) -> "Learner":
        """Made on first use, so that workers can start while TensorFlow loads."""
        from ppo.learner import Learner

        learner = Learner(self.plan.config, self.plan.spaces, self._eager, self._bodies)
        if self._learner_state is not None:
            learner.set_state(self._learner_state)
        elif self.plan.config.init_from:
            shapes = {name: tuple(variable.shape) for name, variable in learner.variables.items()}
            learner.set_state(read_donor(self.plan.config, shapes))
        elif self.plan.config.pretrain_from:
            from ppo.pretraining import pretrain

            learner.set_state(pretrain(self.plan.config, self.plan.spaces, self._eager, self._bodies))
        learner.follow_log_std(self.counters.steps)
        return learner

    @property
    def has_reached_threshold(self) -> bool:
        config, scores = self.plan.config, self.history.scores
        if config.score_threshold is None or len(scores.values) < config.plot_interval:
            return False
        return (scores.recent(config.plot_interval) or 0.0) > config.score_threshold

    @property
    def is_finished(self) -> bool:
        config = self.plan.config
        return (
            self.counters.iterations >= (config.num_iterations or float("inf"))
            or self.counters.steps >= (config.total_steps or float("inf"))
            or self.has_reached_threshold
        )

    @property
    def next_rollout_length(self) -> int:
        """The usual one, or less where that would go past `TOTAL_STEPS` and no actor is already under way."""
        config = self.plan.config
        if config.total_steps is None or config.max_policy_lag:
            return config.rollout_length
        return min(config.rollout_length, -((self.counters.steps - config.total_steps) // config.num_envs))

    def add(self, memory: Memory, actor_loss: float, critic_loss: float) -> list[tuple[int, Episode]]:
        """Count an iteration. Returns the episodes that ended in it, each with the run's steps then."""
        counters, history = self.counters, self.history
        ended = [(counters.steps + steps, episode) for steps, episode in self.tracker.add(memory)]
        counters.iterations += 1
        counters.steps += len(memory)
        counters.episodes += len(ended)
        history.scores.extend((steps for steps, _ in ended), (episode.score for _, episode in ended))
        history.successes.extend(float("nan") if episode.success is None else episode.success for _, episode in ended)
        history.actor_losses.extend([counters.steps], [actor_loss])
        history.critic_losses.extend([counters.steps], [critic_loss])
        return ended

    def load_weights(self, folder: RunFolder) -> None:
        for name, network in self.learner.networks.items():
            path = folder.path / f"{name}.weights.h5"
            try:
                network.load_weights(path)
            except OSError:
                raise InputError(f"{path} is missing or damaged. load_policy needs only policy.npz.") from None
            except ValueError:
                raise InputError(f"{path} does not fit these params. Use the run's run_config.json.") from None

    def get_state(self) -> State:
        """All but the history, which the logs hold. It takes the same time however long the run."""
        return {
            "counters": vars(replace(self.counters)),
            "learner": self.learner.get_state(),
            "episodes": self.tracker.get_state(),
            "best": self.best,
        }

    def set_state(self, state: State) -> None:
        if "learner" in vars(self):
            self.learner.set_state(state["learner"])
        else:
            self._learner_state = state["learner"]
        self.counters = Counters(**state["counters"])
        self.tracker.set_state(state["episodes"])
        self.best = state["best"]
