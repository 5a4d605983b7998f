import os

import pytest

from ppo import InputError
from ppo.tools import check
from tests.runs import in_file

pytestmark = pytest.mark.slow


@pytest.fixture
def report(capsys, monkeypatch):
    monkeypatch.setattr("ppo.tools.check.report.TIMING_SECONDS", 0.05)

    def checked(env_id, **params):
        """Whether it passed, and all that was said."""
        try:
            check.check({"ENV_ID": env_id, "NUM_WORKERS": 0, "NUM_ENVS": 2} | params, {})
        except InputError as error:
            return False, " ".join(f"{capsys.readouterr().out} {error}".split())
        return True, " ".join(capsys.readouterr().out.split())

    return checked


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
    assert (passed, words in said) == (passes, True), said
    assert not passes or said.endswith("with 1 warning.")


@pytest.mark.parametrize(
    ("env_id", "params", "passes", "words"),
    [
        (in_file("broken", "Dark"), {}, True, "nearly black"),
        (in_file("broken", "SeedFirst"), {}, True, "Gymnasium's checker: The default seed argument"),
        (in_file("broken", "normalised"), {}, False, "NORMALIZE_OBSERVATIONS"),
        (in_file("sharing", "InModule"), {"ISOLATE_ENVS": False}, False, "Fault Copies disturb each other"),
    ],
)
def test_so_are_those_of_other_kinds(env_id, params, passes, words, report):
    passed, said = report(env_id, **params)
    assert (passed, words in said) == (passes, True), said


@pytest.mark.parametrize("env_id", ["MountainCar-v0", "Taxi-v4", "LunarLander-v3", "Hopper-v5", "HopperBulletEnv-v0"])
def test_a_sound_task_raises_no_alarm(env_id, report):
    passed, said = report(env_id)
    assert (passed, said.endswith("Ready to train.")) == (True, True), said


def test_the_command_reports_in_plain_words_without_tensorflow_and_writes_nothing(script, tmp_path):
    flags = ["--set", f"ENV_ID={in_file('broken', 'Broken')}", "--set", "ENV_KWARGS={success: 1}"]
    result = script("check", "pendulum", *flags, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    said = " ".join(result.stdout.split())
    for words in ("columns 0 to 1: observation", "always 6 steps", "success: always 1", "terms/x:", "Seed repeats"):
        assert words in said
    assert "collecting 100,000 steps will take" in said
    assert said.endswith("Ready to train.")
    assert "tensorflow" not in result.stderr
    assert list(tmp_path.iterdir()) == []
    script("check", "pendulum", *flags[:2], "--set", "ENV_KWARGS={fault: deaf}", status=2)
