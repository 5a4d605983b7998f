import json
import shutil

import pytest

from ppo.envs import EnvSource, task_files
from tests.runs import SHORT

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
    }
    for name, text in (files | {"models/arm.urdf": "<robot/>", "unrelated.py": ""}).items():
        (tmp_path / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "work" / name).write_text(text)
    return tmp_path / "work"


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
        result = script("evaluate.py", run, "--no-render", "--episodes", 1, "--json")
        return json.loads(result.stdout)["mean"], "parts/base.py has changed" in result.stderr

    (task / "task.py").write_bytes(TASK.replace("\n", "\r\n").encode())
    assert evaluated() == (200, False)
    (task / "parts" / "base.py").write_text("PAY = 50")
    assert evaluated() == (10_000, True)
    assert (
        "parts/base.py has changed"
        in script("train.py", run, "--resume", "--eager", "--set", "NUM_ITERATIONS=2").stderr
    )
    assert (run / "source" / "until-iteration-1" / "parts" / "base.py").read_text() == "PAY = 1"
    shutil.rmtree(task)
    assert evaluated() == (10_000, False)
