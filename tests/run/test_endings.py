"""Everyday ways in which a run ends, or loses its terminal or its folder."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest
from numpy.testing import assert_array_equal, assert_equal

from ppo import Agent, RunError
from ppo.run.listeners import Plots, Progress
from ppo.storage import RunFolder
from tests.killing import HUNG_SECONDS, events_of, wait_while_running
from tests.runs import ROOT, SHORT, agent, log, toy, train, weights

pytestmark = pytest.mark.slow
TINY = {"EPISODE_STEPS": 16, "NUM_TRAIN_EPOCHS": 1}


def start(launch, tmp_path, *before, **streams):
    """Start a run that has no end, behind the commands `before`. Returns its process and its folder."""
    (tmp_path / "a.json").write_text(json.dumps(SHORT | TINY | {"NUM_ITERATIONS": 10**6}))
    command = [*before, sys.executable, ROOT / "train.py", "a.json", "--eager"]
    return launch(command, cwd=tmp_path, **streams), tmp_path / "runs" / "Pendulum-v1" / "test"


def goes_on(trainer, run):
    """Wait for several more iterations."""

    def rows():
        return len(log(run, "loss")) if (run / "policy.npz").exists() else 0

    target = rows() + 5
    wait_while_running(trainer, lambda: rows() > target)


def saved(run):
    return RunFolder(run).checkpoints.iterations()[-1]


@pytest.mark.long
def test_with_its_output_closed_and_under_nohup_a_run_goes_on_and_ctrl_c_saves(launch, tmp_path):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    trainer, run = start(launch, tmp_path, "nohup", **streams)
    trainer.stdout.close()
    goes_on(trainer, run)
    trainer.send_signal(signal.SIGHUP)
    goes_on(trainer, run)
    rows = len(log(run, "loss"))
    trainer.send_signal(signal.SIGINT)
    status = trainer.wait(HUNG_SECONDS)
    messages = (run / "train.log").read_text()
    assert status == 130, messages
    assert saved(run) >= rows
    assert f"Interrupted. Iteration {saved(run)} is saved." in messages
    assert "Pendulum-v1" in messages.partition("Interrupted")[0]


@pytest.mark.long
def test_closing_the_terminal_saves(launch, tmp_path):
    window, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    trainer, run = start(launch, tmp_path, "env", "--default-signal=HUP", "setsid", "--ctty", **streams)
    os.close(terminal)
    goes_on(trainer, run)
    rows = len(log(run, "loss"))
    os.close(window)
    assert trainer.wait(HUNG_SECONDS) == 130
    assert saved(run) >= rows


@pytest.mark.parametrize("place", ["Pendulum-v1/renamed", "elsewhere", None])
def test_a_folder_that_is_moved_or_removed_gets_the_work(place, tmp_path, capsys):
    made, run = agent(tmp_path, eager=True, **TINY), tmp_path / (place or "Pendulum-v1/test")

    def meddle(statistics):
        if statistics["iterations"] == 2:
            made.run_dir.rename(run) if place else shutil.rmtree(run)

    with pytest.raises(RunError, match=f"moved or removed. Iteration 2 is saved.*{run}'"):
        made.train(meddle)
    (resumed := Agent.resume(run, eager=True, quiet=True)).train()
    unbroken = train(eager=True, **TINY)
    assert capsys.readouterr().err == ""
    assert_array_equal(weights(resumed), weights(unbroken))
    assert list(log(run, "loss").critic_loss) == unbroken.critic_loss_history


@pytest.mark.parametrize("listener", [Plots, Progress, None])
def test_a_listener_or_callback_that_raises_does_not_prevent_the_save(listener, tmp_path, monkeypatch):
    def fail(*_):
        if made.statistics["iterations"] == 3:
            raise ZeroDivisionError

    made = agent(tmp_path, eager=True, **TINY)
    for hook in ("after_iteration", "on_failure") if listener else ():
        monkeypatch.setattr(listener, hook, fail)
    with pytest.raises(ZeroDivisionError):
        made.train(fail)
    assert saved(made.run_dir) == 3


def test_an_interrupted_evaluation_loses_no_iteration_and_is_done_again(tmp_path, monkeypatch):
    params = TINY | {"EVAL_EVERY": 2, "EVAL_EPISODES": 1}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("ppo.run.listeners.evaluations.play_evaluation", lambda *_: signal.raise_signal(signal.SIGTERM))
        train(tmp_path, eager=True, **params)
    run = tmp_path / "Pendulum-v1" / "test"
    assert saved(run) == 2
    Agent.resume(run, eager=True, quiet=True).train()
    unbroken = train(tmp_path, eager=True, EXP_NAME="unbroken", **params).run_dir
    assert list(log(run, "eval").iteration) == [2, 4]
    assert list(log(run, "eval")["mean"]) == list(log(unbroken, "eval")["mean"])


def test_after_going_back_tensorboard_shows_what_the_logs_show(run):
    Agent.resume(run, checkpoint="iteration-000006", changes={"NUM_ITERATIONS": 7}, quiet=True).train()
    shown = {tag: [steps for steps, _ in points] for tag, points in events_of(run).items()}
    assert_equal(shown["eval/mean"], [1024, 1792])
    assert_equal(shown["train/critic_loss"], list(range(256, 1793, 256)))


@pytest.mark.parametrize(("answer", "iterations"), [(True, 1), (1, 1), ("stop", 1), (None, 4), (0, 4)])
def test_the_callback_stops_the_run_with_any_true_value(answer, iterations):
    (made := agent(eager=True, **TINY)).train(lambda _: answer)
    assert made.statistics["iterations"] == iterations


def test_an_environment_that_calls_exit_does_not_pass_for_a_finished_run(tmp_path):
    with pytest.raises(RunError, match=r"(?s)SystemExit.*Iteration 1 is saved"):
        train(tmp_path, eager=True, ENV_ID=toy("Faulty"), ENV_KWARGS={"fault": "exit", "at": 6}, **TINY)
