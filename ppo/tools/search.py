"""Search for better params with Optuna, in a study that survives a kill."""

import json
import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ppo.config import Config
from ppo.config.files import find_params, read_params
from ppo.config.keys import key_of
from ppo.errors import InputError, RunError
from ppo.extras import require
from ppo.interrupts import Interrupts, follow_parent
from ppo.plan import load_config, make_plan
from ppo.storage.atomic import write_whole
from ppo.storage.locking import lock
from ppo.storage.run_folder import RunFolder
from ppo.tools.search_space import Space, applied, read_space, suggest

FORMAT_VERSION = 1
REPORTS_PER_RUN = 4
FINAL_EPISODES = 10
TRIALS_PER_PROCESS = 8
_WITH_PATHS = ("init_from", "pretrain_from", "wrappers", "actor_body", "critic_body")


@dataclass(frozen=True)
class Search:
    base: Config
    space: Space
    seeds: int
    """Every trial trains on the seeds 1 to this."""
    storage: str
    name: str

    def open_study(self) -> Any:
        optuna = require("optuna", "search")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        return optuna.create_study(
            storage=self.storage,
            study_name=self.name,
            direction="maximize",
            load_if_exists=True,
            sampler=optuna.samplers.TPESampler(n_startup_trials=6, constant_liar=True),
            # A slow starter may still win, so none is judged before half of its first run.
            pruner=optuna.pruners.MedianPruner(n_startup_trials=4, n_warmup_steps=REPORTS_PER_RUN // 2),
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
    plan = Search(base.changed({"exp_name": None}), space, seeds, url, out.resolve().name if storage else "search")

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
        # Compiled programs are never freed, so processes are retired after a few trials. Not by the
        # executor's own max_tasks_per_child: above 1, Python 3.11 then starts no successor, and hangs.
        for first in range(done, trials, TRIALS_PER_PROCESS * jobs):
            _run_trials(plan, min(trials - first, TRIALS_PER_PROCESS * jobs), jobs)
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
    fixed = {"env_id": resolved.env_id, "total_steps": resolved.planned_steps}
    fixed |= {name: getattr(resolved, name) for name in _WITH_PATHS if getattr(config, name)}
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


def _run_trials(plan: Search, count: int, jobs: int) -> None:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, follow_parent) as processes:
        try:
            for line in processes.map(_run_trial, [plan] * count):
                print(line, flush=True)
        except BaseException as error:
            for child in context.active_children():
                child.terminate()
            processes.shutdown(cancel_futures=True)
            if isinstance(error, BrokenProcessPool):
                raise RunError("a trial's process died. The same command goes on with the study.") from None
            if isinstance(error, KeyboardInterrupt):
                print("Interrupted. The same command goes on with the study.")
            raise


def _run_trial(plan: Search) -> str:
    optuna, study = require("optuna", "search"), plan.open_study()
    trial = study.ask()
    chosen = suggest(trial, plan.space)
    trial.set_user_attr("chosen", chosen)
    try:
        outcome = f"score {study.tell(trial, _score(plan, trial, chosen)).value:,.2f}"
    except (optuna.TrialPruned, RunError) as error:  # Params that diverge are merely bad ones.
        study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        outcome = f"pruned {error}".strip()
    shown = (
        f"{key_of(name)}={value:.3g}" if type(value) is float else f"{key_of(name)}={value}"
        for name, value in chosen.items()
    )
    return f"Trial {trial.number}: {outcome}  {' '.join(shown)}"


def _score(plan: Search, trial: Any, chosen: Mapping[str, Any]) -> float:
    """The mean, over the seeds, of the final policy's deterministic return."""
    from ppo.agent import Agent

    resolved = applied(make_plan(plan.base).config, chosen)
    config = plan.base.changed({name: getattr(resolved, name) for name in chosen} | {"eval_every": 0})
    if not (config.max_policy_lag or config.ray_address):  # The trials fill the cores.
        config = config.changed({"num_workers": config.given().get("num_workers", 0)})
    finals: list[float] = []
    reported: set[int] = set()

    def judge(statistics: Mapping[str, Any]) -> None:
        step = REPORTS_PER_RUN * len(finals) + REPORTS_PER_RUN * statistics["steps"] // config.planned_steps
        if step not in reported and step > REPORTS_PER_RUN * len(finals) and statistics["score"] is not None:
            reported.add(step)
            trial.report(fmean([*finals, statistics["score"]]), step)
            if step < REPORTS_PER_RUN * plan.seeds and trial.should_prune():
                raise require("optuna", "search").TrialPruned

    for seed in range(1, plan.seeds + 1):
        agent = Agent(config.changed({"seed": seed}), train_history_path=False, quiet=True)
        agent.train(judge)
        finals.append(agent.test(FINAL_EPISODES, render=False)["mean"])
    return fmean(finals)
