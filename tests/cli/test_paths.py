"""No command gives a traceback for a bad path, a missing file or a closed pipe."""

import json
import os
import subprocess
import sys
from itertools import product

import pytest

from ppo.cli import main
from tests.runs import SHORT

BAD = {"below a file": "a.json/x{}", "too long": "x" * 300 + "{}", "a loop": "loop/x{}"}
MISSING = ["missing{}", "~no-one/x{}"]
COLLECT = ["collect", "--policy", "random", "--env", "Pendulum-v1", "--episodes", "1"]
# The last argument of each is where the path goes. It gives the path's suffix, or a `KEY=` to put before it.
READING = [
    ["train", ".json"],
    ["train", "--resume", ""],
    ["train", "a.json", "--set", "INIT_FROM="],
    ["train", "a.json", "--set", "PRETRAIN_FROM="],
    ["check", ".json"],
    ["evaluate", ""],
    ["plot", ""],
    ["compare", ""],
    ["search", ".json"],
    ["export", "--format", "keras", "--out", "m.keras", ""],
    ["collect", "--episodes", "1", "--out", "new", "--policy", ""],
    [*COLLECT, "--out", "new", "--env-config", ".json"],
]
WRITING = [
    ["train", "a.json", "--runs-dir", ""],
    ["train", "a.json", "--seeds", "1", "--runs-dir", ""],
    ["evaluate", "copy", "--episodes", "1", "--video", ".gif"],
    ["plot", "copy", "--out", ".png"],
    ["compare", "copy", "--out", ".png"],
    ["search", "a.json", "--out", ""],
    ["export", "copy", "--format", "keras", "--out", ".keras"],
    [*COLLECT, "--out", ""],
]


@pytest.mark.parametrize(
    ("arguments", "path"),
    [*product(READING + WRITING, BAD.values()), *product(READING, MISSING)],
    ids=lambda value: " ".join(value) if isinstance(value, list) else value[:12],
)
def test_a_bad_path_is_status_two(arguments, path, run, tmp_path, monkeypatch, capsys):
    (tmp_path / "a.json").write_text(json.dumps({key: SHORT[key] for key in SHORT if key != "SEED"}))
    (tmp_path / "loop").symlink_to("loop")
    monkeypatch.chdir(tmp_path)
    key, equals, suffix = arguments[-1].rpartition("=")
    monkeypatch.setattr(sys, "argv", ["ppo", *arguments[:-1], key + equals + path.format(suffix)])
    with monkeypatch.context() as kept, pytest.raises(SystemExit) as ending:
        kept.setattr(sys, "stdout", sys.stdout)  # `main` changes these for good.
        kept.setattr(sys, "stderr", sys.stderr)
        kept.setattr("ppo.base.commands.is_command", False)
        main()
    assert ending.value.code == 2
    assert "error" in capsys.readouterr().err.lower()
    assert {path.name for path in tmp_path.iterdir()} == {"a.json", "loop", "copy"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["train", "pendulum", "--dry-run"],
        ["check", "pendulum"],
        ["evaluate", "copy", "--no-render"],
        ["compare", "copy"],
        [*COLLECT, "--out", "new"],
    ],
    ids=lambda arguments: arguments[0],
)
@pytest.mark.slow
def test_a_closed_pipe_is_no_error(arguments, run, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "ppo", *arguments]
    ended = subprocess.run(command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (0, b"")
