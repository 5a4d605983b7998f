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
from ppo.tools.search import Search, _run_trial, is_behind
from ppo.tools.search_space import applied, read_space, suggest
from tests.killing import wait_until
from tests.run.test_faults import are_gone
from tests.runs import SHORT, toy

BASE = Config(ENV_ID="x", ACTOR_LR=[1, 0.5])


def test_ranges_give_values_of_the_keys_own_kind():
    ranges = {
        "actor lr": {"low": "1e-3", "high": 2, "log": True},
        "NUM_ENVS": {"low": 2, "high": 3},
        "ACTOR_HU": [[8, 8]],
    }
    trial = optuna.trial.FixedTrial({"ACTOR_LR": 0.7, "NUM_ENVS": 3, "ACTOR_HU": "[8, 8]"})
    config = applied(BASE, suggest(trial, read_space(ranges, BASE)))
    assert (config.actor_lr, config.num_envs, config.actor_hu) == (Schedule(0.7, 0.5), 3, (8, 8))


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"GAMA": [1]}, "Did you mean GAMMA"),
        ({"GAMMA": [0.9, 99]}, "between 0 and 1"),
        ({"GAMMA": {"low": 0, "high": 1, "log": True}}, "above 0 for a log range"),
        ({"GAMMA": 0.9}, "a list of choices"),
        ({"TOTAL_STEPS": [1, 2]}, "same for every trial"),
    ],
)
def test_a_bad_range_is_named(ranges, message):
    with pytest.raises(InputError, match=f"SEARCH: .*{message}"):
        read_space(ranges, BASE)


@pytest.mark.slow
@pytest.mark.long
def test_a_killed_search_goes_on_and_finds_the_rate_that_learns(script, tmp_path):
    params = SHORT | {"ENV_ID": toy("Cue"), "NUM_ITERATIONS": 8, "SEARCH": {"ACTOR_LR": {"low": 1e-9, "high": 1e-6}}}
    (tmp_path / "a.json").write_text(json.dumps(params))
    arguments = ["search", "a.json", "--out", "my study?", "--seeds", "1", "--jobs", "1", "--trials"]
    first = subprocess.Popen([sys.executable, "-m", "ppo", *arguments, "9"], cwd=tmp_path, stdout=subprocess.PIPE)
    first.stdout.readline()
    study = optuna.load_study(study_name="search", storage=f"sqlite:///{tmp_path}/my study%3F/study.db")
    wait_until(lambda: any(trial.params for trial in study.trials))
    children = psutil.Process(first.pid).children()
    first.kill()
    first.communicate()
    wait_until(lambda: are_gone(children))
    study.enqueue_trial({"ACTOR_LR": 0.01})

    script(*arguments, 2)
    killed, learning, repeated = study.trials
    assert [trial.state.name for trial in study.trials] == ["FAIL", "COMPLETE", "COMPLETE"]
    assert repeated.params == killed.params
    assert learning.value > repeated.value
    best = json.loads(script("train.py", "my study?/best.json", "--dry-run").stdout)
    assert (best["ACTOR_LR"]["start"], best["TOTAL_STEPS"]) == (0.01, 2048)
    assert "started with other GAMMA" in script(*arguments, 3, "--set", "GAMMA=0.5", status=2).stderr


@pytest.mark.parametrize(("score", "step", "is_pruned"), [(0, 3, True), (60, 3, False), (0, 1, False)])
def test_a_trial_is_judged_by_its_latest_report(score, step, is_pruned):
    study = optuna.create_study(direction="maximize")
    for _ in range(4):
        study.add_trial(optuna.trial.create_trial(value=50, intermediate_values={1: 50, 2: 50, 3: 50}))
    study.ask().report(100, step - 1)
    assert is_behind(study, step, score) == is_pruned


def _ask(plan, barrier, ticket):
    with mock.patch("ppo.tools.search._score", lambda *_: 1.0):
        for _ in range(10):
            barrier.wait(60)
            _run_trial(plan, ticket)


@pytest.mark.slow
def test_two_processes_never_take_the_same_waiting_trial(tmp_path):
    space = read_space({"GAMMA": {"low": 0, "high": 1}}, BASE)
    plan = Search(BASE, space, 1, f"sqlite:///{tmp_path}/study.db", "search", tmp_path)
    study, context = plan.open_study(), multiprocessing.get_context("spawn")
    for index in range(20):
        study.enqueue_trial({"GAMMA": index / 20})
    barrier = context.Barrier(2)
    processes = [context.Process(target=_ask, args=(plan, barrier, ticket)) for ticket in "ab"]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 20


@pytest.mark.slow
def test_an_invalid_draw_fails_and_the_study_goes_on(script, tmp_path):
    params = SHORT | {"NUM_ITERATIONS": 1, "EPISODE_STEPS": 16, "SEARCH": {"MAX_POLICY_LAG": [0, 1]}}
    (tmp_path / "a.json").write_text(json.dumps(params))
    (tmp_path / "out").mkdir()
    study = optuna.create_study(study_name="search", storage=f"sqlite:///{tmp_path}/out/study.db", direction="maximize")
    for lag in ("1", "0"):  # A lag needs workers, and these params have none.
        study.enqueue_trial({"MAX_POLICY_LAG": lag})
    printed = script("search", "a.json", "--out", "out", "--seeds", 1, "--jobs", 1, "--trials", 2).stdout
    assert "Trial 0: failed, and pruned: MAX_POLICY_LAG" in printed
    assert [trial.state.name for trial in study.trials] == ["PRUNED", "COMPLETE"]
