"""An export gives the actions that the environment got, or is refused by the wrapper's name."""

import ctypes
import json
import shutil
import subprocess

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ppo import InputError, load_policy
from ppo.tools.export import export
from tests.runs import TINY, in_file, train

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
OBSERVATIONS = np.float32([[1, 0, 0.5], [0, 1, -7], [-1, 0, 8], [0.6, -0.8, 2]])
BY_CLASS = {"ENV_ID": "gymnasium.envs.classic_control.pendulum:PendulumEnv", "MAX_EPISODE_STEPS": 20}


def trained_with(wrappers, folder, **params):
    """The folder of a run with these wrappers, after one update so large that its actions are far from 0."""
    params = TINY | {"WRAPPERS": wrappers, "NUM_ITERATIONS": 1, "ACTOR_LR": 0.3} | params
    return train(folder, **params).run_dir


def actions_of_compiled(source):
    """What the C file at `source` gives for `OBSERVATIONS`."""
    library = source.with_suffix(".so")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    act = ctypes.CDLL(str(library)).policy_act
    actions = np.zeros((len(OBSERVATIONS), 1), np.float32)
    for observation, action in zip(OBSERVATIONS, actions, strict=True):
        act(observation.ctypes.data_as(ctypes.c_void_p), action.ctypes.data_as(ctypes.c_void_p))
    return actions


@pytest.mark.parametrize("is_alone", [False, True])
def test_rescaled_and_clipped_actions_are_those_that_gymnasium_passes_on(is_alone, tmp_path):
    run = trained_with([{"RescaleAction": {"min_action": 0, "max_action": 1}}, "ClipAction"], tmp_path)
    subject = shutil.copy(run / "policy.npz", tmp_path) if is_alone else run
    export(subject, "c", tmp_path / "policy.c")
    rescaled = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), np.float32(0), np.float32(1))
    clipped = gymnasium.wrappers.ClipAction(rescaled)
    own = np.array([load_policy(run).act(observation) for observation in OBSERVATIONS])
    expected = np.array([rescaled.action(clipped.action(action)) for action in own])
    assert np.abs(expected - own).max() > 0.5
    assert_allclose(actions_of_compiled(tmp_path / "policy.c"), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "task"), [("Negated", {}), ("Halved", {}), ("Halved", BY_CLASS)])
def test_a_wrapper_that_changes_actions_otherwise_is_refused_by_name(name, task, tmp_path):
    run = trained_with([in_file("hook", name)], tmp_path, **task)
    with pytest.raises(InputError, match=f"the wrapper {name} changes the actions.*--without-wrappers"):
        export(run, "c", tmp_path / "policy.c")
    assert not (tmp_path / "policy.c").exists()
    export(run, "c", tmp_path / "policy.c", without_wrappers=True)
    assert_allclose(actions_of_compiled(tmp_path / "policy.c"), load_policy(run).act_batch(OBSERVATIONS), atol=1e-4)


@pytest.mark.parametrize("task", [{}, BY_CLASS])
def test_held_actions_are_recorded_beside_the_export(task, tmp_path):
    run = trained_with([{"ActionRepeat": {"steps": 3}}, in_file("hook", "Doubled")], tmp_path, **task)
    (note,) = export(run, "c", tmp_path / "policy.c").notes
    assert "Hold each action for 6" in note
    assert json.loads((tmp_path / "policy.controller.json").read_text()) == {"format version": 1, "hold": 6}
