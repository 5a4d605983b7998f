"""The exports that go through a Keras model, each run by its own runtime."""

import json
import math
import subprocess
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from ppo import InputError, RunError, load_policy
from ppo.base.activations import ACTIVATIONS
from ppo.policy.layers import plain
from ppo.storage.archive import save_archive
from ppo.tools.export import FORMATS, export, open_model
from tests.runs import ROOT, SHORT, agent, toy

THROUGH_KERAS = ("keras", "savedmodel", "tflite", "onnx")


def exported(untrained, params, kind, folder):
    """Save an agent that was made with these params as a run in `folder`, and export it. Returns the model's path."""
    save_archive(folder / "policy.npz", "policy", untrained._run.learner.policy().snapshot())
    (folder / "run_config.json").write_text(json.dumps(SHORT | params))
    out = folder / f"model{FORMATS[kind].suffix}"
    export(folder, kind, out)
    return out


def actions_of(kind, path, inputs):
    """The only output of an exported model."""
    (actions,) = open_model(kind, path)(inputs).values()
    return actions


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2


@pytest.mark.parametrize(
    ("kind", "actions", "observations"),
    [
        *[(kind, "unbounded", "float64") for kind in THROUGH_KERAS],
        *[(kind, "multi-discrete", "dict") for kind in THROUGH_KERAS],
        ("tflite", "multi-binary", "box"),
        ("onnx", "discrete", "box"),
    ],
)
@pytest.mark.slow
def test_each_format_takes_raw_observations_and_gives_the_environments_actions(kind, actions, observations, tmp_path):
    params = {
        "ENV_ID": toy("Cue"),
        "ENV_KWARGS": {"actions": actions, "observations": observations},
        "LAYER_NORM": True,
    }
    rng = np.random.default_rng(0)
    untrained = agent(**params)
    untrained.actor.set_weights([rng.normal(0, 1, weights.shape) for weights in untrained.actor.get_weights()])
    out = exported(untrained, params, kind, tmp_path)

    values = rng.normal(size=(20, 2)).astype(np.float32)
    if observations == "dict":
        raw = [{"cue": index % 2, "more": (value,)} for index, value in enumerate(values)]
        inputs = {"observation_cue": np.arange(20, dtype=np.int32) % 2, "observation_more_0": values}
    else:
        raw = values[:, :1] if observations == "box" else values[..., None]
        inputs = {"observation": raw}
    expected = [load_policy(tmp_path).act(observation) for observation in raw]
    assert_allclose(actions_of(kind, out, inputs), expected, atol=1e-4)


@pytest.mark.parametrize("kind", THROUGH_KERAS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.slow
def test_each_activation_exports_as_the_keras_actor_computes_it(activation, kind, tmp_path):
    params = {"ACTIVATION": activation}
    rng = np.random.default_rng(0)
    untrained = agent(**params)
    untrained.actor.set_weights([rng.normal(0, 0.5, weights.shape) for weights in untrained.actor.get_weights()])
    out = exported(untrained, params, kind, tmp_path)

    observations = rng.normal(size=(50, 3)).astype(np.float32)
    _, distribution = untrained.actor(observations)
    expected = np.clip(2 * distribution.mean(), -2, 2)  # Pendulum's torque lies between -2 and 2.
    assert (np.abs(expected) < 2).sum() > 10
    assert_allclose(actions_of(kind, out, {"observation": observations}), expected, atol=1e-5)


@pytest.mark.parametrize("kind", THROUGH_KERAS)
@pytest.mark.slow
def test_a_body_exports_as_numpy_computes_it(kind, tmp_path):
    params = {"ACTOR_BODY": f"{ROOT}/tests/own_networks.py:documented", "ACTOR_HU": [], "NORMALIZE_OBSERVATIONS": False}
    rng = np.random.default_rng(0)
    untrained = agent(**params)
    new_weights = []
    for weights in untrained.actor.get_weights():
        lowest = 0.1 if weights.ndim == 1 else -0.4  # One of the vectors is a variance.
        new_weights.append(rng.uniform(lowest, 0.3, weights.shape))
    untrained.actor.set_weights(new_weights)
    out = exported(untrained, params, kind, tmp_path)

    # The body is a dense layer, batch normalisation, layer normalisation, and another dense layer.
    variables = {name: variable.numpy() for name, variable in untrained.actor.named_variables().items()}
    body = [value for name, value in variables.items() if "body" in name]
    first_kernel, first_bias = body[0:2]
    batch_gain, batch_shift, batch_mean, batch_variance = body[2:6]
    layer_gain, layer_shift = body[6:8]
    second_kernel, second_bias = body[8:]

    observations = rng.normal(size=(50, 3)).astype(np.float32)
    x = (observations - variables["standardise/mean"]) * variables["standardise/inverse_std"]
    x = gelu(x @ first_kernel + first_bias)
    x = (x - batch_mean) / np.sqrt(batch_variance + 1e-3) * batch_gain + batch_shift
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-3) * layer_gain + layer_shift
    x = gelu(x @ second_kernel + second_bias)
    expected = 2 * (x @ variables["output/kernel"] + variables["output/bias"])
    assert_allclose(actions_of(kind, out, {"observation": observations}), expected, atol=1e-5)
    if kind == "onnx":
        opsets = {opset.domain: opset.version for opset in onnx.load(out).opset_import}
        assert opsets[""] == 15


@pytest.mark.slow
@pytest.mark.long
def test_a_keras_model_loads_without_ppo(run, tmp_path):
    export(run, "keras", tmp_path / "model.keras")
    code = (
        "import keras, numpy; print(float(keras.saving.load_model('model.keras')(numpy.array([[0, 1, -3.0]]))[0, 0]))"
    )
    action = float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))
    assert action == pytest.approx(load_policy(run).act([0, 1, -3])[0], abs=1e-5)


def test_a_model_that_differs_is_not_kept(run, tmp_path, monkeypatch):
    dense = plain.exported_dense
    monkeypatch.setattr(plain, "exported_dense", lambda x, kernel, bias: dense(x, kernel, bias + 0.01))
    with pytest.raises(RunError, match="differs from the policy"):
        export(run, "keras", tmp_path / "model.keras")
    assert list(tmp_path.iterdir()) == [run]


def test_a_folder_in_use_is_not_exported_over(run):
    with pytest.raises(InputError, match="new folder"):
        export(run, "savedmodel", run)
