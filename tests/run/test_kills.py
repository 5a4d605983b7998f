import random
from contextlib import closing

import pytest
from numpy.testing import assert_equal

from tests.endings import SIGNALS, Ending, random_ending
from tests.killing import Trainer, outcome, params_for, tiny_params_for
from tests.runs import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("env_id", "workers"),
    [
        ("CartPole-v1", 0),
        pytest.param("Ant-v5", 2, marks=pytest.mark.long),
        pytest.param("HopperBulletEnv-v0", 2, marks=[pytest.mark.long, pytest.mark.pybullet]),
    ],
)
def test_a_killed_run_ends_as_the_unbroken_one(env_id, workers, tmp_path):
    rng, inline, params = random.Random(env_id), params_for(env_id, 0, 24), params_for(env_id, workers, 24)
    with closing(Trainer()) as trainer:
        trainer.live(inline, tmp_path / "unbroken")
        for _ in range(2):
            assert trainer.live(params, tmp_path, random_ending(rng, 180, ["SIGKILL"]))
        assert not trainer.live(params, tmp_path)
    assert_equal(outcome(params, tmp_path), outcome(inline, tmp_path / "unbroken"))


@pytest.mark.long
def test_a_run_killed_in_the_middle_of_a_level_ends_as_the_unbroken_one(tmp_path):
    inline = params_for(f"{ROOT}/examples/docking.py:Docking", 0, 24) | {
        "CRITIC_ONLY": ["truth"],
        "ISOLATE_ENVS": False,
    }
    inline |= {"CURRICULUM": {"distance": {"levels": [0.3, 0.4, 0.5, 4], "success": 0.1}}}
    params = inline | {"NUM_WORKERS": 2}
    with closing(Trainer()) as trainer:
        trainer.live(inline, tmp_path / "unbroken")
        assert trainer.live(params, tmp_path, Ending("SIGKILL", 200))
        assert not trainer.live(params, tmp_path)
    assert_equal(result := outcome(params, tmp_path), outcome(inline, tmp_path / "unbroken"))
    assert len({level for _, level in result["events"]["task/curriculum/distance"]}) > 2


def test_each_signal_and_each_fault_of_the_disk_loses_nothing(tmp_path):
    rng = random.Random(0)
    params = tiny_params_for("Pendulum-v1", 0, iterations=40)
    endings = [Ending(cause, rng.randint(30, 70)) for cause in (*SIGNALS, "full disk", "full disk")]
    # An I/O error comes once, and ends a run only on an operation that the run cannot do without.
    endings += [
        Ending("I/O error", 2, files="*iteration-*.npz", operation="fsync"),
        Ending("I/O error", 3, files="*/loss_logs.csv.master", operation="write"),
    ]
    with closing(Trainer(eager=True)) as trainer:
        trainer.live(params, tmp_path / "unbroken")
        for ending in endings:
            assert trainer.live(params, tmp_path, ending), ending
        assert not trainer.live(params, tmp_path)
    assert_equal(outcome(params, tmp_path), outcome(params, tmp_path / "unbroken"))


def test_a_log_that_cannot_be_synced_does_not_end_the_run(tmp_path):
    params = tiny_params_for("Pendulum-v1", 0, iterations=3)
    ending = Ending("I/O error", 1, files="*/loss_logs.csv.master", operation="fsync")
    with closing(Trainer(eager=True)) as trainer:
        trainer.live(params, tmp_path / "unbroken")
        assert not trainer.live(params, tmp_path, ending)
        assert trainer.has_disk_failed
    assert_equal(outcome(params, tmp_path), outcome(params, tmp_path / "unbroken"))


def test_a_run_whose_very_first_write_fails_can_be_started_again(tmp_path):
    params = tiny_params_for("Pendulum-v1", 0, iterations=1)
    with closing(Trainer(eager=True)) as trainer:
        assert trainer.live(params, tmp_path, Ending("I/O error", 1))
        assert not trainer.live(params, tmp_path)
