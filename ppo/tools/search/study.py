"""A search's settings, and the Optuna study that stores its trials."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ppo.base import InputError, require
from ppo.config import Config
from ppo.tools.search.ranges import Ranges

if TYPE_CHECKING:
    from optuna import Study

FORMAT_VERSION = 1

RANDOM_TRIALS = 6
"""How many trials are drawn at random, before the sampler starts to favour what has scored well."""


@dataclass(frozen=True)
class Search:
    """All that a process needs to run a trial of one search."""

    base: Config
    """The params that every trial starts from."""
    ranges: Ranges
    seeds: int
    """Every trial trains on the seeds from 1 to this one."""
    storage_url: str
    """The database that holds the study."""
    study_name: str
    out: Path
    """The search's folder."""

    def open_study(self) -> "Study":
        """Load the study from its database, or create it there."""
        optuna = require("optuna", "search")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # The "constant liar" keeps trials that run at the same time from trying the same values.
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, constant_liar=True)
        return optuna.create_study(
            storage=self.storage_url,
            study_name=self.study_name,
            direction="maximize",
            load_if_exists=True,
            sampler=sampler,
        )


def record_settings(study: "Study", search: Search) -> None:
    """Store the search's settings in its study. Raises `InputError` if the study was started with other ones."""
    settings = {"format version": FORMAT_VERSION, "SEARCH": search.ranges, "--seeds": search.seeds}
    settings |= search.base.as_params()
    stored = study.user_attrs.get("setting", settings)  # A new study has none, and so cannot differ.
    differing = [key for key, value in stored.items() if settings.get(key) != value]
    if differing:
        raise InputError(
            f"the study in {search.out} was started with other {', '.join(differing)}. Choose another --out."
        )
    study.set_user_attr("setting", settings)


def requeue_killed_trials(study: "Study") -> None:
    """Mark as failed each trial that a kill left running, and queue its values to be tried again."""
    optuna = require("optuna", "search")
    for trial in study.trials:
        if trial.state.name == "RUNNING":
            study.tell(trial.number, state=optuna.trial.TrialState.FAIL)
            study.enqueue_trial(trial.params)


def count_ended_trials(study: "Study") -> int:
    """How many trials have ended with a score or been pruned. One that a kill cut short does not count."""
    return sum(trial.state.name in ("COMPLETE", "PRUNED") for trial in study.trials)
