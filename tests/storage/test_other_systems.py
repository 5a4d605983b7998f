"""What Windows and macOS do differently, acted out here."""

import errno
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ppo import load_policy
from ppo.storage import atomic
from tests.runs import TINY, agent, log


def holding(monkeypatch, is_held):
    """As on Windows, a file that another program has open can be neither replaced nor removed."""

    def guarded(real):
        def call(*paths, **options):
            if is_held(Path(paths[-1])):
                error = PermissionError(errno.EACCES, "Access is denied")
                error.winerror = 5
                raise error
            return real(*paths, **options)

        return call

    monkeypatch.setattr(atomic, "WAITS", (0, 0))
    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


def test_a_rename_waits_for_a_reader(tmp_path, monkeypatch):
    tries = []

    def is_held_for_two_tries(path):
        if path.name != "file":
            return False
        tries.append(path)
        return len(tries) <= 2

    holding(monkeypatch, is_held_for_two_tries)
    atomic.write_whole(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"
    assert len(tries) == 3


def test_files_that_are_held_open_do_not_end_a_run_and_catch_up(tmp_path, monkeypatch, capsys):
    held = set()
    holding(monkeypatch, lambda path: path.name in held and tmp_path in path.parents)

    def open_and_close(statistics):
        held.clear()
        if statistics["iterations"] < 4:
            held.update(("policy.npz", "progress.png", "actor.weights.h5", "iteration-000001.npz"))

    run = agent(tmp_path, NUM_ITERATIONS=5, SAVE_EVERY=1, KEEP_CHECKPOINTS=2, PLOT_INTERVAL=3, **TINY)
    run.train(open_and_close)
    printed = "".join(capsys.readouterr())
    assert printed.count("policy.npz is open in another") == 1
    assert len(log(run.run_dir, "loss")) == 5
    assert load_policy(run.run_dir).act([1, 0, 0]) == load_policy(run.run_dir, "5").act([1, 0, 0])
    assert not (run.run_dir / "checkpoints" / "iteration-000001.npz").exists()


@pytest.mark.parametrize("is_offered", [True, False])
def test_on_macos_a_sync_reaches_the_disk(tmp_path, monkeypatch, is_offered):
    calls = []

    def fcntl(_, request):
        calls.append(request)
        if not is_offered:
            raise OSError(errno.ENOTSUP, "not supported")

    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=fcntl, F_FULLFSYNC="full"))
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    atomic.sync(tmp_path)
    assert calls == (["full"] if is_offered else ["full", "plain"])


def test_models_are_copied_where_links_are_not_allowed(tmp_path, monkeypatch):
    pytest.importorskip("pybullet")
    from ppo.envs.bullet.assets import _link

    def refuse(*_):
        raise OSError(errno.EINVAL, "A required privilege is not held by the client")

    monkeypatch.setattr(os, "symlink", refuse)
    (tmp_path / "robot").mkdir()
    (tmp_path / "robot" / "a.urdf").write_text("<robot/>")
    _link(tmp_path / "robot", tmp_path / "folder")
    _link(tmp_path / "robot" / "a.urdf", tmp_path / "file")
    assert (tmp_path / "folder" / "a.urdf").read_text() == (tmp_path / "file").read_text() == "<robot/>"
