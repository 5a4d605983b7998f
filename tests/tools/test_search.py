"""`ppo search`: its ranges, its pruning, and a study that outlives its processes."""

import json
import multiprocessing
import subprocess
import sys
from unittest import mock

import optuna
import psutil
import pytest

from ppo import Config, InputError
from ppo.config.schedule import Schedule
from ppo.tools.search import search
from ppo.tools.search.ranges import read_ranges, suggest, with_chosen
from ppo.tools.search.study import Search
from ppo.tools.search.trial import is_behind, run_trial
from tests.killing import wait_until
from tests.run.test_faults import are_gone
from tests.runs import SHORT, toy

BASE = Config(ENV_ID="x", ACTOR_LR=[1, 0.5])


def study_in(folder):
    """A new study, in a new folder, where `ppo search --out` will find it."""
    folder.mkdir()
    return optuna.create_study(study_name="search", storage=f"sqlite:///{folder}/study.db", direction="maximize")


def states_of(study):
    return [trial.state.name for trial in study.trials]


def test_ranges_give_values_of_the_keys_own_kind():
    given = {
        "actor lr": {"low": "1e-3", "high": 2, "log": True},
        "NUM_ENVS": {"low": 2, "high": 3},
        "ACTOR_HU": [[8, 8]],
    }
    trial = optuna.trial.FixedTrial({"ACTOR_LR": 0.7, "NUM_ENVS": 3, "ACTOR_HU": "[8, 8]"})
    chosen = suggest(trial, read_ranges(given, BASE))
    config = with_chosen(BASE, chosen)
    assert config.actor_lr == Schedule(0.7, 0.5)
    assert config.num_envs == 3
    assert config.actor_hu == (8, 8)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"GAMA": [1]}, "Did you mean GAMMA"),
        ({"GAMMA": [0.9, 99]}, "between 0 and 1"),
        ({"GAMMA": {"low": 0, "high": 1, "log": True}}, "above 0 for a log range"),
        ({"GAMMA": 0.9}, "a list of choices"),
        ({"TOTAL_STEPS": [1, 2]}, "same for every trial"),
    ],
)
def test_a_bad_range_is_named(given, message):
    with pytest.raises(InputError, match=f"SEARCH: .*{message}"):
        read_ranges(given, BASE)


def test_the_best_params_hold_a_searched_entry_of_a_key_that_was_not_given(tmp_path):
    params = SHORT | {"SEARCH": {"ENV_KWARGS.g": [3, 7]}}
    (tmp_path / "a.json").write_text(json.dumps(params))
    study = study_in(tmp_path / "out")
    study.add_trial(optuna.trial.create_trial(value=1, user_attrs={"chosen": {"env_kwargs.g": 3}}))
    study.add_trial(optuna.trial.create_trial(value=2, user_attrs={"chosen": {"env_kwargs.g": 7}}))

    search(str(tmp_path / "a.json"), {}, out=tmp_path / "out", trials=2, seeds=1, jobs=1, storage=None)
    best = json.loads((tmp_path / "out" / "best.json").read_text())
    assert best.get("ENV_KWARGS") == {"g": 7}


@pytest.mark.slow
@pytest.mark.long
def test_a_killed_search_goes_on_and_finds_the_rate_that_learns(script, tmp_path):
    params = SHORT | {"ENV_ID": toy("Cue"), "NUM_ITERATIONS": 8, "SEARCH": {"ACTOR_LR": {"low": 1e-9, "high": 1e-6}}}
    (tmp_path / "a.json").write_text(json.dumps(params))
    arguments = ["search", "a.json", "--out", "my study?", "--seeds", "1", "--jobs", "1"]
    command = [sys.executable, "-m", "ppo", *arguments, "--trials", "9"]
    first = subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE)
    first.stdout.readline()
    study = optuna.load_study(study_name="search", storage=f"sqlite:///{tmp_path}/my study%3F/study.db")
    wait_until(lambda: any(trial.params for trial in study.trials))
    children = psutil.Process(first.pid).children()
    first.kill()
    first.communicate()
    wait_until(lambda: are_gone(children))

    study.enqueue_trial({"ACTOR_LR": 0.01})
    script(*arguments, "--trials", 2)
    assert states_of(study) == ["FAIL", "COMPLETE", "COMPLETE"]
    killed, learning, repeated = study.trials
    assert repeated.params == killed.params
    assert learning.value > repeated.value

    best = json.loads(script("train.py", "my study?/best.json", "--dry-run").stdout)
    assert best["ACTOR_LR"]["start"] == 0.01
    assert best["TOTAL_STEPS"] == 2048

    refused = script(*arguments, "--trials", 3, "--set", "GAMMA=0.5", status=2)
    assert "started with other GAMMA" in refused.stderr


@pytest.mark.parametrize(("score", "stage", "is_pruned"), [(0, 3, True), (60, 3, False), (0, 1, False)])
def test_a_trial_is_judged_by_its_latest_report(score, stage, is_pruned):
    study = optuna.create_study(direction="maximize")
    for _ in range(4):
        study.add_trial(optuna.trial.create_trial(value=50, intermediate_values={1: 50, 2: 50, 3: 50}))
    study.ask().report(100, stage - 1)
    assert is_behind(study, stage, score) == is_pruned


def run_ten_trials(plan, barrier, ticket):
    """Start each at the same moment as the other process starts its own. Nothing is trained."""
    with mock.patch("ppo.tools.search.trial._train_and_score", return_value=1.0):
        for _ in range(10):
            barrier.wait(60)
            run_trial(plan, ticket)


@pytest.mark.slow
def test_two_processes_never_take_the_same_waiting_trial(tmp_path):
    plan = Search(
        base=BASE,
        ranges=read_ranges({"GAMMA": {"low": 0, "high": 1}}, BASE),
        seeds=1,
        storage_url=f"sqlite:///{tmp_path}/study.db",
        study_name="search",
        out=tmp_path,
    )
    study = plan.open_study()
    for index in range(20):
        study.enqueue_trial({"GAMMA": index / 20})

    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(2)
    processes = [context.Process(target=run_ten_trials, args=(plan, barrier, ticket)) for ticket in ("a", "b")]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert states_of(study) == ["COMPLETE"] * 20


@pytest.mark.slow
@pytest.mark.long
def test_an_invalid_draw_fails_and_the_study_goes_on(script, tmp_path):
    params = SHORT | {"NUM_ITERATIONS": 1, "EPISODE_STEPS": 16, "SEARCH": {"MAX_POLICY_LAG": [0, 1]}}
    (tmp_path / "a.json").write_text(json.dumps(params))
    study = study_in(tmp_path / "out")
    study.enqueue_trial({"MAX_POLICY_LAG": "1"})  # A lag needs workers, and these params have none.
    study.enqueue_trial({"MAX_POLICY_LAG": "0"})

    printed = script("search", "a.json", "--out", "out", "--seeds", 1, "--jobs", 1, "--trials", 2).stdout
    assert "Trial 0: failed, and pruned: MAX_POLICY_LAG" in printed
    assert states_of(study) == ["PRUNED", "COMPLETE"]
