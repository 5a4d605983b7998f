import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings
from matplotlib.figure import Figure

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
os.environ.pop("DISPLAY", None)
# Tests compile many programs and run each briefly, so optimising them would cost more than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1")

ROOT = Path(__file__).parent.parent
NO_BULLET = r"^E .*(conda-forge pybullet|No module named 'pybullet)"
# These import it.
collect_ignore = [] if find_spec("pybullet") else ["envs/test_bullet.py", "envs/test_sharing.py"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where PyBullet is not installed, a test that is told to install it is skipped."""
    report = yield
    if report.failed and not find_spec("pybullet") and re.search(NO_BULLET, report.longreprtext, re.MULTILINE):
        report.outcome, report.longrepr = "skipped", (str(item.path), item.location[1], "needs PyBullet")
    return report


@pytest.fixture(autouse=True)
def blank_progress_plot(request, monkeypatch):
    """Drawing is half of a short run's time. Shared runs, whole programs and tests marked `draws` still draw."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("ppo.run.listeners.plots.draw", lambda *_: Figure(figsize=(0.1, 0.1)))


@pytest.fixture
def script(tmp_path):
    """Run train.py, evaluate.py or `python -m ppo` in an empty folder."""

    def run(name, *arguments, status=0, **options):
        program = [ROOT / name] if name.endswith(".py") else ["-m", "ppo", name]
        command = [sys.executable, *map(str, (*program, *arguments))]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short, finished run on Pendulum. Tests copy its folder before they change it."""
    from tests.runs import train

    return train(tmp_path_factory.mktemp("runs"), NUM_ITERATIONS=8, SAVE_EVERY=1, EVAL_EVERY=4, EVAL_EPISODES=2)


@pytest.fixture
def run(trained, tmp_path):
    """A copy of that run's folder."""
    import shutil

    return Path(shutil.copytree(trained.run_dir, tmp_path / "copy"))
