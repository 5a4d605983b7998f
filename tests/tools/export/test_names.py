"""The names of an exported model's inputs."""

import numpy as np
import pytest
from gymnasium import spaces

from ppo.policy import Policy
from ppo.spaces import Spaces
from ppo.storage.archive import save_archive
from ppo.tools.export import export, open_model
from ppo.tools.export.names import names_of

NUMBER = spaces.Box(-9, 9, (1,))


def keys_by_name(space):
    return {name: leaf.keys for name, leaf in names_of(space, "observation").items()}


def test_a_key_that_needs_no_cleaning_keeps_its_name():
    space = spaces.Dict([("A", NUMBER), ("a", NUMBER), ("Left Arm", NUMBER)])
    assert keys_by_name(space) == {
        "observation_u0041": ("A",),
        "observation_a": ("a",),
        "observation_left_arm": ("Left Arm",),
    }


def test_a_numbered_name_takes_no_other_keys():
    space = spaces.Dict([("a_b_2", NUMBER), ("a_b", NUMBER), ("a", spaces.Dict(b=NUMBER))])
    expected = {"observation_a_b_2": ("a_b_2",), "observation_a_b": ("a_b",), "observation_a_b_3": ("a", "b")}
    assert keys_by_name(space) == expected


@pytest.mark.slow
def test_keys_in_another_script_each_get_their_input(tmp_path):
    task_spaces = Spaces(spaces.Dict([("\u4f4d", NUMBER), ("\u901f", NUMBER)]), spaces.Box(-1, 1, (1,)))
    layers = [
        {"kind": "standardise", "mean": np.zeros(2, "f"), "inverse_std": np.ones(2, "f"), "limit": 10.0},
        {"kind": "dense", "kernel": np.float32([[0.1], [0.01]]), "bias": np.zeros(1, "f")},
    ]
    save_archive(tmp_path / "policy.npz", "policy", Policy(task_spaces, layers, np.zeros(1, "f")).snapshot())
    export(tmp_path / "policy.npz", "onnx", tmp_path / "policy.onnx")
    inputs = {"observation_u4f4d": np.float32([[2]]), "observation_u901f": np.float32([[3]])}
    (action,) = open_model("onnx", tmp_path / "policy.onnx")(inputs).values()
    assert action.item() == pytest.approx(0.1 * 2 + 0.01 * 3)
