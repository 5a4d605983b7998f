import json
import os
import shlex

import pytest

from tests.runs import SHORT, log


@pytest.mark.slow
@pytest.mark.pybullet
def test_a_piped_run_speaks_in_plain_lines_and_its_last_command_works(script, tmp_path):
    params = SHORT | {"ENV_ID": "HopperBulletEnv-v0", "NUM_WORKERS": 2, "EVAL_EVERY": 4, "EXP_NAME": "my run"}
    (tmp_path / "a.json").write_text(json.dumps(params))
    result = script("train.py", "a.json", "--set", "num iterations=2")
    assert result.stderr == ""
    first_words = [line.split()[0] for line in result.stdout.splitlines()[:6]]
    assert first_words == ["Task", "Spaces", "Weights", "Steps", "Folder", "256"]
    assert "\x1b" not in result.stdout
    assert list(log(tmp_path / "runs" / "HopperBulletEnv-v0" / "my run", "loss").steps) == [256, 512]
    _, evaluate, run = shlex.split(result.stdout.splitlines()[-1].removeprefix("Watch it with: "))
    watched = script(evaluate, run, "--episodes", 1)
    assert watched.stderr == ""
    assert (tmp_path / watched.stdout.splitlines()[-1].removeprefix("Video: ")).stat().st_size > 1000


@pytest.mark.pybullet
def test_dry_run_prints_json_alone_without_tensorflow(script, tmp_path):
    result = script(
        "train", "hopper", "--dry-run", "--set", "GAMMA=.5", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    params = json.loads(result.stdout)
    assert (params["ENV_ID"], params["GAMMA"]) == ("HopperBulletEnv-v0", 0.5)
    assert "gymnasium" in result.stderr
    assert "tensorflow" not in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pendulum", "--set", "GAMMA=0,9"], '--set: GAMMA is "0,9"'),
        (["pendulum", "--set", "GAMMA"], "KEY=VALUE"),
        (["pendulum", "--set", "ENV_ID=Pendulum-v0"], "Pendulum-v1"),
        (["missing.json"], "missing.json: no such file"),
        (["missing", "--resume"], "nothing to resume"),
        (["pendulum", "--checkpoint", "best"], "goes with --resume"),
    ],
)
@pytest.mark.slow
def test_bad_input_is_one_line_and_status_two(script, tmp_path, arguments, message):
    (line,) = script("train.py", *arguments, status=2).stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert list(tmp_path.iterdir()) == []
