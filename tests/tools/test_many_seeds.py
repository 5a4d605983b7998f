"""`ppo train --seeds`."""

import json
import os
import subprocess
import sys

import pytest

from tests.killing import wait_until
from tests.runs import SHORT, log


@pytest.mark.slow
@pytest.mark.long
def test_seeds_train_side_by_side_and_are_not_overwritten(script, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(SHORT))
    printed = script("train.py", "a.json", "--seeds", 4, 5, "--set", "GAMMA=0.5").stdout
    runs = printed.split()[-2:]  # The last line gives the command that compares them.
    assert runs == ["runs/Pendulum-v1/test-seed4", "runs/Pendulum-v1/test-seed5"]
    first_scores = [log(tmp_path / run, "score").scores[0] for run in runs]
    assert first_scores[0] != first_scores[1]
    (group,) = json.loads(script("compare", *runs, "--json").stdout)["groups"]
    assert group["seeds"] == [4, 5]

    with_another_gamma = script("train.py", "a.json", "--seeds", 6, 5, status=2)
    assert "test-seed5 already holds" in with_another_gamma.stderr
    assert not (tmp_path / "runs" / "Pendulum-v1" / "test-seed6").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="one core is chosen with taskset")
@pytest.mark.long
def test_after_an_interrupt_the_same_command_finishes_every_seed(script, tmp_path):
    params = {key: value for key, value in SHORT.items() if key not in ("SEED", "EXP_NAME")}
    (tmp_path / "a.json").write_text(json.dumps(params | {"EPISODE_STEPS": 16, "NUM_ITERATIONS": 30}))
    arguments = ["train", "a.json", "--seeds", "1", "2", "--eager", "--quiet"]
    core = min(os.sched_getaffinity(0))
    on_one_core = ["taskset", "-c", str(core), sys.executable, "-m", "ppo", *arguments]
    first = subprocess.Popen(on_one_core, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: list(tmp_path.glob("runs/*/*/policy.npz")))
    first.terminate()
    _, stderr = first.communicate()
    assert "Not started: seed 2. The same command finishes" in stderr
    (interrupted_run,) = tmp_path.glob("runs/*/*-seed*")
    rows_before = log(interrupted_run, "loss")
    assert len(rows_before) < 30

    script(*arguments)
    assert [len(log(run, "loss")) for run in tmp_path.glob("runs/*/*")] == [30, 30]
    assert log(interrupted_run, "loss").head(len(rows_before)).equals(rows_before)
