import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from hypothesis import settings
from matplotlib.figure import Figure

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
os.environ.pop("DISPLAY", None)
# Tests compile many programs and run each briefly, so optimising them would cost more than it saves.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1")

ROOT = Path(__file__).parent.parent
HAS_PYBULLET = find_spec("pybullet") is not None
SCRIPT_SECONDS = 600
"""How long a program may run before it counts as hung. Even a busy machine needs far less."""

# These files import PyBullet, so without it they cannot even be collected.
collect_ignore = [] if HAS_PYBULLET else ["envs/test_bullet.py", "envs/test_sharing.py"]


def pytest_runtest_setup(item):
    """Skip the tests marked `pybullet` where it is not installed."""
    if item.get_closest_marker("pybullet") and not HAS_PYBULLET:
        pytest.skip("needs PyBullet")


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
        options = {"cwd": tmp_path, "timeout": SCRIPT_SECONDS} | options
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def new_children():
    """A function that lists this process's children, apart from those that earlier tests left."""
    earlier = set(psutil.Process().children())
    return lambda: [child for child in psutil.Process().children() if child not in earlier]


@pytest.fixture
def launch():
    """Start a program, as `subprocess.Popen` does. If the test fails while it runs, it is killed."""
    programs = []

    def start(command, **options):
        programs.append(subprocess.Popen(command, **options))
        return programs[-1]

    yield start
    for program in programs:
        with program:
            program.kill()


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A short, finished run on Pendulum. Tests copy its folder before they change it."""
    from tests.runs import train

    return train(tmp_path_factory.mktemp("runs"), NUM_ITERATIONS=8, SAVE_EVERY=1, EVAL_EVERY=4, EVAL_EPISODES=2)


@pytest.fixture
def run(trained, tmp_path):
    """A copy of that run's folder."""
    return Path(shutil.copytree(trained.run_dir, tmp_path / "copy"))
