"""Proximal policy optimisation (Schulman et al. 2017, arXiv 1707.06347)."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ppo.advantages import explained_variance, standardised, vtrace
from ppo.arrays import State
from ppo.config import Config
from ppo.config.keys import FROM_PYTHON
from ppo.errors import InputError
from ppo.evaluation import Results
from ppo.memory import Memory
from ppo.plan import Params, Plan, make_plan
from ppo.recorder import Recorder
from ppo.reporting.console import open_console
from ppo.resuming import Home, prepare_resume
from ppo.run_state import RunState
from ppo.seeds import Stream, generator
from ppo.storage.run_folder import RunFolder, load_policy
from ppo.watching import Viewing, watch

if TYPE_CHECKING:
    from ppo.networks import Actor, Critic


class Agent:
    """Trains a policy, and shows it. `docs/python.md` describes the arguments."""

    def train(self, callback: Callable[[dict[str, Any]], bool | None] | None = None) -> None:
        """Collect, update and record, until the run is finished or `callback(statistics)` returns True."""
        if self._is_evaluate:
            raise InputError("this Agent was made with is_evaluate=True. Make one without it to train.")
        run = self._run
        recorder = Recorder(run, self._home, open_console(self._quiet))
        with recorder.session() as collector:
            while not run.is_finished:
                began = time.perf_counter()
                memory = collector.collect(run.learner.policy(), run.next_rollout_length, run.counters.iterations)
                collected = time.perf_counter()
                figures = self._update(memory)
                recorder.record(memory, figures, collected - began, time.perf_counter() - collected)
                if callback and callback(self.statistics):
                    break

    def _update(self, memory: Memory) -> dict[str, float]:
        """Epochs of minibatch steps on one rollout. The losses themselves are in `ppo.learner`."""
        config, learner, counters = self.config, self._run.learner, self._run.counters
        rates, gamma = config.rates_at(counters.steps), config.at(config.gamma, counters.steps)
        shuffler = generator(self._run.plan.task.seed, Stream.MINIBATCHES, counters.iterations)
        ratios = learner.before_update(memory, gamma)
        rhos = memory.samples(ratios).clip(max=config.rho_bar)
        sequences, losses = memory.sequences(config.steps_in_a_row), []
        for epoch in range(0, config.num_train_epochs, config.epochs_at_once):
            if epoch == 0 or config.recompute_advantages:
                memory.estimate_values(learner.values)
                estimates = vtrace(  # GAE, unless actors lag.
                    memory.rewards, memory.values, memory.next_values, memory.terminated, memory.dones,
                    gamma, config.lambda_, ratios, config.rho_bar, config.c_bar,
                )  # fmt: skip
                advantages, returns, values = map(memory.samples, (*estimates, memory.values))
                advantages = (
                    standardised(advantages, rhos) if config.normalize_advantages else advantages / learner.scale
                )
                samples = learner.samples(memory, advantages, returns)
            if epoch == 0:
                explained = explained_variance(values, returns)
            orders = [sequences[shuffler.permutation(len(sequences))].ravel() for _ in range(config.epochs_at_once)]
            losses.append(learner.epochs(samples, orders, rates))
            if config.target_kl and losses[-1].approx_kl > config.target_kl:
                break
        learner.after_update(memory, counters.steps + len(memory))
        return learner.summarise(losses) | rates._asdict() | {"explained_variance": explained}

    def __init__(
        self,
        params: Params | Plan,
        env: Any = None,
        obs_dim: int | None = None,
        act_dim: int | None = None,
        score_thresh: float | None = None,
        is_evaluate: bool = False,
        plot_interval: int | None = None,
        train_history_path: str | os.PathLike[str] | Literal[False] | None = None,
        *,
        actor_body: Any = None,
        critic_body: Any = None,
        eager: bool = False,
        quiet: bool = False,
    ) -> None:
        overrides = {"score_threshold": score_thresh, "plot_interval": plot_interval}
        changes: dict[str, Any] = {key: value for key, value in overrides.items() if value is not None}
        bodies = {role: body for role, body in (("actor", actor_body), ("critic", critic_body)) if body is not None}
        changes |= {f"{role}_body": FROM_PYTHON for role in bodies}
        plan = params if isinstance(params, Plan) else make_plan(params, env, changes)
        plan.spaces.check_sizes(obs_dim, act_dim)
        self._run = RunState(plan, eager, bodies)
        self._is_evaluate, self._quiet = is_evaluate, quiet
        self._home: Home | None = None
        if train_history_path is not False:
            self._home = Home(RunFolder.of(Path(train_history_path or "runs"), plan.config))
        if is_evaluate:
            if not self._home or not plan.is_named:
                raise InputError("is_evaluate=True needs a saved run. Name it with EXP_NAME and train_history_path.")
            self._run.load_weights(RunFolder.find(self._home.folder.path))

    @classmethod
    def resume(
        cls,
        run: str | os.PathLike[str],
        env: Any = None,
        *,
        checkpoint: str | None = None,
        changes: Mapping[str, Any] | None = None,
        actor_body: Any = None,
        critic_body: Any = None,
        eager: bool = False,
        quiet: bool = False,
    ) -> "Agent":
        """The agent of a run folder, at its latest checkpoint or a named one. `train` goes on from there."""
        plan, home, state = prepare_resume(run, env, checkpoint, changes or {}, open_console(quiet).warn)
        agent = cls(plan, actor_body=actor_body, critic_body=critic_body, eager=eager, quiet=quiet)
        agent._home = home
        if state:
            agent._run.set_state(state)
        return agent

    def test(self, episodes: int = 5, *, render: bool = True) -> Results:
        """Play the saved policy, in a window or into a video, as `evaluate.py` does."""
        folder = self.run_dir
        if folder and self._home and (self._home.is_started or not self._run.counters.iterations):
            policy = load_policy(folder)
        else:
            folder, policy = None, self._run.learner.policy()
        viewing = Viewing(episodes, render=render)
        return watch(policy, self._run.plan.source, viewing, folder, open_console(self._quiet).say)

    def get_state(self) -> State:
        """The whole agent, as nested dicts and lists of arrays and numbers."""
        return self._run.get_state() | {"history": self._run.history.get_state()}

    def set_state(self, state: State) -> None:
        self._run.set_state(state)
        self._run.history.set_state(state["history"])
        if self._home:  # What the folder holds is no longer this agent's past.
            self._home = Home(self._home.folder)

    @property
    def config(self) -> Config:
        return self._run.plan.config

    @property
    def run_dir(self) -> Path | None:
        return self._home.folder.path if self._home else None

    @property
    def actor(self) -> "Actor":
        return self._run.learner.actor

    @property
    def critic(self) -> "Critic":
        return self._run.learner.critic

    @property
    def score_history(self) -> list[float]:
        return self._run.history.scores.values

    @property
    def actor_loss_history(self) -> list[float]:
        return self._run.history.actor_losses.values

    @property
    def critic_loss_history(self) -> list[float]:
        return self._run.history.critic_losses.values

    @property
    def statistics(self) -> dict[str, Any]:
        """The counts so far, the recent step rate, and moving averages of the score and the losses."""
        counters, history = self._run.counters, self._run.history
        return {
            "iterations": counters.iterations,
            "episodes": counters.episodes,
            "steps": counters.steps,
            "steps_per_second": self._run.pace.rate,
            "score": history.scores.moving_average(),
            "actor_loss": history.actor_losses.moving_average(),
            "critic_loss": history.critic_losses.moving_average(),
        }
