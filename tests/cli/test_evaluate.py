import ctypes.util
import json
import os
import subprocess
import sys

import gymnasium
import imageio.v3 as iio
import imageio_ffmpeg
import pytest

from ppo import InputError, load_policy
from ppo.envs import EnvSource, probe
from ppo.playing.watching import Viewing, watch
from tests.acting.policies import fixed_policy
from tests.runs import ROOT, toy


@pytest.mark.slow
def test_json_holds_the_scores_of_plain_gymnasium_and_tensorflow_is_not_loaded(script, run):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = script("evaluate.py", run, "--no-render", "--json", "--seed", 7, env=environment)
    results = json.loads(result.stdout)
    assert list(results) == ["mean", "std", "scores", "lengths", "success_rate", "info"]
    assert "tensorflow" not in result.stderr
    env = gymnasium.make("Pendulum-v1")
    policy = load_policy(run)
    score = 0
    observation, _ = env.reset(seed=11)  # The fifth episode from seed 7.
    for _ in range(200):
        observation, reward, *_ = env.step(policy.act(observation))
        score += reward
    assert results["scores"][4] == pytest.approx(score)
    (dated,) = run.glob("evaluation_20*.log")
    assert f"mean {results['mean']:.2f}" in dated.read_text()


@pytest.mark.slow
def test_sampled_and_random_actions_differ_and_repeat(script, run):
    def scores(*flags):
        result = script("evaluate.py", run, "--no-render", "--json", "--episodes", 1, "--max-episode-steps", 9, *flags)
        assert json.loads(result.stdout)["lengths"] == [9]
        return json.loads(result.stdout)["mean"]

    results = [scores(), scores("--stochastic"), scores("--epsilon", 0.5)]
    assert len(set(results)) == 3
    assert scores("--epsilon", 0.5) == results[2]


def test_a_dead_display_gets_a_video(script, run):
    result = script("evaluate.py", run, "--episodes", 1, "--max-episode-steps", 6, env=os.environ | {"DISPLAY": ":987"})
    (video,) = run.glob("*.mp4")
    assert f"Video: {video}" in result.stdout
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 6


def test_a_gif_holds_every_other_step_of_a_fast_task(tmp_path):
    source = EnvSource.find(toy("Constant"), {}, 6)
    watch(fixed_policy(probe(source)[0]), source, Viewing(1, video=tmp_path / "-a.GIF"), None, print)
    assert iio.imread(tmp_path / "-a.GIF", index=None)[:, 0, 0, 0].tolist() == [0, 20, 40]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--video", "a.avi"], ".mp4 or .gif"),
        (["--checkpoint", "7000"], "iteration-000008"),
        (["--epsilon", "2"], "epsilon"),
    ],
)
def test_bad_arguments_are_status_two(script, run, flags, message):
    assert message in script("evaluate.py", run, *flags, status=2).stderr
    assert list(run.glob("evaluation_*")) == []


@pytest.mark.slow
@pytest.mark.parametrize("can_draw", [True, False])
def test_mujoco_with_no_display_is_filmed_or_gives_its_scores_and_the_package(can_draw, tmp_path):
    code = f"""
from pathlib import Path
from ppo.envs import EnvSource, probe
from ppo.playing import Viewing, mujoco_graphics, watch
from tests.acting.policies import fixed_policy
if not {can_draw}:
    mujoco_graphics._TRY = "import os; os.abort()"
source = EnvSource.find("InvertedPendulum-v5", {{}}, 3)
watch(fixed_policy(probe(source).spaces), source, Viewing(1), Path({str(tmp_path)!r}), print)
"""
    said = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    assert "Episode 1: score 3.00" in said
    if can_draw and ctypes.util.find_library("OSMesa"):
        assert iio.imread(next(tmp_path.glob("*.mp4")), index=0, plugin="FFMPEG").std() > 5
    else:
        assert ("libosmesa6" in said) != bool(list(tmp_path.glob("*.mp4")))
        assert can_draw or "libosmesa6" in said


def test_a_video_that_mujoco_cannot_draw_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ppo.playing.mujoco_graphics.choose_backend", lambda: False)
    monkeypatch.setattr("ppo.playing.staging.has_display", lambda: False)
    monkeypatch.setattr("sys.platform", "linux")
    source = EnvSource.find("InvertedPendulum-v5", {}, 3)
    with pytest.raises(InputError, match=r"--video: .*libosmesa6"):
        watch(fixed_policy(probe(source).spaces), source, Viewing(1, video=tmp_path / "asked.mp4"), None, print)
