"""One trial of a search: choose values, train with them on each seed, and stop early if they are behind.

Chosen values go by field: a key's name in `Config`, such as `actor_lr`, or a dotted name for an entry in one, such as
`env_kwargs.g`.
"""

from collections.abc import Mapping
from statistics import fmean, median
from typing import TYPE_CHECKING, Any

import filelock

from ppo.base import InputError, RunError, require
from ppo.config import Config, key_of
from ppo.run.planning import make_plan
from ppo.tools.search.ranges import suggest, with_chosen
from ppo.tools.search.study import Search

if TYPE_CHECKING:
    from optuna import Study, Trial

STAGES_PER_RUN = 4
"""A trial reports its score this many times in each seed's run. Its stages are numbered on through all its runs."""

FIRST_JUDGED_STAGE = STAGES_PER_RUN // 2
"""A slow starter may still win, so no trial is pruned before half of its first run."""

TRIALS_BEFORE_PRUNING = 4
"""How many finished trials it takes for their median to judge another."""

FINAL_EPISODES = 10
"""How many episodes a run's final policy is scored on."""


def run_trial(search: Search, ticket: str) -> str:
    """Run the study's next trial, store its outcome there, and return a line about it. This runs in a child process.

    The `ticket` is stored with the trial, so that the parent can find the trial if this process dies.
    """
    optuna = require("optuna", "search")
    study = search.open_study()
    with filelock.FileLock(search.out / ".asking"):  # On SQLite, two processes could both claim one waiting trial.
        trial = study.ask()
    trial.set_user_attr("ticket", ticket)
    chosen = suggest(trial, search.ranges)
    trial.set_user_attr("chosen", chosen)

    try:
        score = _train_and_score(search, trial, chosen)
        finished = study.tell(trial, score)
        outcome = f"score {finished.value:,.2f}"
    except optuna.TrialPruned:
        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        outcome = "pruned"
    except (InputError, RunError) as error:  # Params that diverge or clash are merely bad ones.
        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        outcome = f"failed, and pruned: {error}"
    return f"Trial {trial.number}: {outcome}  {_as_text(chosen)}"


def is_behind(study: "Study", stage: int, score: float) -> bool:
    """Whether a score is below the median of those that the finished trials had at this stage.

    Optuna's own pruner judges a trial by its best report so far, and so would spare one that has collapsed.
    """
    rival_scores = []
    for trial in study.trials:
        if trial.state.name == "COMPLETE" and stage in trial.intermediate_values:
            rival_scores.append(trial.intermediate_values[stage])
    if stage < FIRST_JUDGED_STAGE or len(rival_scores) < TRIALS_BEFORE_PRUNING:
        return False
    return score < median(rival_scores)


class _Pruner:
    """Follows a trial's runs, one seed after another, and ends the trial if it falls behind."""

    def __init__(self, trial: "Trial", steps_per_run: int, runs: int) -> None:
        self.final_scores: list[float] = []
        """The score of each run that has finished."""
        self._trial = trial
        self._steps_per_run = steps_per_run
        self._last_stage = STAGES_PER_RUN * runs
        self._reported_stages: set[int] = set()

    def on_iteration(self, statistics: Mapping[str, Any]) -> None:
        """Report the trial's score if this iteration ends a stage. Raises `TrialPruned` if that score is behind.

        That score is the mean over the finished runs and this one, whose own is None until an episode has ended.
        """
        stages_of_this_run = STAGES_PER_RUN * statistics["steps"] // self._steps_per_run
        stage = STAGES_PER_RUN * len(self.final_scores) + stages_of_this_run
        if stages_of_this_run == 0 or stage in self._reported_stages or statistics["score"] is None:
            return
        self._reported_stages.add(stage)

        score_so_far = fmean([*self.final_scores, statistics["score"]])
        self._trial.report(score_so_far, stage)
        # At the last stage all the training is done, so pruning would save nothing.
        if stage < self._last_stage and is_behind(self._trial.study, stage, score_so_far):
            raise require("optuna", "search").TrialPruned


def _train_and_score(search: Search, trial: "Trial", chosen: Mapping[str, Any]) -> float:
    """Train with the `chosen` values on each seed. Returns the mean of the final policies' deterministic scores."""
    from ppo.agent import Agent

    config = _trial_config(search.base, chosen)
    pruner = _Pruner(trial, steps_per_run=config.planned_steps, runs=search.seeds)
    for seed in range(1, search.seeds + 1):
        agent = Agent(config.changed({"seed": seed}), train_history_path=False, quiet=True)
        agent.train(pruner.on_iteration)
        results = agent.test(FINAL_EPISODES, render=False)
        pruner.final_scores.append(results["mean"])
    return fmean(pruner.final_scores)


def _trial_config(base: Config, chosen: Mapping[str, Any]) -> Config:
    """The `base` params with the `chosen` values, no evaluations, and no workers unless they are given or needed."""
    # Some keys default to a schedule: ACTOR_LR falls to 0 during the run. A chosen number then replaces only the value
    # that it starts from. Defaults depend on the task, so they are read from a plan, which has them filled in.
    planned = with_chosen(make_plan(base).config, chosen)
    # A dotted name is no attribute of the config, so it keeps its chosen value as it is.
    changes = {field: getattr(planned, field, value) for field, value in chosen.items()}
    # From `base`: in `planned` every default would count as given, and stop following the chosen values.
    config = base.changed(changes | {"eval_every": 0})

    # Workers that run ahead of the learner, or on a Ray cluster, cannot be done without.
    needs_workers = config.max_policy_lag or config.ray_address
    if needs_workers or "num_workers" in config.given():
        return config
    return config.changed({"num_workers": 0})  # The trials fill the cores.


def _as_text(chosen: Mapping[str, Any]) -> str:
    """Values by field as `KEY=value KEY=value`, with floats cut to three digits."""
    assignments = []
    for field, value in chosen.items():
        text = f"{value:.3g}" if type(value) is float else str(value)
        assignments.append(f"{key_of(field)}={text}")
    return " ".join(assignments)
