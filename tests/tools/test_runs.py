import json
import shutil

import pytest

from ppo.storage import RunFolder, lock
from ppo.storage.ending import Ending, write_ending
from ppo.tools.runs import describe, list_runs
from tests.runs import ROOT, log


def test_each_run_gets_a_line_with_its_state_scores_and_own_params(run, trained, tmp_path):
    def copy(name, **changes):
        folder = shutil.copytree(run, tmp_path / "runs" / "Pendulum-v1" / name)
        record = json.loads((run / "run_config.json").read_text())
        (folder / "run_config.json").write_text(json.dumps(record | changes))
        return folder

    copy("a"), copy("b", **{"num iterations": 9, "env kwargs": {"g": 2}})
    write_ending(RunFolder(copy("c", **{"num iterations": 9})), Ending.FAILED, 8, trained.config)
    (copy("e") / "run_config.json").write_text("{")
    copy("f", **{"environment id": "tasks.py:Other"})
    with lock(copy("d")):
        other, *runs = list_runs(tmp_path / "runs")
    assert [one["state"] for one in runs] == ["finished", "stopped", "failed", "training", "unreadable"]
    assert (other["task"], other["params"]) == ("Other", {})
    assert (runs[0]["params"], runs[1]["params"]) == ({"NUM_ITERATIONS": 8}, {"NUM_ITERATIONS": 9, "ENV_KWARGS.g": 2})
    scores = log(run, "loss").score
    assert (runs[0]["steps"], runs[0]["latest_score"], runs[0]["best_score"]) == (2048, scores.iloc[-1], scores.max())
    assert len(lines := describe(runs).splitlines()) == 6
    assert lines[2].split()[:4] + lines[2].split()[-1:] == ["Pendulum-v1", "b", "stopped", "2,048", "ENV_KWARGS.g=2"]


@pytest.mark.slow
def test_the_command_lists_the_runs_folder(script, run, tmp_path):
    assert "no such folder" in script("runs", status=2).stderr
    assert [one["name"] for one in json.loads(script("runs", tmp_path, "--json").stdout)] == ["copy"]


@pytest.mark.parametrize(
    ("changes", "notes", "state"),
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
def test_an_old_run_that_recorded_no_ending_is_finished_only_beyond_doubt(changes, notes, state, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "data" / "format-1", tmp_path / "old")
    record = json.loads((folder / "run_config.json").read_text())
    (folder / "run_config.json").write_text(json.dumps(record | {"num iterations": 4} | changes))
    (folder / "train.log").write_text(notes)
    assert list_runs(folder)[0]["state"] == state
