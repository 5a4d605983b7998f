import itertools
import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import cloudpickle
import pytest
from packaging.requirements import Requirement

from ppo.acting.episodes import Ongoing
from ppo.run.planning import make_plan
from tests.acting.policies import fixed_policy
from tests.runs import ROOT

ON_A_NODE = """
import pickle, sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # These cannot be imported now.
from ppo.acting.ray_workers import Runner
for task, episode, policy in pickle.load(sys.stdin.buffer):
    runner = Runner(task, [0])
    runner.start([episode])
    print("steps", len(runner.collect(policy, 3, 0)))
"""


def brought_by(requirements):
    """The names of these distributions, and of all that they depend on."""
    for one in map(Requirement, requirements):
        if not one.marker or one.marker.evaluate({"extra": ""}):
            yield metadata.distribution(one.name).name
            yield from brought_by(metadata.requires(one.name) or ())


def modules_beyond(requirements_file):
    """The installed modules that this file's requirements would not bring."""
    lines = (ROOT / requirements_file).read_text().splitlines()
    present = {"ppo", *brought_by(line for line in lines if not line.startswith("#"))}
    return [name for name, owners in metadata.packages_distributions().items() if not present & set(owners)]


WITH_A_COLLEAGUE = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1:]))  # These cannot be imported now.
import ppo
for path in ("runs/Walk-v0/pretrained", "tests/data/format-1"):
    policy = ppo.load_policy(path)
    print(policy.act(policy.observation_space.sample()) in policy.action_space)
"""


def test_a_policy_needs_only_its_own_requirements():
    absent = modules_beyond("requirements-policy.txt")
    assert {"tensorflow", "mujoco", "matplotlib", "typer"} <= set(absent)
    output = subprocess.check_output([sys.executable, "-c", WITH_A_COLLEAGUE, *absent], cwd=ROOT, text=True)
    assert output.split() == ["True"] * 2


@pytest.mark.pybullet
def test_a_ray_node_needs_only_its_own_requirements():
    absent = modules_beyond("requirements-node.txt")
    assert {"tensorflow", "pydantic"} <= set(absent)
    plans = [make_plan({"ENV_ID": name}) for name in ("CartPole-v1", "HopperBulletEnv-v0", "RacecarBulletEnv-v0")]
    jobs = cloudpickle.dumps([(plan.task, Ongoing(), fixed_policy(plan.spaces)) for plan in plans])
    output = subprocess.check_output([sys.executable, "-c", ON_A_NODE, *absent], input=jobs, cwd=ROOT)
    assert output.count(b"steps 3") == 3


def test_nothing_but_the_update_and_the_exports_imports_tensorflow():
    folders = ("acting", "base", "cli", "config", "playing", "policy", "reporting", "spaces", "storage")
    paths = [path.relative_to(ROOT) for folder in folders for path in (ROOT / "ppo" / folder).rglob("[a-z]*.py")]
    modules = ", ".join([*(".".join(path.with_suffix("").parts) for path in paths), "ppo.agent"])
    code = f"import sys, {modules}; print({{'tensorflow', 'keras'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT) == "set()\n"


WITHOUT_BULLET = """
import sys
sys.modules.update(dict.fromkeys(["pybullet", "pybullet_data", "pybullet_utils", "pybullet_envs_gymnasium"]))
from ppo import InputError
from ppo.run.planning import make_plan
walk = {"ENV_ID": "ppo.robots:Walk-v0", "ENV_KWARGS": {"model": "a1/a1.urdf"}}
for params in (walk, {"ENV_ID": "CartPol-v1"}, "hopper", walk | {"ENV_KWARGS.engine": "pybullet"}):
    try:
        print(make_plan(params).summary["Feet"])
    except InputError as error:
        print(error)
"""


def test_pybullet_is_a_plain_dependency_only_where_it_has_a_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = [line.partition(" #")[0] for line in (ROOT / "requirements.txt").read_text().splitlines()]
    markers = [Requirement(line).marker for line in (*project["dependencies"], *pins) if line.startswith("pybullet")]
    systems = [("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "AMD64")]
    for python, (system, machine) in itertools.product(("3.11", "3.12", "3.13"), systems):
        place = {"python_version": python, "sys_platform": system, "platform_machine": machine}
        assert [marker.evaluate(place) for marker in markers] == [(python, machine) == ("3.11", "x86_64")] * 4


def test_a_wheel_stands_alone(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site" / "ppo" / "tuned" / "pendulum.json").rename(tmp_path / "site" / "ppo" / "tuned" / "shipped.json")
    command = [sys.executable, "-m", "ppo", "train", "shipped", "--dry-run"]
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}, "text": True}
    assert json.loads(subprocess.check_output(command, **outside))["ENV_ID"] == "Pendulum-v1"
    feet, typo, *needs = subprocess.check_output([sys.executable, "-c", WITHOUT_BULLET], **outside).splitlines()
    assert (feet, len(needs)) == ("FR_toe, FL_toe, RR_toe, RL_toe (guessed)", 2)
    assert "Did you mean CartPole-v1" in typo
    assert all(re.search(r'conda-forge pybullet.*pip install .*"pybullet[<>]', need) for need in needs)


def ranges():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "test" for line in lines]
    requirements = map(Requirement, project["dependencies"] + extras)
    return {one.name: one.specifier for one in requirements if one.specifier}


def test_no_range_admits_a_release_that_may_break_us():
    allowed = ranges()
    breaking = {"mujoco": "4.3.0", "numpy": "2.7.0", "trimesh": "5.3.0", "typer": "0.30.0", "envpool": "1.2.0"}
    assert [name for name, version in breaking.items() if version in allowed[name]] == []
    assert [name for name, specifier in allowed.items() if "999" in specifier or "0.999" in specifier] == []


def test_every_pinned_version_lies_in_its_range():
    allowed = ranges()
    text = "".join(path.read_text() for path in ROOT.glob("requirements*.txt"))
    pins = re.findall(r"^([\w.-]+)==([\d.]+)", text, re.MULTILINE)
    assert [name for name, version in pins if name in allowed and version not in allowed[name]] == []
