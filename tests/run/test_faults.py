import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from ppo import Agent, RunError, load_policy
from ppo.storage.run_folder import RunFolder
from tests.killing import HUNG_SECONDS, are_gone, wait_until, wait_while_running, without_learning_warnings
from tests.runs import ROOT, SHORT, agent, log, toy, train, weights


def start(launch, tmp_path, **params):
    """Start a run that has two workers and no end."""
    (tmp_path / "a.json").write_text(json.dumps(SHORT | {"NUM_WORKERS": 2, "NUM_ITERATIONS": 10**6} | params))
    command = [sys.executable, ROOT / "train.py", "a.json", "--quiet"]
    return launch(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interrupt_saves_says_one_line_and_leaves_no_process(number, launch, tmp_path):
    ledger, run = tmp_path / "ledger", tmp_path / "runs" / "Faulty" / "test"
    trainer = start(launch, tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS={"ledger": str(ledger)}, PLOT_INTERVAL=5)
    wait_while_running(trainer, lambda: (run / "progress.png").exists() and len(log(run, "loss")) > 5)
    assert np.isfinite(load_policy(run).act([1, 0, 0]))  # The folder is in use, and current.
    workers = psutil.Process(trainer.pid).children()
    trainer.send_signal(number)
    (line,) = without_learning_warnings(trainer.communicate(timeout=HUNG_SECONDS)[1])
    saved = RunFolder(run).checkpoints.iterations()[-1]
    assert (trainer.returncode, len(workers), saved) == (130, 2, len(log(run, "loss")))
    assert line.startswith(f"Interrupted. Iteration {saved} is saved.")
    assert line.endswith("train.py runs/Faulty/test --resume")
    assert are_gone(workers)
    assert ledger.read_text().count("made") == ledger.read_text().count("closed")


@pytest.mark.slow
@pytest.mark.long
def test_workers_end_with_a_killed_trainer_even_when_hung(launch, tmp_path):
    ledger = tmp_path / "ledger"
    kwargs = {"fault": "hang", "at": 2, "ledger": str(ledger), "marker": str(tmp_path / "once")}
    trainer = start(launch, tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS=kwargs)
    wait_while_running(trainer, lambda: ledger.exists() and "hanging" in ledger.read_text())
    workers = psutil.Process(trainer.pid).children()
    trainer.kill()
    assert len(workers) == 2
    wait_until(lambda: are_gone(workers), seconds=300)  # After 600 s, the hung one would wake and end by itself.


@pytest.mark.slow
def test_an_interrupt_inside_the_update_loses_nothing(monkeypatch):
    made = agent()
    learner, calls = made._run.learner, iter(range(99))
    original = learner.after_update

    def interrupted(*arguments):
        original(*arguments)
        if next(calls) == 2:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:  # As native code does when it is interrupted in a call to Python.
                raise TypeError from None

    monkeypatch.setattr(learner, "after_update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        made.train()
    assert made.statistics["iterations"] == 2
    made.train()
    assert_array_equal(weights(made), weights(train()))


@pytest.mark.parametrize(
    ("fault", "workers", "message"),
    [
        ("nan", 2, r"at step 150 .*observation\[2\] is NaN"),
        ("infinity", 0, "reward is infinity"),
        ("shape", 2, "shape"),
    ],
)
@pytest.mark.slow
def test_a_broken_environment_ends_the_run_with_a_good_checkpoint(fault, workers, message, tmp_path):
    made = agent(tmp_path, ENV_ID=toy("Faulty"), ENV_KWARGS={"fault": fault, "at": 150}, NUM_WORKERS=workers)
    with pytest.raises(RunError, match=f"{message}.*Iteration 2 is saved"):
        made.train()
    assert np.isfinite(weights(made)).all()
    assert_array_equal(weights(Agent.resume(made.run_dir)), weights(made))


@pytest.mark.parametrize("key", ["ACTOR_LR", "CRITIC_LR"])
@pytest.mark.slow
def test_a_diverging_update_is_neither_applied_nor_saved(key, tmp_path):
    made = agent(tmp_path, **{key: [1e-3, 1e30, 512, 513]})
    with pytest.raises(RunError, match=f"diverged.*{key} is too high"):
        made.train()
    saved = Agent.resume(made.run_dir)
    assert saved.statistics["iterations"] == len(log(made.run_dir, "loss")) == 3
    assert np.abs(weights(saved)).max() < 1000
    assert_array_equal(weights(saved), weights(made))


@pytest.mark.slow
@pytest.mark.long
def test_a_full_disk_is_named_and_the_run_goes_on_elsewhere(trained, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", disk]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    script = 'mount -t tmpfs -o size=260k none disk; TMPDIR=disk "$@"; status=$?; cp -r disk copy; exit $status'
    command = [sys.executable, ROOT / "train.py", trained.run_dir / "run_config.json", "--runs-dir", "disk", "--quiet"]
    result = subprocess.run(["unshare", "-rm", "sh", "-c", script, "sh", *command], cwd=tmp_path, capture_output=True)
    (line,) = result.stderr.decode().splitlines()
    assert result.returncode == 1
    assert line.startswith("error: the disk is full")
    resumed = Agent.resume(tmp_path / "copy" / "Pendulum-v1" / "test", quiet=True)
    assert 0 < resumed.statistics["iterations"] < 8
    resumed.train()
    assert_array_equal(weights(resumed), weights(trained))


def test_an_interrupt_that_lands_in_a_destructor_is_silent_and_not_lost():
    code = """
import signal
from ppo.base.interrupts import Interrupts
class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
with Interrupts() as interrupts:
    Doomed()
    try:
        interrupts.check()
    except KeyboardInterrupt:
        print("stopped")
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("stopped\n", "")
