"""`ppo runs`."""

import json
import shutil

import pytest

from ppo.storage import RunFolder, lock
from ppo.storage.ending import Ending, write_ending
from ppo.tools.runs import list_runs, runs_table
from tests.runs import ROOT, log


def copy_run(run, folder, changes):
    """Copy a run to `folder`, with these changes to its run_config.json."""
    shutil.copytree(run, folder)
    record = json.loads((run / "run_config.json").read_text())
    (folder / "run_config.json").write_text(json.dumps(record | changes))


def test_each_run_gets_a_line_with_its_state_scores_and_own_params(run, trained, tmp_path):
    folder = tmp_path / "runs" / "Pendulum-v1"
    copy_run(run, folder / "a", {})
    copy_run(run, folder / "b", {"num iterations": 9, "env kwargs": {"g": 2}})
    copy_run(run, folder / "c", {"num iterations": 9})
    write_ending(RunFolder(folder / "c"), Ending.FAILED, 8, trained.config)
    copy_run(run, folder / "d", {})
    copy_run(run, folder / "e", {})
    (folder / "e" / "run_config.json").write_text("{")
    copy_run(run, folder / "f", {"environment id": "tasks.py:Other"})
    with lock(folder / "d"):
        of_another_task, *runs = list_runs(tmp_path / "runs")

    assert of_another_task["task"] == "Other"
    assert of_another_task["params"] == {}
    assert [summary["state"] for summary in runs] == ["finished", "stopped", "failed", "training", "unreadable"]
    finished, stopped = runs[:2]
    assert finished["params"] == {"NUM_ITERATIONS": 8}
    assert stopped["params"] == {"NUM_ITERATIONS": 9, "ENV_KWARGS.g": 2}

    scores = log(run, "loss").score
    assert finished["steps"] == 2048
    assert finished["latest_score"] == scores.iloc[-1]
    assert finished["best_score"] == scores.max()

    lines = runs_table(runs).splitlines()
    assert len(lines) == 6
    cells = lines[2].split()
    assert cells[:4] == ["Pendulum-v1", "b", "stopped", "2,048"]
    assert cells[-1] == "ENV_KWARGS.g=2"


@pytest.mark.slow
def test_the_command_lists_the_runs_folder(script, run, tmp_path):
    assert "no such folder" in script("runs", status=2).stderr
    (listed,) = json.loads(script("runs", tmp_path, "--json").stdout)
    assert listed["name"] == "copy"


@pytest.mark.parametrize(
    ("changes", "train_log", "state"),
    [
        ({}, "", "finished"),
        ({"num iterations": 9}, "", "stopped"),
        ({"num iterations": 9}, "2020-01-01 10:00:00 error: it broke\nhere\n", "failed"),
        (
            {"num iterations": 9, "score threshold": -1e9, "plot interval": 1, "curriculum": {"g": [1, 9]}},
            "",
            "stopped",
        ),
    ],
)
def test_an_old_run_that_recorded_no_ending_is_finished_only_beyond_doubt(changes, train_log, state, tmp_path):
    folder = tmp_path / "old"
    copy_run(ROOT / "tests" / "data" / "format-1", folder, {"num iterations": 4} | changes)
    (folder / "train.log").write_text(train_log)
    (listed,) = list_runs(folder)
    assert listed["state"] == state
