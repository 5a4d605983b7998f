"""Proximal policy optimisation (Schulman et al. 2017, arXiv 1707.06347)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ppo.base import InputError, Location, Snapshot
from ppo.config import FROM_PYTHON, Config
from ppo.config.given import Params
from ppo.memory import Rollout
from ppo.playing import Results, Viewing, watch
from ppo.policy import Policy
from ppo.reporting.console import Console, in_notebook, open_console
from ppo.run.envs import Envs
from ppo.run.home import Home
from ppo.run.plan import Plan
from ppo.run.planning import make_plan
from ppo.run.resuming import prepare_resume
from ppo.run.run import Run
from ppo.run.session import Session
from ppo.storage import RunFolder, load_policy

if TYPE_CHECKING:
    from ppo.networks import Actor, Critic


class Agent:
    """Trains a policy, and shows it. `docs/python.md` describes the arguments."""

    _chosen: Policy | None
    """The policy of the checkpoint that was resumed, until training goes on."""

    def train(self, callback: Callable[[dict[str, Any]], bool | None] | None = None) -> None:
        """Collect, update and record, until the run is finished or `callback(statistics)` returns a true value."""
        if self._is_evaluate:
            raise InputError("this Agent was made with is_evaluate=True. Make one without it to train.")
        self._chosen = None
        call_back = (lambda: callback(self.statistics)) if callback else None
        with Session(self._run, self._home, open_console(self._quiet), self.envs, call_back).opened() as session:
            while not self._run.is_finished:
                rollout = session.collect()
                figures = self._update(rollout)
                session.record(rollout, figures)
                del rollout  # Or it would stay in memory beside the next.
                if session.ask_callback():
                    break

    def _update(self, rollout: Rollout) -> dict[str, float]:
        """The second half of the paper's Algorithm 1. Returns the figures for the loss log."""
        from ppo.losses import clipped_surrogate, policy_gradient  # Imported late, because it loads TensorFlow.

        config = self.config
        surrogate = clipped_surrogate if config.loss == "clipped" else policy_gradient
        update = self._run.begin_update(rollout)
        epochs_at_once = update.epochs_at_once  # All in one XLA call, unless something has to happen between them.
        for epoch in range(0, config.num_train_epochs, epochs_at_once):
            if epoch == 0 or config.recompute_advantages:
                update.estimate_advantages()
            minibatches = update.shuffled_minibatches(epochs_at_once)
            losses = update.take_gradient_steps(surrogate, minibatches)
            if config.target_kl and losses.approx_kl > config.target_kl:
                break
        return update.finish()

    def __init__(
        self,
        params: Params | Plan,
        env: Any = None,
        obs_dim: int | None = None,
        act_dim: int | None = None,
        score_thresh: float | None = None,
        is_evaluate: bool = False,
        plot_interval: int | None = None,
        train_history_path: Location | Literal[False] | None = None,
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
        self._run = Run(plan, eager, bodies)
        self.envs = Envs(self._run, Console())
        self._is_evaluate, self._quiet = is_evaluate, quiet
        self._home: Home | None = None
        self._chosen = None
        if train_history_path is not False:
            self._home = Home(RunFolder.of(Path(train_history_path or "runs"), plan.config))
        if is_evaluate:
            if not self._home or not plan.is_named:
                raise InputError("is_evaluate=True needs a saved run. Name it with EXP_NAME and train_history_path.")
            self._run.load_weights(RunFolder.find(self._home.folder.path))

    @classmethod
    def resume(
        cls,
        run: Location,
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
        plan, home, snapshot = prepare_resume(run, env, checkpoint, changes or {}, open_console(quiet).warn)
        agent = cls(plan, actor_body=actor_body, critic_body=critic_body, eager=eager, quiet=quiet)
        agent._home = home
        if snapshot:
            agent._run.restore(snapshot)
            home.recall(agent._run.history)
            agent._chosen = Policy.from_snapshot(snapshot["policy"])
        return agent

    def test(self, episodes: int | None = None, *, render: bool = True) -> Results:
        """Play this agent's policy, in a window or into a video, as `evaluate.py` does."""
        folder = self.run_dir
        if self._chosen:
            policy = self._chosen
        elif folder and self._home and (self._home.is_started or not self._run.counters.iterations):
            policy = load_policy(folder)
        else:
            self._run.prepare()
            folder, policy = None, self._run.policy()
        viewing = Viewing(episodes, render=render, on_video=open_console(False).show_video if in_notebook() else None)
        plan = self._run.plan
        source = replace(plan, task_contract=policy.contract or plan.task_contract).evaluation_source
        return watch(policy, source, viewing, folder, open_console(self._quiet).say)

    def get_state(self) -> Snapshot:
        """The whole agent, as nested dicts and lists of arrays and numbers."""
        self._run.prepare()
        return self._run.snapshot() | {"history": self._run.history.snapshot()}

    def set_state(self, state: Snapshot) -> None:
        self._run.restore(state)
        self._chosen = None
        self._run.history.restore(state["history"])
        if self._home:  # The folder's logs and checkpoints do not lead to this state, so do not go on in it.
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
        """The counts so far, the step rate, moving averages of the score and the losses, and each log's last row."""
        counters, history = self._run.counters, self._run.history
        return history.latest_rows() | {
            "iterations": counters.iterations,
            "episodes": counters.episodes,
            "steps": counters.steps,
            "steps_per_second": self._run.pace.rate,
            "score": history.scores.moving_average(0.99),
            "actor_loss": history.actor_losses.moving_average(0.9),
            "critic_loss": history.critic_losses.moving_average(0.9),
        }
