"""How TensorFlow and Keras are loaded."""

import os
import subprocess
import sys

import pytest

from tests.runs import ROOT

pytestmark = pytest.mark.slow


def printed(program, **variables):
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_command_loads_keras_without_its_extras_and_can_import_them_afterwards():
    program = """
import sys
from ppo.base import commands
commands.is_command = True
from ppo.base.backend import keras
print("scipy.signal" in sys.modules, "matplotlib.pyplot" in sys.modules)
import scipy.signal
print(scipy.signal.convolve([1, 2], [1, 1])[1])
"""
    assert printed(program) == ["False", "False", "3"]


def test_without_onednn_large_images_stay_with_xla():
    program = """
from types import SimpleNamespace
from ppo.learning.compiling import mode_for
print(mode_for(SimpleNamespace(images={"image_0": (84, 84, 4)}), "CPU:0", eager=False).name)
"""
    assert printed(program, TF_ENABLE_ONEDNN_OPTS="0") == ["XLA"]
