import json
import shutil
from pathlib import Path

import pytest

from ppo import InputError
from ppo.envs import EnvSource, task_files
from ppo.run.planning import make_plan
from tests.runs import SHORT, log

TASK = """
import gymnasium
from parts import pay

MODEL = "models/arm.urdf"

def make():
    return gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), lambda _: pay.PAY)
"""


@pytest.fixture
def task(tmp_path):
    files = {
        "task.py": TASK,
        "parts/__init__.py": "",
        "parts/pay.py": "from .base import PAY",
        "parts/base.py": "PAY = 1",
        "models/arm.urdf": "<robot/>",
        "unrelated.py": "",
    }
    for name, text in files.items():
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text(text)
    return tmp_path / "work"


@pytest.mark.pybullet
def test_the_files_are_the_module_what_it_imports_and_the_models_that_it_names(task):
    names = {"task.py", "parts/__init__.py", "parts/pay.py", "parts/base.py", "models/arm.urdf"}
    assert set(task_files(EnvSource.find(f"{task}/task.py:make", {}, None)).paths) == {task / name for name in names}
    assert task_files(EnvSource.find("HopperBulletEnv-v0", {}, None)).paths == []


@pytest.mark.slow
@pytest.mark.long
def test_a_change_is_named_on_evaluating_and_resuming_and_the_run_can_do_without_the_originals(task, script, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(SHORT | {"ENV_ID": "work/task.py:make", "NUM_ITERATIONS": 1}))
    script("train.py", "a.json", "--eager")
    run = tmp_path / "runs" / "make" / "test"

    def evaluated():
        """The run's score, and whether the user was warned of the change."""
        result = script("evaluate.py", run, "--no-render", "--episodes", 1, "--json")
        return json.loads(result.stdout)["mean"], "parts/base.py has changed" in result.stderr

    (task / "task.py").write_bytes(TASK.replace("\n", "\r\n").encode())
    assert evaluated() == (200, False)
    (task / "parts" / "base.py").write_text("PAY = 50")
    assert evaluated() == (10_000, True)
    resumed = script("train.py", run, "--resume", "--eager", "--set", "NUM_ITERATIONS=2")
    assert "parts/base.py has changed" in resumed.stderr
    assert (run / "source" / "until-iteration-1" / "parts" / "base.py").read_text() == "PAY = 1"
    shutil.rmtree(task)
    assert evaluated() == (10_000, False)


READER = """
import gymnasium
import numpy as np

RATE = float(open("rate.txt").read())


class Reader(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Box(-1, 1, (1,))

    def __init__(self, prices):
        self.price = float(np.loadtxt(prices))
        self.unused = open(".env").read() if os.path.exists(".env") else ""
        self.unused = open("api_token.txt").read() if os.path.exists("api_token.txt") else ""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = float(open(f"levels/{seed % 2}.txt").read())
        return np.zeros(1, "f"), {}

    def step(self, action):
        return np.zeros(1, "f"), RATE * self.price + self.level, True, False, {}
"""


@pytest.mark.slow
@pytest.mark.long
def test_a_moved_run_has_the_data_that_its_task_reads_and_none_of_its_secrets(script, tmp_path):
    params = SHORT | {"ENV_ID": "reader.py:Reader", "ENV_KWARGS": {"prices": "prices.csv"}, "NUM_ITERATIONS": 1}
    files = {"reader.py": f"import os{READER}", "rate.txt": "10", "prices.csv": "3", "p.json": json.dumps(params)}
    files |= {"levels/0.txt": "1", "levels/1.txt": "2", ".env": "hush", "api_token.txt": "hush", "other.csv": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    script("train.py", "p.json", "--eager")
    run = Path(shutil.move(tmp_path / "runs" / "Reader" / "test", tmp_path / "moved"))
    kept = {path.relative_to(run / "source").as_posix() for path in (run / "source").rglob("*.*")}
    assert kept == {"reader.py", "rate.txt", "prices.csv", "levels/0.txt", "levels/1.txt"}
    for name in files:
        (tmp_path / name).unlink()
    assert json.loads(script("evaluate.py", run, "--no-render", "--episodes", 2, "--json").stdout)["scores"] == [31, 32]
    script("train.py", run, "--resume", "--eager", "--set", "NUM_ITERATIONS=2")
    assert set(log(run, "score").scores) == {31, 32}


def test_files_past_the_limit_are_named_and_the_smaller_ones_kept(task, monkeypatch):
    monkeypatch.setattr("ppo.storage.source_copies.MAX_BYTES", 1000)
    (task / "models" / "arm.urdf").write_text("<robot/>" + " " * 1000)
    plan = make_plan({"ENV_ID": f"{task}/task.py:make", "ISOLATE_ENVS": False})
    assert "task.py" in plan.files.files
    assert f"no copy of {task}/models/arm.urdf" in plan.notes[0]


def test_a_file_is_taken_from_beside_the_params_and_imports_its_own_neighbours(tmp_path, monkeypatch):
    code = "import gymnasium, neighbour_of_task\ndef make(): return gymnasium.make(neighbour_of_task.ID)"
    for folder, env_id in ((tmp_path, "CartPole-v1"), (tmp_path / "v2", "Pendulum-v1")):
        folder.mkdir(exist_ok=True)
        (folder / "task.py").write_text(code)
        (folder / "neighbour_of_task.py").write_text(f"ID = {env_id!r}")
    (tmp_path / "v2" / "p.yaml").write_text("ENV_ID: task.py:make\nISOLATE_ENVS: false")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert str(make_plan("v2/p.yaml").spaces) == "observations Box(3), actions Box(1)"
    with pytest.raises(InputError, match=r"no file v22/task\.py"):
        make_plan("v2/p.yaml", changes={"ENV_ID": "v22/task.py:make"})
