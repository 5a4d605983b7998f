"""`ppo evaluate` on a policy's file that has left its run's folder."""

import shutil

import pytest

from ppo import InputError
from ppo.playing import Viewing
from ppo.tools.evaluate import evaluate_run
from tests.runs import ROOT


def one_episode(path, **changes):
    return evaluate_run(path, Viewing(1, render=False), checkpoint=None, changes=changes)


def test_a_policy_alone_knows_its_task(run, tmp_path):
    policy = shutil.copy(run / "policy.npz", tmp_path / "alone.npz")
    assert one_episode(policy) == one_episode(run)


def test_a_policy_too_old_to_know_its_task_asks_for_it(tmp_path):
    run = shutil.copytree(ROOT / "runs" / "Pendulum-v1" / "pretrained", tmp_path / "shipped")
    policy = shutil.copy(run / "policy.npz", tmp_path / "alone.npz")
    with pytest.raises(InputError, match="--set ENV_ID="):
        one_episode(policy)
    assert one_episode(policy, ENV_ID="Pendulum-v1") == one_episode(run)
