import json
import os
import subprocess
import sys

import pytest

from tests.killing import wait_until
from tests.runs import SHORT, log


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="one core is chosen with taskset")
@pytest.mark.long
def test_after_an_interrupt_the_same_command_finishes_every_seed(script, tmp_path):
    params = {key: SHORT[key] for key in SHORT if key not in ("SEED", "EXP_NAME")}
    (tmp_path / "a.json").write_text(json.dumps(params | {"EPISODE_STEPS": 16, "NUM_ITERATIONS": 30}))
    arguments = ["train", "a.json", "--seeds", "1", "2", "--eager", "--quiet"]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), sys.executable, "-m", "ppo"]
    first = subprocess.Popen([*one_core, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: list(tmp_path.glob("runs/*/*/policy.npz")))
    first.terminate()
    assert "Not started: seed 2. The same command finishes" in first.communicate()[1]
    (started,) = tmp_path.glob("runs/*/*-seed*")
    assert len(rows := log(started, "loss")) < 30

    script(*arguments)
    assert [len(log(run, "loss")) for run in tmp_path.glob("runs/*/*")] == [30, 30]
    assert log(started, "loss").head(len(rows)).equals(rows)
