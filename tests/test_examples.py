import json
import shutil

import imageio.v3 as imageio
import numpy as np
import pytest

from ppo import Agent
from ppo.run.planning import make_plan
from tests.acting.policies import roll_out
from tests.runs import ROOT

EXAMPLES = ROOT / "examples"


@pytest.mark.pybullet
@pytest.mark.slow
@pytest.mark.long
def test_the_rover_learns_to_reach_its_post_and_is_filmed(script, tmp_path):
    made = Agent(make_plan(EXAMPLES / "rover.yaml", changes={"SEED": 1}), train_history_path=tmp_path, quiet=True)
    made.train()
    result = script("evaluate.py", made.run_dir, "--episodes", 3, "--video", "rover.mp4", "--json")
    assert json.loads(result.stdout)["success_rate"] == 1
    first = imageio.imread(tmp_path / "rover.mp4", index=0).astype(int)
    assert first.shape == (240, 320, 3)
    assert (first[..., 0] - first[..., 2] > 100).any()  # The post.


@pytest.mark.pybullet
def test_the_rovers_camera_shows_the_post_on_the_side_where_it_is():
    rover = f"{EXAMPLES / 'rover.py'}:Rover"
    told, seen = (roll_out(1, ENV_ID=rover, ENV_KWARGS={"camera": camera}, NUM_ENVS=4) for camera in (False, True))
    for (_, left), image in zip(told.states[0], seen.states["image_0"][0].astype(int), strict=True):
        columns = np.nonzero(image[..., 0] - image[..., 2] > 100)[1]
        assert (columns.mean() < 15.5) == (left > 0)


@pytest.mark.slow
@pytest.mark.long
def test_the_page_on_judging_runs_as_written(script, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    lines = (ROOT / "docs" / "judging.md").read_text().splitlines()
    commands = [line.split()[1:] for line in lines if line.startswith("ppo ")]
    _, training, ranking, _ = (script(*command).stdout for command in commands)
    assert "The policy beats the baseline cold_store.py:thermostat" in training
    assert "The best is runs/ColdStore/first" in ranking
    assert {"trace.csv", "trace.png", "report.html"} <= {path.name for path in tmp_path.iterdir()}
