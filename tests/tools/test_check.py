"""`ppo check`, on environments with planted faults and on sound ones."""

import os

import pytest

from ppo import InputError
from ppo.tools import check
from tests.runs import in_file

pytestmark = pytest.mark.slow


@pytest.fixture
def report(capsys, monkeypatch):
    """A function that checks a task. It returns whether that passed, and all that was said, on one line."""
    monkeypatch.setattr("ppo.tools.check.speed.TIMING_SECONDS", 0.05)

    def checked(env_id, **params):
        try:
            check.check({"ENV_ID": env_id, "NUM_WORKERS": 0, "NUM_ENVS": 2} | params, {})
        except InputError as error:
            return False, on_one_line(f"{capsys.readouterr().out} {error}")
        return True, on_one_line(capsys.readouterr().out)

    return checked


def on_one_line(text):
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("fault", "passes", "words"),
    [
        ("nan", False, "at step 3 of the episode with seed 1: observation[1] is NaN"),
        ("huge reward", False, "reward is 1e+39"),
        ("raises", False, "KeyError: 'gear'"),
        ("dies", False, "exited with status 7"),
        ("deaf", False, "Fault Actions have no effect"),
        ("forgets to reset", False, "every later one ended at once"),
        ("outside", True, "Warning observation[1] reached 50.5, outside -9 to 9"),
        ("unseeded", True, "Warning The same seed and actions give another episode"),
        ("global", True, "Warning It draws from the global random generators"),
        ("blind", True, "Warning The observation never changes"),
        ("no rewards", True, "rewards of random play were 0"),
        ("endless", True, "Warning No episode ended"),
        ("limit as terminal", True, "Warning Every episode is terminated at step 6"),
    ],
)
def test_each_planted_fault_is_found(fault, passes, words, report):
    passed, said = report(in_file("broken", "Broken"), ENV_KWARGS={"fault": fault})
    assert passed == passes, said
    assert words in said
    if passes:
        assert said.endswith("with 1 warning.")


@pytest.mark.parametrize(
    ("env_id", "params", "passes", "words"),
    [
        (in_file("broken", "Dark"), {}, True, "nearly black"),
        (in_file("broken", "SeedFirst"), {}, True, "Gymnasium's checker: The default seed argument"),
        (in_file("broken", "normalised"), {}, False, "NORMALIZE_OBSERVATIONS"),
        (in_file("sharing", "InModule"), {"ISOLATE_ENVS": False}, False, "Fault Copies disturb each other"),
    ],
)
def test_faults_of_images_signatures_wrappers_and_copies_are_found(env_id, params, passes, words, report):
    passed, said = report(env_id, **params)
    assert passed == passes, said
    assert words in said


@pytest.mark.parametrize("env_id", ["MountainCar-v0", "Taxi-v4", "LunarLander-v3", "Hopper-v5", "HopperBulletEnv-v0"])
@pytest.mark.pybullet
def test_a_sound_task_raises_no_alarm(env_id, report):
    passed, said = report(env_id)
    assert passed, said
    assert said.endswith("Ready to train."), said


def test_the_command_reports_in_plain_words_without_tensorflow_and_writes_nothing(script, tmp_path):
    command = ["check", "pendulum", "--set", f"ENV_ID={in_file('broken', 'Broken')}"]
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = script(*command, "--set", "ENV_KWARGS={success: 1}", env=listing_imports)
    said = on_one_line(result.stdout)
    for words in ("columns 0 to 1: observation", "always 6 steps", "success: always 1", "terms/x:", "Seed repeats"):
        assert words in said
    assert "collecting 100,000 steps will take" in said
    assert said.endswith("Ready to train.")
    assert "tensorflow" not in result.stderr
    assert list(tmp_path.iterdir()) == []
    script(*command, "--set", "ENV_KWARGS={fault: deaf}", status=2)
