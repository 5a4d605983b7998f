"""Both libraries are the real ones. They write to the test's folder, with their own reporting turned off."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from unittest.mock import Mock

import pytest

from ppo import Agent
from ppo.reporting import trackers
from ppo.run.listeners import trackers as listener
from tests.killing import HUNG_SECONDS, wait_until
from tests.runs import ROOT, TINY, agent, in_file, log

DIAL = TINY | {"ENV_ID": in_file("shaping", "Dial"), "EVAL_EVERY": 2, "EVAL_EPISODES": 1}
pytestmark = pytest.mark.slow


@pytest.fixture
def offline(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("WANDB_", "MLFLOW_"))]:
        monkeypatch.delenv(name)
    settings = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
    settings |= {f"WANDB_{name}DIR": str(tmp_path) for name in ("", "CACHE_", "CONFIG_", "DATA_")}
    # W&B gives up on its own helper process after 30 s, and on opening a run after 90 s.
    settings |= {"WANDB__SERVICE_WAIT": str(HUNG_SECONDS), "WANDB_INIT_TIMEOUT": str(HUNG_SECONDS)}
    for name, value in (settings | {"MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/mlflow.db"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    # Creating MLflow's database can outlast the usual patience on a busy machine.
    monkeypatch.setattr(listener, "PATIENCE_SECONDS", HUNG_SECONDS)


def wandb_records(path):
    """A LevelDB log: a header of 7 bytes, then blocks of 32 KiB of pieces, each with a header of 7 bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, at, piece = path.read_bytes(), 7, b""
    while at + 7 <= len(content):
        size, kind = int.from_bytes(content[at + 4 : at + 6], "little"), content[at + 6]
        piece, at = piece + content[at + 7 : at + 7 + size], at + 7 + size
        at += -at % 32768 if -at % 32768 < 7 else 0
        if kind in (1, 4):
            yield Record.FromString(piece)
            piece = b""


@pytest.mark.long
def test_both_get_params_numbers_and_the_video_and_a_resume_goes_on_in_the_same_run(offline, tmp_path, capsys):
    (made := agent(tmp_path, **DIAL | {"TRACKERS": ["wandb", "MLflow"]})).train(lambda now: now["iterations"] == 2)
    Agent.resume(made.run_dir, changes={"GAMMA": 0.5}, eager=True, quiet=True).train()
    assert "Warning" not in capsys.readouterr().err
    kls = list(log(made.run_dir, "loss")[["steps", "approx_kl"]].itertuples(index=False, name=None))

    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as database:
        ask = lambda query: database.execute(query).fetchall()  # noqa: E731
        assert ask("select name, status from runs") == [("test", "FINISHED")]
        assert ask("select step, value from metrics where key = 'train/approx_kl' order by step") == kls
        assert ask("select step from metrics where key = 'eval/mean' order by step") == [(48,), (96,)]
        assert len(ask("select * from metrics where key = 'task/pay/level'")) == 4
        assert ask("select value from params where key = 'GAMMA'") == [("0.99",)]
        assert ask("select value from tags where key = 'resumed with/GAMMA'") == [("0.5",)]
    assert len(list(tmp_path.glob("mlruns/**/final.mp4"))) == 1

    files = sorted(tmp_path.glob("wandb/offline-run-*/*.wandb"))
    assert len(files) == 2
    assert files[0].name == files[1].name
    records = [record for file in files for record in wandb_records(file)]
    rows = [
        {item.key or item.nested_key[0]: json.loads(item.value_json) for item in one.history.item} for one in records
    ]
    assert [(row["steps"], row["train/approx_kl"]) for row in rows if "task/t" in row] == kls
    assert [item.value_json for one in records for item in one.config.update if item.key == "GAMMA"] == ["0.99", "0.5"]
    assert list(files[1].parent.glob("files/media/videos/*.mp4"))


def test_one_that_fails_or_hangs_does_not_stop_training(offline, tmp_path, monkeypatch, capsys):
    class Hanging:
        def open(self, *_):
            threading.Event().wait()

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "no-such-scheme://x")
    monkeypatch.setitem(trackers.TRACKERS, "wandb", Hanging)
    monkeypatch.setattr(listener, "PATIENCE_SECONDS", 1)
    made = agent(tmp_path, **DIAL | {"TRACKERS": ["wandb", "mlflow"]})
    messages = made.run_dir / "train.log"

    def wait_for_mlflow_to_fail(_):
        wait_until(lambda: messages.exists() and "mlflow failed" in messages.read_text())

    made.train(wait_for_mlflow_to_fail)
    errors = capsys.readouterr().err
    assert made.statistics["iterations"] == 4
    assert errors.count("mlflow failed, and training goes on") == errors.count("wandb did not answer") == 1


def test_mlflow_gets_names_that_it_accepts():
    from mlflow.utils.validation import _validate_metric_name

    given = ["task/=a", "task/+a", "task/_a", "task/../x", "task/a//b/", "y" * 300 + "1", "y" * 300 + "2"]
    names = list(map(trackers.metric_name, given))
    assert len(set(names)) == 7
    assert names[2] == "task/_a"
    for name in names:
        _validate_metric_name(name)
        assert len(name) <= 250


def rows_of(folder, query):
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        return database.execute(query).fetchall()


def test_mlflow_keeps_each_metric_apart_over_a_resume_and_replaces_a_run_that_is_gone(offline, tmp_path):
    import mlflow

    def track(known_id, numbers):
        tracker = trackers.MLflow()
        run_id = tracker.open(known_id, "task", "name", {})
        tracker.log(1, numbers)
        tracker.finish(False)
        return run_id

    first = track(None, {"=a": 1, "+a": 2})
    assert track(first, {"+a": 2, "=a": 1}) == first
    assert rows_of(tmp_path, "select avg(value) from metrics group by key order by 1") == [(1,), (2,)]
    mlflow.delete_run(first)
    after_deletion = track(first, {"b": 3})
    after_loss = track("0" * 32, {"b": 4})
    query = "select run_uuid, value from metrics where key = 'b' order by value"
    assert rows_of(tmp_path, query) == [(after_deletion, 3), (after_loss, 4)]
    assert len({first, after_deletion, after_loss}) == 3


TRACK_WITH_THE_OTHERS = """
import sys, mlflow
from ppo.reporting.trackers import MLflow
print(flush=True)
sys.stdin.read()
tracker = MLflow()
tracker.open(None, "task", sys.argv[1], {})
tracker.finish(False)
"""


@pytest.mark.long
def test_seeds_that_start_together_all_reach_a_new_database(offline, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "new")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": ROOT}
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", TRACK_WITH_THE_OTHERS, seed] for seed in "123")
        children = [stack.enter_context(subprocess.Popen(command, **pipes)) for command in commands]
        for child in children:
            child.stdout.readline()
        for child in children:
            child.stdin.close()
    assert rows_of(tmp_path, "select name from runs where status = 'FINISHED' order by 1") == [("1",), ("2",), ("3",)]


@pytest.mark.parametrize(
    ("answer", "is_replaced"),
    [("HTTP 409: run old was previously created and deleted; try a new run id", True), ("Timed out", False)],
)
def test_wandb_starts_a_new_run_only_if_the_old_one_is_deleted(offline, monkeypatch, answer, is_replaced):
    import wandb

    errors = [wandb.errors.CommError(answer)]

    def init(id, **_):
        if errors:
            raise errors.pop()
        return Mock(id=id)

    monkeypatch.setattr(wandb, "setup", Mock())
    monkeypatch.setattr(wandb, "init", init)
    assert (trackers.WeightsAndBiases().open("old", "task", "name", {}) != "old") == is_replaced
