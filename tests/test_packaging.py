import json
import os
import subprocess
import sys
import zipfile

from tests.runs import ROOT


def test_a_wheel_carries_the_tuned_params(tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    (tmp_path / "site" / "ppo" / "tuned" / "pendulum.json").rename(tmp_path / "site" / "ppo" / "tuned" / "shipped.json")
    command = [sys.executable, "-m", "ppo", "train", "shipped", "--dry-run"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    assert json.loads(output)["ENV_ID"] == "Pendulum-v1"
