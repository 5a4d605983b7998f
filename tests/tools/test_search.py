import json
import subprocess
import sys

import optuna
import psutil
import pytest

from ppo import Config, InputError
from ppo.config.schedule import Schedule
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
