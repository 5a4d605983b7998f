"""Run a search from start to end: read its params, run the missing trials side by side, and write the best params.

A field is a key's name in `Config`, such as `actor_lr`. `make_plan` checks params against their task, and fills in the
defaults for it. A config's `given()` has only the params that were set.
"""

import json
import os
import uuid
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ppo.base import InputError, Interrupts, RunError, require
from ppo.base.processes import CrashError, Process, side_by_side
from ppo.base.texts import split_file_name, texts_in
from ppo.config import Config, Is, fields_that, key_of
from ppo.config.files import find_params, read_params
from ppo.run.planning import load_config, make_plan
from ppo.storage import RunFolder, lock, write_whole
from ppo.tools.search.ranges import read_ranges, with_chosen
from ppo.tools.search.study import Search, count_ended_trials, record_settings, requeue_killed_trials
from ppo.tools.search.trial import run_trial

if TYPE_CHECKING:
    from optuna import Study

TRIALS_PER_PROCESS = 8
"""Compiled programs are never freed, so a process is replaced after this many trials."""


def search(
    params: str, changes: Mapping[str, Any], out: Path | None, trials: int, seeds: int, jobs: int, storage: str | None
) -> None:
    """Run the study in the folder `out` until it has `trials` trials, and write its best params there.

    Each trial trains on `seeds` seeds, and `jobs` run at once. `storage` is a database's URL, in place of SQLite.
    """
    plan = _plan_search(find_params(params), changes, out=out, seeds=seeds, storage=storage)
    best_path = plan.out / "best.json"
    with lock(plan.out, "another search", "--out"), Interrupts():
        study = _open_study(plan)
        record_settings(study, plan)
        requeue_killed_trials(study)
        done = count_ended_trials(study)
        keys = ", ".join(key_of(field) for field in plan.ranges)
        print(f"Searching {keys} in {plan.out}: {done} of {trials} trials done.", flush=True)

        _run_trials(plan, study, count=trials - done, jobs=jobs)
        text = json.dumps(_best_params(plan, study), indent=2)
        write_whole(best_path, f"{text}\n".encode())
    print(f"Best: trial {study.best_trial.number}, score {study.best_value:,.2f}. Wrote {best_path}")


def _plan_search(path: Path, changes: Mapping[str, Any], out: Path | None, seeds: int, storage: str | None) -> Search:
    """Read and check the params file at `path`, with the `changes` over it, and make the search's folder."""
    params = read_params(path)
    search_keys = [key for key in params if key.strip().lower() == "search"]
    if len(search_keys) > 1:
        raise InputError(f"{path}: SEARCH is given twice. Keep one.")
    given_ranges = params.pop(search_keys[0]) if search_keys else None
    base = _base_config(load_config(params, changes)[0], params_folder=path.parent)
    ranges = read_ranges(given_ranges, make_plan(base).config)

    if out is None:
        task_folder = RunFolder.of(Path("runs"), base).path.parent
        out = task_folder / f"search-{base.exp_name or path.stem}"
    sqlalchemy = require("sqlalchemy", "search")
    out.mkdir(parents=True, exist_ok=True)
    if storage:
        storage_url = storage
        study_name = out.resolve().name  # The user's database may hold several studies.
    else:
        database = out.resolve() / "study.db"
        storage_url = sqlalchemy.URL.create("sqlite", database=str(database)).render_as_string()
        study_name = "search"
    return Search(
        base=base.changed({"exp_name": None}),
        ranges=ranges,
        seeds=seeds,
        storage_url=storage_url,
        study_name=study_name,
        out=out,
    )


def _base_config(config: Config, params_folder: Path) -> Config:
    """The params that every trial starts from: the user's, with no seed, full paths, and a budget in steps."""
    planned = make_plan(config, beside=params_folder).config
    if config.score_threshold is not None:
        raise InputError("SCORE_THRESHOLD would give trials different budgets. Add --set SCORE_THRESHOLD=null")
    params = {field: value for field, value in config.given().items() if field not in ("num_iterations", "seed")}

    # A trial does not know where the params file was. The planned params name each file by its full path.
    for field in fields_that(Is.CODE | Is.PATH | Is.SUBJECT):
        if getattr(config, field):
            params[field] = getattr(planned, field)
    # The environment's arguments stay as the user wrote them, unless one names a file that a trial would not find.
    if not params_folder.samefile(Path.cwd()):
        for field in ("env_kwargs", "eval_env_kwargs"):
            if _names_a_file_in(params_folder, getattr(config, field)):
                params[field] = getattr(planned, field)

    params["total_steps"] = planned.planned_steps
    return Config(**params)


def _names_a_file_in(folder: Path, arguments: Mapping[str, Any]) -> bool:
    """Whether any text among the arguments, such as `arm.urdf` or `terms.py:reward`, leads from `folder` to a file."""
    file_names = [split_file_name(text)[0] for text in texts_in(arguments)]
    return any(os.path.isfile(folder / file_name) for file_name in file_names)


def _open_study(plan: Search) -> "Study":
    """Open the search's study. A fault of its database, or a missing driver, becomes an `InputError`."""
    sqlalchemy = require("sqlalchemy", "search")
    try:
        return plan.open_study()
    except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot open the study: {cause}. Check --out and --storage.") from None


def _run_trials(plan: Search, study: "Study", count: int, jobs: int) -> None:
    """Run `count` more trials in child processes, `jobs` at a time, and print a line about each."""

    def start_process(_ticket: str) -> Process:
        return Process(lambda: partial(run_trial, plan))

    # A child takes whichever trial is next, and marks it with its ticket.
    tickets = [uuid.uuid4().hex for _ in range(count)]
    futures = side_by_side(start_process, tickets, at_once=jobs, calls_each=TRIALS_PER_PROCESS)
    with closing(futures):
        try:
            for ticket, future in zip(tickets, futures, strict=True):
                try:
                    print(future.result(), flush=True)
                except CrashError as error:
                    _prune_crashed_trial(study, ticket, error)
        except KeyboardInterrupt:
            print("Interrupted. The same command goes on with the study.")
            raise


def _prune_crashed_trial(study: "Study", ticket: str, error: CrashError) -> None:
    """End the trial with this ticket, whose process died. It is not tried again, since its params may be the cause."""
    optuna = require("optuna", "search")
    for trial in study.trials:
        if trial.user_attrs.get("ticket") == ticket:
            study.tell(trial.number, state=optuna.trial.TrialState.PRUNED, skip_if_finished=True)
            cause = str(error).splitlines()[-1]
            print(f"Trial {trial.number}: failed: {cause}", flush=True)
            return
    raise RunError(f"a trial's process died. The same command goes on with the study.\n{error}")


def _best_params(plan: Search, study: "Study") -> dict[str, Any]:
    """The best trial's value for each key that the user gave or had searched. Raises `RunError` if none finished."""
    if not any(trial.state.name == "COMPLETE" for trial in study.trials):
        raise RunError("no trial finished; the causes are above.")
    best = with_chosen(make_plan(plan.base).config, study.best_trial.user_attrs["chosen"])
    given_keys = {key_of(field) for field in plan.base.given()} - {"EXP_NAME", "SEED"}
    # A search of one entry, such as ENV_KWARGS.g, changes the key that holds it.
    searched_keys = {key_of(field.partition(".")[0]) for field in plan.ranges}
    return {key: value for key, value in best.as_params().items() if key in given_keys | searched_keys}
