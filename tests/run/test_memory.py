import subprocess
import sys

import pytest

from ppo import InputError, RunError
from tests.runs import ROOT, agent, toy

PEAKS = """
import re
from tests.runs import toy, train
for size in (4, 10_000):
    train(ENV_ID=toy("Wide"), ENV_KWARGS={"size": size}, EPISODE_STEPS=8192, NUM_ITERATIONS=2, NUM_TRAIN_EPOCHS=1)
    # Not getrusage, whose peak starts from that of the process that started this one.
    print(re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the peak is counted in other units")
@pytest.mark.long
def test_a_rollout_takes_under_three_times_its_size():
    narrow, wide = map(int, subprocess.check_output([sys.executable, "-c", PEAKS], cwd=ROOT).split())
    assert 1 < (wide - narrow) * 1024 / (8192 * 10_000 * 4) < 3


def test_a_rollout_that_cannot_fit_is_refused_up_front(monkeypatch):
    monkeypatch.setattr("ppo.run.planning.limits.available_bytes", lambda: 3 * 2**30)
    with pytest.raises(InputError, match=r"rollouts of 1.2 GiB .* room for 3.0. Lower EPISODE_STEPS"):
        agent(ENV_ID=toy("Wide"), ENV_KWARGS={"size": 10_000}, EPISODE_STEPS=32_768)


@pytest.mark.slow
def test_running_out_of_memory_is_one_line(monkeypatch):
    monkeypatch.setattr("ppo.learning.minibatches.padded", lambda *_: bytes(2**60))
    with pytest.raises(RunError, match=r"out of memory\. Lower EPISODE_STEPS"):
        agent().train()
