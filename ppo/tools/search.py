"""Search for better params with Optuna, in a study that survives a kill."""

import json
import os
import uuid
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import filelock

from ppo.base import InputError, Interrupts, RunError, require
from ppo.base.processes import CrashError, Process, side_by_side
from ppo.base.texts import split_file_name, texts_in
from ppo.config import Config, Is, fields_that, key_of
from ppo.config.files import find_params, read_params
from ppo.run.planning import load_config, make_plan
from ppo.storage import RunFolder, lock, write_whole
from ppo.tools.search_space import Space, applied, read_space, suggest

FORMAT_VERSION = 1
REPORTS_PER_RUN = 4
FINAL_EPISODES = 10
TRIALS_BEFORE_PRUNING = 4
TRIALS_PER_PROCESS = 8
"""Compiled programs are never freed, so a process is replaced after this many."""


@dataclass(frozen=True)
class Search:
    base: Config
    space: Space
    seeds: int
    """Every trial trains on the seeds 1 to this."""
    storage: str
    name: str
    out: Path

    def open_study(self) -> Any:
        optuna = require("optuna", "search")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            storage=self.storage,
            study_name=self.name,
            direction="maximize",
            load_if_exists=True,
            sampler=optuna.samplers.TPESampler(n_startup_trials=6, constant_liar=True),
        )


def search(
    params: str, changes: Mapping[str, Any], out: Path | None, trials: int, seeds: int, jobs: int, storage: str | None
) -> None:
    """Run the study in `out` until it has `trials` trials, and write its best params there."""
    path = find_params(params)
    base, ranges = _read(path, changes)
    space = read_space(ranges, make_plan(base).config)
    out = out or RunFolder.of(Path("runs"), base).path.parent / f"search-{base.exp_name or path.stem}"
    sqlalchemy = require("sqlalchemy", "search")
    out.mkdir(parents=True, exist_ok=True)
    url = storage or sqlalchemy.URL.create("sqlite", database=str(out.resolve() / "study.db")).render_as_string()
    plan = Search(base.changed({"exp_name": None}), space, seeds, url, out.resolve().name if storage else "search", out)

    with lock(out, "another search", "--out"), Interrupts():
        try:
            study = plan.open_study()
        except (sqlalchemy.exc.SQLAlchemyError, ImportError) as error:
            raise InputError(
                f"cannot open the study: {str(error).splitlines()[0]}. Check --out and --storage."
            ) from None
        _check_same(study, plan, out)
        done = _take_up(study)
        print(f"Searching {', '.join(map(key_of, space))} in {out}: {done} of {trials} trials done.", flush=True)
        _run_trials(plan, study, trials - done, jobs)
        if not any(trial.state.name == "COMPLETE" for trial in study.trials):
            raise RunError("no trial finished; the causes are above.")
        best = applied(make_plan(plan.base).config, study.best_trial.user_attrs["chosen"]).as_params()
        keys = {key_of(name) for name in (*base.given(), *space)} - {"EXP_NAME", "SEED"}
        text = json.dumps({key: value for key, value in best.items() if key in keys}, indent=2)
        write_whole(out / "best.json", f"{text}\n".encode())
    print(f"Best: trial {study.best_trial.number}, score {study.best_value:,.2f}. Wrote {out / 'best.json'}")


def _read(path: Path, changes: Mapping[str, Any]) -> tuple[Config, Any]:
    """The params with their files' paths in full and their budget in steps, and the ranges."""
    in_file = read_params(path)
    ranges = [in_file.pop(key) for key in list(in_file) if key.strip().lower() == "search"]
    if len(ranges) > 1:
        raise InputError(f"{path}: SEARCH is given twice. Keep one.")
    config = load_config(in_file, changes)[0]
    resolved = make_plan(config, beside=path.parent).config
    if config.score_threshold is not None:
        raise InputError("SCORE_THRESHOLD would give trials different budgets. Add --set SCORE_THRESHOLD=null")
    fixed = {name: getattr(resolved, name) for name in fields_that(Is.CODE | Is.PATH) if getattr(config, name)}
    for name in ("env_kwargs", "eval_env_kwargs"):  # A trial does not know where the params file was.
        files = [path.parent / split_file_name(text)[0] for text in texts_in(getattr(config, name))]
        if not path.parent.samefile(Path.cwd()) and any(map(os.path.isfile, files)):
            fixed[name] = getattr(resolved, name)
    fixed["total_steps"] = resolved.planned_steps
    given = {name: value for name, value in config.given().items() if name not in ("num_iterations", "seed")}
    return Config(**given | fixed), next(iter(ranges), None)


def _check_same(study: Any, plan: Search, out: Path) -> None:
    setting = {"format version": FORMAT_VERSION, "SEARCH": plan.space, "--seeds": plan.seeds} | plan.base.as_params()
    stored = study.user_attrs.get("setting", setting)
    if differing := [key for key, value in stored.items() if setting.get(key) != value]:
        raise InputError(f"the study in {out} was started with other {', '.join(differing)}. Choose another --out.")
    study.set_user_attr("setting", setting)


def _take_up(study: Any) -> int:
    """Queue again the trials that a kill cut short. Returns how many ran to their end."""
    failed = require("optuna", "search").trial.TrialState.FAIL
    for trial in study.trials:
        if trial.state.name == "RUNNING":
            study.tell(trial.number, state=failed)
            study.enqueue_trial(trial.params)
    return sum(trial.state.name in ("COMPLETE", "PRUNED") for trial in study.trials)


def _run_trials(plan: Search, study: Any, count: int, jobs: int) -> None:
    tickets = [uuid.uuid4().hex for _ in range(count)]
    trials = side_by_side(lambda _: Process(lambda: partial(_run_trial, plan)), tickets, jobs, TRIALS_PER_PROCESS)
    with closing(trials):
        try:
            for ticket, trial in zip(tickets, trials, strict=True):
                try:
                    print(trial.result(), flush=True)
                except CrashError as error:
                    _give_up(study, ticket, error)
        except KeyboardInterrupt:
            print("Interrupted. The same command goes on with the study.")
            raise


def _give_up(study: Any, ticket: str, error: CrashError) -> None:
    """A trial whose process died is not tried again, since its params may be the cause."""
    trial = next((one for one in study.trials if one.user_attrs.get("ticket") == ticket), None)
    if trial is None:
        raise RunError(f"a trial's process died. The same command goes on with the study.\n{error}")
    study.tell(trial.number, state=require("optuna", "search").trial.TrialState.PRUNED, skip_if_finished=True)
    print(f"Trial {trial.number}: failed: {str(error).splitlines()[-1]}", flush=True)


def _run_trial(plan: Search, ticket: str) -> str:
    optuna, study = require("optuna", "search"), plan.open_study()
    with filelock.FileLock(plan.out / ".asking"):  # On SQLite, two processes could both claim one waiting trial.
        trial = study.ask()
    trial.set_user_attr("ticket", ticket)
    trial.set_user_attr("chosen", chosen := suggest(trial, plan.space))
    try:
        outcome = f"score {study.tell(trial, _score(plan, trial, chosen)).value:,.2f}"
    except (optuna.TrialPruned, InputError, RunError) as error:  # Params that diverge or clash are merely bad ones.
        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        outcome = f"failed, and pruned: {error}" if str(error) else "pruned"
    shown = (f"{key_of(name)}={format(value, '.3g' if type(value) is float else '')}" for name, value in chosen.items())
    return f"Trial {trial.number}: {outcome}  {' '.join(shown)}"


def is_behind(study: Any, step: int, score: float) -> bool:
    """Whether the score is below the finished trials' median at this step.

    Optuna's own pruner judges a trial by its best report so far, and so would spare one that has collapsed.
    """
    finished = [trial.intermediate_values for trial in study.trials if trial.state.name == "COMPLETE"]
    earlier = [reports[step] for reports in finished if step in reports]
    # A slow starter may still win, so none is judged before half of its first run.
    return step >= REPORTS_PER_RUN // 2 and len(earlier) >= TRIALS_BEFORE_PRUNING and score < median(earlier)


def _score(plan: Search, trial: Any, chosen: Mapping[str, Any]) -> float:
    """The mean, over the seeds, of the final policy's deterministic return."""
    from ppo.agent import Agent

    resolved = applied(make_plan(plan.base).config, chosen)
    config = plan.base.changed({name: getattr(resolved, name, chosen[name]) for name in chosen} | {"eval_every": 0})
    if not (config.max_policy_lag or config.ray_address):  # The trials fill the cores.
        config = config.changed({"num_workers": config.given().get("num_workers", 0)})
    finals: list[float] = []
    reported: set[int] = set()

    def judge(statistics: Mapping[str, Any]) -> None:
        step = REPORTS_PER_RUN * len(finals) + REPORTS_PER_RUN * statistics["steps"] // config.planned_steps
        if step not in reported and step > REPORTS_PER_RUN * len(finals) and statistics["score"] is not None:
            reported.add(step)
            trial.report(score := fmean([*finals, statistics["score"]]), step)
            if step < REPORTS_PER_RUN * plan.seeds and is_behind(trial.study, step, score):
                raise require("optuna", "search").TrialPruned

    for seed in range(1, plan.seeds + 1):
        agent = Agent(config.changed({"seed": seed}), train_history_path=False, quiet=True)
        agent.train(judge)
        finals.append(agent.test(FINAL_EPISODES, render=False)["mean"])
    return fmean(finals)
