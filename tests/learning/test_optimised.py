"""XLA as users have it. The other tests turn its optimiser off, through `XLA_FLAGS` in `conftest.py`."""

import os
import shutil
import subprocess
import sys

import pytest
from numpy.testing import assert_equal
from pandas.testing import assert_frame_equal

from ppo.storage import RunFolder
from tests.runs import ROOT, log

TRAIN = """
import sys
from tests.runs import train
train(sys.argv[1], SAVE_EVERY=1, REUSE_ROLLOUTS=1)
"""
RESUME = """
import sys
from ppo import Agent
agent = Agent.resume(sys.argv[1], checkpoint="2", quiet=True)
assert agent.statistics["iterations"] == 2
agent.train()
"""


def run_optimised(code, folder):
    """XLA reads its flags once, so this takes a process of its own."""
    environment = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    subprocess.run([sys.executable, "-c", code, folder], cwd=ROOT, env=environment, check=True)


def last_learner(run):
    checkpoint = RunFolder(run).checkpoints.load("latest", print)
    assert checkpoint["counters"]["iterations"] == 4
    return checkpoint["learner"]


def logged_losses(run):
    losses = log(run, "loss")
    return losses.drop(columns=losses.filter(like="seconds").columns)


@pytest.mark.slow
def test_a_resume_in_a_new_process_is_exact(tmp_path):
    run_optimised(TRAIN, tmp_path)
    unbroken = tmp_path / "Pendulum-v1" / "test"
    resumed = shutil.copytree(unbroken, tmp_path / "resumed")
    run_optimised(RESUME, resumed)
    assert_equal(last_learner(resumed), last_learner(unbroken))
    assert_frame_equal(logged_losses(resumed), logged_losses(unbroken), check_exact=True)
