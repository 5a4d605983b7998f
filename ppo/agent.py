"""Proximal policy optimisation (Schulman et al. 2017, arXiv 1707.06347)."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ppo.base import InputError, Location, Snapshot, expanded
from ppo.config import FROM_PYTHON, Config
from ppo.config.given import Params
from ppo.memory import Rollout
from ppo.playing import Results, Viewing, watch
from ppo.policy import Contract, Policy
from ppo.reporting.console import Console, in_notebook, open_console
from ppo.run.envs import Envs
from ppo.run.home import Home
from ppo.run.listeners import Listeners
from ppo.run.planning import Plan, fitted_to_policy, make_plan, prepare_resume
from ppo.run.run import Run
from ppo.run.session import Session
from ppo.run.warm_start import fitted_to_stored_run, load_weights
from ppo.storage import RunFolder, load_policy

if TYPE_CHECKING:
    from ppo.networks import Actor, Critic

SCORE_SMOOTHING = 0.99
LOSS_SMOOTHING = 0.9
"""In the moving averages of `Agent.statistics`, how much of the old value stays at each episode or iteration."""


class Agent:
    """Trains a policy, and shows it. `docs/python.md` describes the arguments."""

    def train(self, callback: Callable[[dict[str, Any]], bool | None] | None = None) -> None:
        """Collect, update and record, until the run is finished or `callback(statistics)` returns a true value."""
        if self._is_evaluate:
            raise InputError("this Agent was made with is_evaluate=True. Make one without it to train.")
        with self._new_session(callback).opened() as session:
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
        params: Params | Plan | None = None,
        env: Any = None,
        obs_dim: int | None = None,
        act_dim: int | None = None,
        score_thresh: float | None = None,
        is_evaluate: bool = False,
        plot_interval: int | None = None,
        train_history_path: Location | Literal[False] | None = None,
        *,
        eval_env: Any = None,
        baseline: Any = None,
        actor_body: Any = None,
        critic_body: Any = None,
        eager: bool = False,
        quiet: bool = False,
    ) -> None:
        """Plan a run. Nothing is written before `train`. Raises `InputError` for bad params.

        `env`, an environment or a function that makes one, takes the place of `ENV_ID`'s. `obs_dim` and `act_dim` are
        only checked against the task. `score_thresh` and `plot_interval` override their params. `is_evaluate` loads the
        saved run `EXP_NAME`, to test and not to train. `train_history_path` replaces `runs/`, and False writes nothing.
        `eval_env` is another environment for the evaluations, and `baseline` a rule or a policy to compare with.
        The bodies are the user's own Keras networks. `eager` runs without XLA, for debugging.
        """
        bodies = _without_nones(actor=actor_body, critic=critic_body)
        changes = _without_nones(score_threshold=score_thresh, plot_interval=plot_interval)
        changes |= {f"{role}_body": FROM_PYTHON for role in bodies}
        if baseline is not None:
            changes["baseline"] = FROM_PYTHON
        if isinstance(params, Plan):
            plan = params
        else:
            plan = make_plan({} if params is None else params, env, changes, eval_env=eval_env, baseline=baseline)
        plan.spaces.check_sizes(obs_dim, act_dim)

        self._home: Home | None = None
        if train_history_path is not False:
            self._home = Home(RunFolder.of(Path(train_history_path or "runs"), plan.config))
        self._run = Run(plan, eager, bodies)
        self._listeners = Listeners(self._run)
        self._is_evaluate = is_evaluate
        self._quiet = quiet
        self._resumed_policy: Policy | None = None
        """The policy of the checkpoint that was resumed, until training goes on."""
        self.envs = Envs(self._run, Console())
        if is_evaluate:
            self._load_saved_run()

    @classmethod
    def resume(
        cls,
        run: Location,
        env: Any = None,
        *,
        checkpoint: str | None = None,
        changes: Mapping[str, Any] | None = None,
        eval_env: Any = None,
        baseline: Any = None,
        actor_body: Any = None,
        critic_body: Any = None,
        eager: bool = False,
        quiet: bool = False,
    ) -> "Agent":
        """The agent of a run folder, at its latest checkpoint or a named one. `train` goes on from there."""
        changes = dict(changes or {})
        if baseline is not None:
            changes["baseline"] = FROM_PYTHON
        resume = prepare_resume(run, env, checkpoint, changes, open_console(quiet).warn, eval_env, baseline)
        agent = cls(resume.plan, actor_body=actor_body, critic_body=critic_body, eager=eager, quiet=quiet)
        agent._home = Home.of_resume(resume)
        if resume.snapshot:
            agent._listeners.restore(resume.snapshot)  # This restores the run too.
            agent._home.recall(agent._run.history)
            agent._resumed_policy = Policy.from_snapshot(resume.snapshot["policy"])
        return agent

    def test(
        self, episodes: int | None = None, *, render: bool = True, env: Any = None, trace: Location | None = None
    ) -> Results:
        """Play this agent's policy, in a window or into a video, as `evaluate.py` does.

        `env` takes the place of the evaluations' environment. `trace` names a CSV file for every step.
        """
        policy, folder = self._policy_to_test()
        viewing = Viewing(episodes, render=render, trace=None if trace is None else expanded(trace))
        if in_notebook():
            notebook = open_console(quiet=False)
            viewing = replace(viewing, on_video=notebook.show_video, on_picture=notebook.show_plot)
        plan = fitted_to_policy(self._run.plan, policy.contract)
        if env is not None:
            plan = replace(plan, eval_env=env)
        return watch(policy, plan.evaluation_source, viewing, folder, open_console(self._quiet).say)

    def get_state(self) -> Snapshot:
        """The whole agent, as nested dicts and lists of arrays and numbers."""
        self._run.prepare()
        return self._listeners.snapshot() | {"history": self._run.history.snapshot()}

    def set_state(self, state: Snapshot) -> None:
        """Become the agent that `get_state` gave this state. Further training goes into a new folder."""
        self._listeners.restore(state)  # This restores the run too.
        self._run.history.restore(state["history"])
        self._resumed_policy = None
        if self._home:  # The folder's logs and checkpoints do not lead to this state, so do not go on in it.
            self._home = Home(self._home.folder)

    @property
    def config(self) -> Config:
        """The params, with every default filled in."""
        return self._run.plan.config

    @property
    def contract(self) -> Contract:
        """What the policy depends on beside its spaces, such as a robot's joints and motors."""
        return self._run.plan.contract

    @property
    def run_dir(self) -> Path | None:
        """The run's folder. None if nothing is written."""
        return self._home.folder.path if self._home else None

    @property
    def actor(self) -> "Actor":
        """The Keras network that chooses actions."""
        return self._run.learner.actor

    @property
    def critic(self) -> "Critic":
        """The Keras network that estimates values."""
        return self._run.learner.critic

    @property
    def score_history(self) -> list[float]:
        """The score of each training episode so far."""
        return self._run.history.scores.values

    @property
    def actor_loss_history(self) -> list[float]:
        """The actor's mean loss in each iteration so far."""
        return self._run.history.actor_losses.values

    @property
    def critic_loss_history(self) -> list[float]:
        """The critic's mean loss in each iteration so far."""
        return self._run.history.critic_losses.values

    @property
    def statistics(self) -> dict[str, Any]:
        """The counts so far, the step rate, moving averages of the score and the losses, and each log's last row."""
        counters = self._run.counters
        history = self._run.history
        return history.latest_rows() | {
            "iterations": counters.iterations,
            "episodes": counters.episodes,
            "steps": counters.steps,
            "steps_per_second": self._listeners.progress.pace.rate,
            "score": history.scores.moving_average(SCORE_SMOOTHING),
            "actor_loss": history.actor_losses.moving_average(LOSS_SMOOTHING),
            "critic_loss": history.critic_losses.moving_average(LOSS_SMOOTHING),
        }

    def _new_session(self, callback: Callable[[dict[str, Any]], bool | None] | None) -> Session:
        """The session for one call of `train`. From here on, a resumed checkpoint's policy is no longer the latest."""
        self._resumed_policy = None
        with_statistics = (lambda: callback(self.statistics)) if callback else None
        return Session(self._run, self._listeners, self._home, open_console(self._quiet), self.envs, with_statistics)

    def _load_saved_run(self) -> None:
        """For `is_evaluate`: take the weights of the saved run that has this agent's name."""
        run = self._run
        if not self._home or not run.plan.is_named:
            raise InputError("is_evaluate=True needs a saved run. Name it with EXP_NAME and train_history_path.")
        folder = RunFolder.find(self._home.folder.path)
        run.is_pretraining_due = False
        run.plan = fitted_to_stored_run(run.plan, folder)
        load_weights(run.learner, folder)

    def _policy_to_test(self) -> tuple[Policy, Path | None]:
        """This agent's policy, and the run's folder if that is where it is saved.

        That is the policy of a checkpoint that was just resumed, or else the one in the folder, or else the actor in
        memory, as when nothing is written or after `set_state`.
        """
        if self._resumed_policy:
            return self._resumed_policy, self.run_dir
        # An agent that has not trained stands for the saved run of its name.
        if self._home and (self._home.is_started or not self._run.counters.iterations):
            return load_policy(self._home.folder.path), self._home.folder.path
        self._run.prepare()
        return self._run.policy(), None


def _without_nones(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
