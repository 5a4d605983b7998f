import json
import os
import subprocess
import sys
import zipfile
from importlib import metadata

import cloudpickle
from packaging.requirements import Requirement

from ppo.acting.episodes import Ongoing
from ppo.run.plan import make_plan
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


def test_a_ray_node_needs_only_its_own_requirements():
    lines = (ROOT / "requirements-node.txt").read_text().splitlines()
    present = {"ppo", *brought_by(line for line in lines if not line.startswith("#"))}
    absent = [name for name, owners in metadata.packages_distributions().items() if not present & set(owners)]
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


def test_a_wheel_carries_the_tuned_params(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site" / "ppo" / "tuned" / "pendulum.json").rename(tmp_path / "site" / "ppo" / "tuned" / "shipped.json")
    command = [sys.executable, "-m", "ppo", "train", "shipped", "--dry-run"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert json.loads(output)["ENV_ID"] == "Pendulum-v1"
