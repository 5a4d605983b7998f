import subprocess
import sys

import pytest

from tests.runs import ROOT

SCRIPT = """
from ppo.base.backend import tf
from tests.runs import train

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
learner = train(DEVICE="CPU:1", NUM_ITERATIONS=1)._run.learner
devices = {variable.value.device[-5:] for variable in learner.variables.values()}
print(*devices, learner.optimiser.actor_adam._mean.device[-5:])
"""


@pytest.mark.slow
@pytest.mark.long
def test_the_learner_trains_on_the_device_that_it_is_given():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=ROOT, text=True).split() == ["CPU:1", "CPU:1"]
